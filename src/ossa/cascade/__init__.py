"""The default method."""

from collections.abc import Sequence
from dataclasses import dataclass

from ossa.arrays import Floats, Image
from ossa.model import Example, Fit, View
from ossa.shape import ShapeSettings


@dataclass(frozen=True)
class CascadeSettings(ShapeSettings):
    pass


PRESETS: dict[str, CascadeSettings] = {}


@dataclass(frozen=True, eq=False)
class Cascade:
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


def learn_cascade(views: tuple[View, ...], examples: Sequence[Example], settings: CascadeSettings) -> Cascade:
    raise NotImplementedError
