"""Outline bones and track landmarks in X-ray images and video from a few labelled examples.

The public API is `ossa.__all__` and nothing else. Each name is imported on first use, so `ossa --help` is instant.
"""

from importlib import import_module
from typing import Any

from ossa.version import __version__

_HOMES = {
    "Annotation": "labels",
    "InputError": "errors",
    "InputWarning": "errors",
    "Labels": "labels",
    "Model": "training.model",
    "Shape": "labels",
    "compare": "api.compare",
    "convert": "api.convert",
    "correct": "api.correct",
    "demo": "api.demo",
    "evaluate": "api.evaluate",
    "fit": "api.fit",
    "inspect": "api.inspect",
    "load_model": "api.models",
    "measure": "api.measure",
    "read_labels": "formats",
    "save_model": "api.models",
    "study": "api.study",
    "suggest": "api.suggest",
    "track": "api.track",
    "train": "api.train",
    "write_labels": "formats",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ossa' has no attribute {name!r}")
    return getattr(import_module(f"ossa.{_HOMES[name]}"), name)
