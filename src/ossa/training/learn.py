"""The one way in to training."""

from ossa.formats.media import Media
from ossa.labels import Labels
from ossa.training.examples import Spacings
from ossa.training.methods import Recipe, are_frames
from ossa.training.model import Model
from ossa.training.stills import train_on_stills
from ossa.training.video import train_on_video


def learn_model(labels: Labels, media: Media, recipe: Recipe, spacings: Spacings | None = None) -> Model:
    if are_frames(labels):
        return train_on_video(labels, media, recipe)
    return train_on_stills(labels, media, recipe, spacings)
