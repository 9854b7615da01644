from collections.abc import Iterable
from pathlib import Path

from ossa.api.models import load_model
from ossa.files import PathLike
from ossa.formats import write_labels
from ossa.formats.media import Media
from ossa.labels import Labels
from ossa.training.model import Model
from ossa.training.stills import outline


def fit(model: Model | PathLike, images: Iterable[PathLike], output: PathLike | None = None) -> Labels:
    """Find and outline the model's object in each picture."""
    loaded, files = load_model(model), [Path(image).resolve() for image in images]
    labels = Labels(found for file in files for found in outline(loaded, Media().picture(file), file))
    if output is not None:
        write_labels(labels, output)
    return labels
