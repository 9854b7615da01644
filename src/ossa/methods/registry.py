"""The methods on offer, and their settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from importlib import import_module
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ossa.core.errors import InputError
from ossa.core.labels import Labels
from ossa.methods import NAMES, STILLS_METHOD, VIDEO_METHOD
from ossa.methods.base import Method, Trainer, TrainingSet
from ossa.shape import ShapeSettings

METHODS: dict[str, Method[Any]] = {name: import_module(f"ossa.methods.{name}").METHOD for name in NAMES}
TRUTH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Config:
    """A method with all its settings."""

    method: str
    settings: ShapeSettings
    video: bool = False  # whether the model is for tracking, which labelled stills can teach too

    @property
    def wants_twins(self) -> bool:
        method = METHODS[self.method]
        return method.twins_in_video if self.video else method.twins_in_stills

    def trainer(self, training_set: TrainingSet) -> Trainer:
        return METHODS[self.method].trainer(training_set, self.settings)

    def unused(self, labels: Labels) -> dict[str, str]:
        """The settings that would change nothing in a model of these labels, each with the reason."""
        method = METHODS[self.method]
        unused = self.settings.unused(labels)
        unused |= method.unused_in_video if self.video else method.unused_in_stills
        open_contours_only = all(shape.kind == "open" for annotation in labels for shape in annotation.shapes)
        if self.video and not (self.wants_twins and open_contours_only):
            unused["mirror"] = "these frames are never mirrored"
        return unused


def config_for(
    method: str | None, preset: str | None = None, changes: Mapping[str, object] | None = None, *, video: bool = False
) -> Config:
    """Check a user's choices. Values may be text, as a command line gives them."""
    name = (VIDEO_METHOD if video else STILLS_METHOD) if method in (None, "default") else str(method)
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose from {', '.join(METHODS)}.")
    presets = METHODS[name].presets
    if preset is not None and preset not in presets:
        offers = [f"--method {other} --preset {p}" for other in METHODS for p in METHODS[other].presets]
        raise InputError(f"The method {name} has no preset '{preset}'. Choose from {', '.join(offers)}.")
    defaults = (METHODS[name].video_defaults if video else None) or METHODS[name].defaults
    settings = defaults if preset is None else presets[preset]
    hints = get_type_hints(type(settings))
    values: dict[str, Any] = {}
    for key, value in (changes or {}).items():
        if (field := key.replace("-", "_")) not in hints:
            known = ", ".join(field.name for field in fields(settings))
            raise InputError(f"The method {name} has no setting '{key}'. Its settings are {known}.")
        values[field] = _parse_setting(key, str(value), hints[field])
    return Config(name, replace(settings, **values), video)


def config_on(
    labels: Labels, method: str | None, preset: str | None, changes: Mapping[str, object] | None, *, video: bool = False
) -> Config:
    """A user's choices, checked against the labels. Frames always make a model for video."""
    config = config_for(method, preset, changes, video=video or are_frames(labels))
    check_used(changes or (), [config], labels)
    return config


def check_used(names: Iterable[str], configs: Sequence[Config], labels: Labels) -> None:
    """Refuse a setting that would change none of the configs' models, since its user would be misled."""
    unused = [config.unused(labels) for config in configs]
    for name in (name.replace("-", "_") for name in names):
        if all(name in reasons for reasons in unused):
            raise InputError(f"The setting {name} would change nothing, since {unused[0][name]}. Leave it out.")


def are_frames(labels: Labels) -> bool:
    return any(annotation.frame is not None for annotation in labels)


def _parse_setting(key: str, text: str, hint: Any) -> object:
    if get_origin(hint) is Literal:
        if text not in get_args(hint):
            raise InputError(f"The setting {key} cannot be '{text}'. Choose from {', '.join(get_args(hint))}.")
        return text
    kind, *others = get_args(hint) or (hint,)
    if NoneType in others and text.lower() in ("none", "auto"):
        return None
    try:
        return TRUTH_WORDS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise InputError(f"The setting {key} must be {wanted}, not '{text}'.") from None
