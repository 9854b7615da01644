"""The active shape model for bifurcating contours (Seise et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass

from ossa.arrays import Floats, Image
from ossa.model import Example, Fit, View
from ossa.shape import ShapeSettings


@dataclass(frozen=True)
class AsmSettings(ShapeSettings):
    pass


PRESETS: dict[str, AsmSettings] = {}


@dataclass(frozen=True, eq=False)
class Asm:
    views: tuple[View, ...]

    def refine(
        self,
        images: Sequence[Image],
        start: Sequence[Floats],
        *,
        pins: Sequence[Floats] | None = None,
        near: bool = False,
    ) -> Fit:
        raise NotImplementedError


def learn_asm(views: tuple[View, ...], examples: Sequence[Example], settings: AsmSettings) -> Asm:
    raise NotImplementedError
