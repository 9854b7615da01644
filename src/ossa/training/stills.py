"""Training on stills, and outlining new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ossa.errors import InputError
from ossa.formats.media import Media
from ossa.imaging.picture import Picture
from ossa.labels import Annotation, Labels
from ossa.locate import learn_locator
from ossa.model import Example, Fitter
from ossa.training.examples import check_count, read_drawn
from ossa.training.hands import still_lesson
from ossa.training.methods import METHODS, Recipe
from ossa.training.model import Model


def train_on_stills(labels: Labels, media: Media, recipe: Recipe) -> Model:
    check_count(len(labels))
    lesson = still_lesson(read_drawn(labels, media), recipe.settings, both_ways=recipe.method == "cascade")

    def learn(examples: Sequence[Example]) -> Fitter:
        return METHODS[recipe.method].learn(lesson.views(examples, recipe.settings), examples, recipe.settings)

    fitter = learn(lesson.examples)
    locator = learn_locator(fitter, lesson.examples, learn, either_hand=lesson.hands == "either")
    names = tuple(example.where for example in lesson.examples)
    return Model(recipe.method, asdict(recipe.settings), names, (), fitter, locator)  # type: ignore[arg-type]


def outline(model: Model, picture: Picture, file: Path, frame: int | None = None) -> list[Annotation]:
    """Every object that the model finds in the picture, the most confident first; none if there is none."""
    if model._locator is None:
        raise InputError("This model was trained on video with several views. Use `ossa track`.")
    layout = model._fitter.views[0].shape.layout
    return [
        Annotation(
            file,
            layout.shapes(picture.from_square(found.points), found.error90),
            frame,
            instance=instance,
            mirrored=found.mirrored,
            flag="; ".join(found.flags),
        )
        for instance, found in enumerate(model._locator.find(model._fitter, picture.squared()))
    ]


def corrected(
    model: Model, picture: Picture, annotation: Annotation, pins: Mapping[tuple[str, int], tuple[float, float]]
) -> Annotation:
    """Refit one of the model's own results around `pins`, which maps (name, index) to where that point belongs."""
    layout = model._fitter.views[0].shape.layout
    start, pinned = np.full((2, layout.size, 2), np.nan)
    for shape in annotation.shapes:
        start[layout.piece(shape.name).rows] = shape.points
    for (name, index), point in pins.items():
        pinned[layout.piece(name).rows[index]] = point
    fit = model._fitter.refine([picture.pixels], [start], pins=[pinned], near=True)
    return replace(annotation, shapes=layout.shapes(fit.points[0]))
