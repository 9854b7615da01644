"""Dataclasses to JSON and arrays, and back. Only the classes that the caller offers are ever built."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np

from ossa.core.stored import DECLARED, Declaration, Part


class TooNewError(Exception):
    """A record holds a part, or a version of one, that this ossa does not know."""


def encode(value: Any, arrays: list[Any], kinds: Collection[type] | None = None) -> Any:
    """The JSON form of `value`. Its arrays are appended to `arrays`, each once, and named by position.

    `kinds` are the classes that `decode` will be offered, where that is known.
    """
    if isinstance(value, np.ndarray):
        number = next((i for i, seen in enumerate(arrays) if seen is value), len(arrays))
        arrays[number : number + 1] = [value]
        return {"array": f"{number}.npy"}
    if is_dataclass(value):
        if kinds is not None and type(value) not in kinds:
            raise TypeError(f"{type(value).__qualname__} could not be read back. A part of a model must be @stored.")
        declaration = _declaration(type(value))
        content = {field.name: encode(getattr(value, field.name), arrays, kinds) for field in fields(value)}
        return {"part": declaration.tag, "version": declaration.version, "fields": content}
    if isinstance(value, dict):
        return {"fields": {key: encode(item, arrays, kinds) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [encode(item, arrays, kinds) for item in value]
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    return value.item() if isinstance(value, np.generic) else value


def decode(data: Any, kinds: Iterable[type], read_array: Callable[[str], Any]) -> Any:
    """Undo `encode`, bringing each part up to today's version."""
    declarations = {declaration.tag: declaration for declaration in map(_declaration, kinds)}
    return _build(_parse(data, cache(read_array)), declarations)


def kinds_within(root: type) -> set[type]:
    """Every dataclass that can be reached from `root` through annotations."""
    found: set[type] = set()
    waiting: list[Any] = [root]
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        if isinstance(hint, type) and is_dataclass(hint) and hint not in found:
            found.add(hint)
            waiting += get_type_hints(hint).values()
    return found


def _declaration(kind: type) -> Declaration:
    """What is kept only until a run ends, as in its journal, needs no declared tag."""
    return DECLARED.get(kind) or Declaration(kind.__qualname__, kind)


def _parse(item: Any, read_array: Callable[[str], Any]) -> Any:
    if isinstance(item, list):
        return tuple(_parse(inner, read_array) for inner in item)
    if not isinstance(item, dict):
        return item
    if "array" in item:
        return read_array(item["array"])
    if "complex" in item:
        return complex(*item["complex"])
    content = {key: _parse(inner, read_array) for key, inner in dict(item["fields"]).items()}
    return Part(item["part"], item["version"], content) if "part" in item else content


def _build(item: Any, declarations: dict[str, Declaration]) -> Any:
    """From the outside in, so that an upgrade may rearrange the parts within."""
    if isinstance(item, tuple):
        return tuple(_build(inner, declarations) for inner in item)
    if isinstance(item, dict):
        return {key: _build(inner, declarations) for key, inner in item.items()}
    if not isinstance(item, Part):
        return item
    declaration, content = declarations.get(item.tag), item.fields
    if declaration is None or item.version > declaration.version:
        raise TooNewError(f"version {item.version} of the part {item.tag!r}")
    for upgrade in declaration.upgrades[item.version - 1 :]:
        content = upgrade(content)
    # A default must not stand in for a field: it may have changed since the part was saved.
    if item.version < 1 or set(content) != {field.name for field in fields(declaration.kind)}:
        raise ValueError(f"{item.tag} has the fields {', '.join(content)}")
    return declaration.kind(**_build(content, declarations))
