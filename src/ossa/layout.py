"""Which rows of a model's (n_points, 2) array belong to which landmark, contour or branch."""

from dataclasses import dataclass

import numpy as np

from ossa.arrays import Floats, Ints
from ossa.labels import Kind, Shape


@dataclass(frozen=True, eq=False)
class Piece:
    """A landmark, contour or branch.

    A branch has as many rows as its trunk. Where no example ever parts from the trunk, they are the trunk's own rows.
    """

    name: str
    kind: Kind
    rows: Ints  # in order along the contour
    trunk: str | None = None


@dataclass(frozen=True, eq=False)
class Layout:
    pieces: tuple[Piece, ...]

    @property
    def size(self) -> int:
        return 1 + max(int(piece.rows.max()) for piece in self.pieces)

    def piece(self, name: str) -> Piece:
        return {piece.name: piece for piece in self.pieces}[name]

    def shapes(self, points: Floats, error90: Floats | None = None) -> tuple[Shape, ...]:
        """Name a model's points, leaving out the pieces that are missing."""
        return tuple(
            Shape(
                piece.name,
                piece.kind,
                points[piece.rows],
                origin="model",
                error90=None if error90 is None else error90[piece.rows],
            )
            for piece in self.pieces
            if np.isfinite(points[piece.rows]).all()
        )
