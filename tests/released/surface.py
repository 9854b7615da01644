"""Everything that a user's program may rely on, a line each in surface.txt.

    python tests/released/surface.py

adds the lines that are new.
"""

import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import pandas as pd
import typer

import ossa
from ossa.methods.registry import METHODS
from ossa.ui.cli import app

LISTING = Path(__file__).with_name("surface.txt")
FOR_THE_PIPELINE = ("predict", "track", "correct", "shape_models", "for_video")  # they take or give inner types


def surface():
    return sorted({*_python(), *_commands(), *_settings()})


def _python():
    for name in ossa.__all__:
        yield f"ossa.{name}"
        value = getattr(ossa, name)
        if inspect.isfunction(value) or value in (ossa.Shape, ossa.Annotation, ossa.Labels):
            for position, parameter in enumerate(inspect.signature(value).parameters.values()):
                place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else "*"
                required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
                yield f"ossa.{name}({place}: {parameter.name}{'' if required else '=...'})"
        if inspect.isfunction(value):
            returned = get_type_hints(value, localns={"InfoSource": object, "Images": object, "pd": pd})["return"]
            for kind in get_args(returned) or (returned,):
                if kind.__module__.startswith("ossa") and kind.__name__ not in ossa.__all__:
                    yield from (f"ossa.{name}().{attribute}" for attribute in _attributes(kind))
        elif inspect.isclass(value):
            yield from (f"ossa.{name}.{attribute}" for attribute in _attributes(value))


def _attributes(kind):
    if is_dataclass(kind):
        given = [field.name for field in fields(kind)]
    else:  # results of `fit` and `track` set theirs when they are made
        given = re.findall(r"self\.(\w+) =", inspect.getsource(kind)) if issubclass(kind, ossa.Labels) else []
    inner = FOR_THE_PIPELINE if kind is ossa.Model else ()
    return [name for name in (*given, *vars(kind)) if not name.startswith("_") and name not in inner]


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"ossa {name}"
        yield from (f"ossa {name} {flag}" for option in command.params for flag in option.opts if flag[0] == "-")


def _settings():
    for name, method in METHODS.items():
        yield from (f"--method {name} --preset {preset}" for preset in method.presets)
        yield from (f"--method {name} --set {field.name}" for field in fields(method.defaults))


if __name__ == "__main__":
    LISTING.write_text("".join(f"{line}\n" for line in sorted({*LISTING.read_text().splitlines(), *surface()})))
