"""The multi-view active appearance model."""

from collections.abc import Sequence
from dataclasses import dataclass

from ossa.arrays import Floats, Image
from ossa.model import Example, Fit, View
from ossa.shape import ShapeSettings


@dataclass(frozen=True)
class AamSettings(ShapeSettings):
    pass


PRESETS: dict[str, AamSettings] = {}


@dataclass(frozen=True, eq=False)
class Aam:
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


def learn_aam(views: tuple[View, ...], examples: Sequence[Example], settings: AamSettings) -> Aam:
    raise NotImplementedError
