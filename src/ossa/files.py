"""Writing files so that an interruption or a full disk never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from ossa.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, with the same suffix, and move it into place if the block succeeds."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    scratch = target.with_name(f"{target.stem}.unsaved-{secrets.token_hex(4)}{target.suffix}")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise
    try:
        scratch.replace(target)
    except PermissionError:
        raise InputError(f"{target} is open in another program, such as Excel. The result is in {scratch}.") from None
