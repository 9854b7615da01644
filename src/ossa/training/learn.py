"""The one way in to training."""

from ossa.formats.media import Media
from ossa.labels import Labels
from ossa.training.methods import Recipe
from ossa.training.model import Model
from ossa.training.stills import train_on_stills
from ossa.training.video import train_on_video


def learn_model(labels: Labels, media: Media, recipe: Recipe) -> Model:
    if any(annotation.frame is not None for annotation in labels):
        return train_on_video(labels, media, recipe)
    return train_on_stills(labels, media, recipe)
