"""From shapes as a person drew them to a model's points."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ossa.core.arrays import Floats
from ossa.core.geometry.curves import close_curve, distances_to, nearest_on
from ossa.core.geometry.pose import fit_pose
from ossa.core.labels import Shape
from ossa.core.layout import Piece
from ossa.shape import ShapeModel

ROUNDS = 6  # of fitting the shape model and projecting it on what is drawn
RIGID_ROUNDS = 4
ON_THE_LINE = 0.25  # pixels: an example as near as this needs none


def anchor_points(shapes: Sequence[Shape], model: ShapeModel, examples: Floats) -> Floats:
    """The model's points (n_points, 2) on `shapes`, NaN where nothing is drawn.

    Along a contour they correspond as in the most similar of `examples` (n_examples, n_points, 2).
    """
    if all(shape.kind == "point" for shape in shapes):
        return _project(shapes, model, examples[0])
    mismatch = partial(_mismatch, shapes, model)
    if mismatch(guess := min(examples, key=mismatch)) > ON_THE_LINE:
        guess = min([guess, *(_laid_over(shapes, model, example) for example in examples)], key=mismatch)
    for _ in range(ROUNDS if mismatch(guess) > ON_THE_LINE else 0):
        guess = model.fit(_project(shapes, model, guess))
    return _project(shapes, model, guess)


def _laid_over(shapes: Sequence[Shape], model: ShapeModel, example: Floats) -> Floats:
    """The example, moved whole on to the drawing. One that bent from afar would fold its narrow parts away."""
    trunks = [shape for shape in shapes if not shape.trunk] or shapes
    drawn = np.vstack([shape.points for shape in trunks])
    own = np.vstack([example[model.layout.piece(shape.name).rows] for shape in trunks])
    moved = example + (drawn.min(0) + drawn.max(0) - own.min(0) - own.max(0)) / 2
    for _ in range(RIGID_ROUNDS):
        targets = _project(shapes, model, moved)
        known = np.isfinite(targets[:, 0])
        moved = fit_pose(moved[known], targets[known])(moved)
    return moved


def _mismatch(shapes: Sequence[Shape], model: ShapeModel, points: Floats) -> float:
    """From the points to the drawing and back, so that neither may leave out a part of the other."""
    pieces = {piece.name: close_curve(points[piece.rows], piece.closed) for piece in model.layout.pieces}
    back = np.concatenate([distances_to(pieces[shape.name], shape.points) for shape in shapes])
    return float(np.nanmean(np.linalg.norm(_project(shapes, model, points) - points, axis=1)) + back.mean()) / 2


def _project(shapes: Sequence[Shape], model: ShapeModel, guess: Floats) -> Floats:
    points = np.full_like(guess, np.nan)
    for piece in sorted(model.layout.pieces, key=lambda piece: piece.trunk is not None):
        parts = [shape for shape in shapes if shape.name == piece.name]
        if piece.trunk is not None:
            trunk = model.layout.piece(piece.trunk).rows
            own = piece.rows != trunk
            points[piece.rows[own]] = _on_branch(parts, guess[piece.rows], points[trunk])[own]
        elif parts:
            points[piece.rows] = _on_contour(parts[0].points, piece, guess[piece.rows])
    return points


def _on_contour(drawn: Floats, piece: Piece, guess: Floats) -> Floats:
    points = nearest_on(close_curve(drawn, piece.kind == "closed"), guess)[0].copy()
    if piece.kind == "open":
        ends = drawn[[0, -1]]
        points[[0, -1]] = min(ends, ends[::-1], key=lambda pair: np.abs(pair - guess[[0, -1]]).sum())
    return points


def _on_branch(parts: Sequence[Shape], guess: Floats, trunk: Floats) -> Floats:
    """A branch lies on its trunk wherever it is not drawn."""
    points = trunk.copy()
    for part in parts:
        curve = close_curve(part.points, part.kind == "closed")
        nearest, along = nearest_on(curve, guess)
        beside = (along > 0) & (along < len(curve) - 1) if part.kind == "open" else np.ones(len(guess), bool)
        beside &= distances_to(curve, guess) <= np.linalg.norm(guess - points, axis=1) + distances_to(curve, trunk)
        points[beside] = nearest[beside]
    return points
