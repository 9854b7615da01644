"""The model file: a zip of `manifest.json` and `.npy` arrays. Nothing in it is ever executed."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ossa._version import __version__
from ossa.core.errors import InputError
from ossa.core.stored import DECLARED
from ossa.io.model_format_1 import with_tags
from ossa.io.outputs import writing
from ossa.io.records import TooNewError, decode, encode

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2 << 30
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    MemoryError,
)
Record = TypeVar("Record")


def save(record: object, path: Path) -> None:
    arrays: list[Any] = []
    model = encode(record, arrays, DECLARED)
    manifest = {"format": "ossa model", "version": FORMAT_VERSION, "ossa": __version__, "model": model}
    with writing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=1))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)


def is_model_file(path: Path) -> bool:
    """Whether the file is meant as a model, sound or not."""
    if path.suffix.lower() == ".ossa":
        return True
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "manifest.json" in archive.namelist()


def load(path: Path, kind: type[Record]) -> Record:
    if not path.is_file():
        raise InputError(f"{path}: no such model file.")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, kind)
    except InputError:
        raise
    except TooNewError as unknown:
        raise InputError(f"{path} was saved by a later ossa: this one cannot read {unknown}. Upgrade ossa.") from None
    except DAMAGE as problem:
        raise InputError(f"{path} is damaged or is not an ossa model. Copy it again, or train a new one.") from problem


def _read(archive: zipfile.ZipFile, kind: type[Record]) -> Record:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{archive.filename}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
    manifest = json.loads(archive.read("manifest.json"))
    if manifest["version"] > FORMAT_VERSION:
        raise TooNewError(f"model format {manifest['version']}")
    parts = with_tags(manifest["model"]) if manifest["version"] == 1 else manifest["model"]
    record = decode(parts, DECLARED, lambda name: np.load(archive.open(name), allow_pickle=False))
    if not isinstance(record, kind):
        raise TypeError(f"not a {kind.__name__}")
    return record
