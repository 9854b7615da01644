from pathlib import Path

from ossa import store
from ossa.files import PathLike
from ossa.training.model import Model


def save_model(model: Model, path: PathLike) -> None:
    """Write a model file, atomically."""
    store.save(model, Path(path))


def load_model(source: Model | PathLike) -> Model:
    """Read a model file. A model already in memory is returned as it is."""
    return source if isinstance(source, Model) else store.load(Path(source), Model)
