"""How tables and arguments name files, and when two names mean the same file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from ossa.errors import InputError
from ossa.files import PathLike

_SAMPLE_BYTES = 1 << 18
_CAMERA = re.compile(r"(?<!maya)cam(?:era)?[ _-]?0*(\d+)", re.IGNORECASE)


def natural_key(path: PathLike) -> list[str | int]:
    """Sorts img2 before img10."""
    parts = re.split(r"(\d+)", Path(path).as_posix().casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def camera_number(name: str) -> int | None:
    """Which camera a name such as cam1, Camera 01 or trial_cam1_MayaCam1.txt speaks of."""
    return int(found[-1]) if (found := _CAMERA.findall(name)) else None


def words_in(name: str) -> set[str]:
    """The lower-case words of a name, without its camera."""
    return set(re.findall(r"[^\W_]+", _CAMERA.sub(" ", name).lower()))


@lru_cache(maxsize=1024)
def file_cell(file: Path, folder: Path) -> str:
    """How a table in `folder` names `file`: with forward slashes, and relative where it can be."""
    reachable = file.is_absolute() and file.drive.lower() == folder.drive.lower()
    return Path(os.path.relpath(file, folder) if reachable else file).as_posix()


def resolve_files(cells: Iterable[str], folder: Path, note: Callable[..., None] | None = None) -> dict[str, Path]:
    """The file that each cell of a table in `folder` names, whether or not it exists.

    A missing file that was outside the folder has probably moved with the table. It is looked for by the ending
    of its path, in the folder and the one above, unless that would give two names one file. `note` is told.
    """
    named, moved = {}, {}
    for cell in set(cells):
        written = PureWindowsPath(cell)
        path = Path(cell.replace("\\", "/"))
        foreign = bool(written.drive) and not path.is_absolute()
        named[cell] = path if foreign else Path(os.path.realpath(folder / path))
        if (written.anchor or ".." in written.parts) and not os.path.exists(named[cell]):  # noqa: PTH110 (never raises)
            moved[cell] = _moved_to([part for part in written.parts if part not in (written.anchor, "..")], folder)
    claims = Counter(found for _, found in {(file, moved.get(cell) or file) for cell, file in named.items()})
    found = {cell: file for cell, file in sorted(moved.items()) if file and claims[file] == 1}
    if found and note:
        note("some files are not where it says, so these were taken for them", *found.values())
    return named | found


def _moved_to(parts: Sequence[str], folder: Path) -> Path | None:
    places = (base.joinpath(*parts[start:]) for start in range(len(parts)) for base in (folder, folder / ".."))
    return next((place.resolve() for place in places if os.path.exists(place)), None)  # noqa: PTH110


def match_files(wanted: Iterable[Path], known: Iterable[Path]) -> dict[Path, Path]:
    """For each wanted file that is among the known ones, which it is: by path, else by a unique ending of the path.

    Files without a partner are left out. An ending that could be either of two files is refused.
    """
    ours, theirs = list(dict.fromkeys(wanted)), dict.fromkeys(known)
    matched = {file: file for file in ours if file in theirs}
    if len(matched) in (len(ours), len(theirs)):
        return matched
    groups: dict[tuple[str, ...], tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((ours, theirs)):
        for file in files:
            parts = tuple(normalize("NFC", part).casefold() for part in file.parts)
            for start in range(len(parts)):
                groups[parts[start:]][side].append(file)
    taken = set(matched)
    for ending in sorted(groups, key=len, reverse=True):
        left, right = groups[ending]
        # Once a longer ending has paired any of these, their folders are known to tell files apart.
        if not left or not right or any(file in matched for file in left) or any(file in taken for file in right):
            continue
        pairs = [(one, other) for one in left for other in right if not _differ(one, other)]
        if len(pairs) > 1:
            first, second = (left if len(left) > 1 else right)[:2]
            raise InputError(f"'{'/'.join(ending)}' could be {first} or {second}. Give more of each file's path.")
        matched.update(pairs)
        taken.update(other for _, other in pairs)
    return {file: matched[file] for file in ours if file in matched}


def _differ(one: Path, other: Path) -> bool:
    """Whether both are at hand and plainly not copies, like the side.avi of two trials."""
    return all(path.is_absolute() and path.exists() for path in (one, other)) and _sample(one) != _sample(other)


def _sample(path: Path) -> list[object]:
    """A file's size, start, middle and end. For a folder of frames, that of the middle one of its commonest kind."""
    if path.is_dir():
        kinds = defaultdict(list)
        for file in sorted(filter(Path.is_file, path.iterdir()), key=natural_key):
            kinds[re.sub(r"[-+]?\d+", "", file.name)].append(file)
        frames = max(kinds.values(), key=len, default=[])
        return [len(frames), *_sample(frames[len(frames) // 2])] if frames else []
    size = path.stat().st_size
    sample: list[object] = [size]
    with path.open("rb") as opened:
        for start in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
            opened.seek(start)
            sample.append(opened.read(_SAMPLE_BYTES))
    return sample


def parse_views(arguments: Iterable[PathLike]) -> dict[str, Path]:
    """`[VIEW=]VIDEO` arguments as resolved paths by view, in the order given.

    A lone video without a view has the view ""; each of several is named after its file.
    """
    pairs = [split_view(argument) for argument in arguments]
    views: dict[str, Path] = {}
    for view, file in pairs:
        name = view or (file.stem if len(pairs) > 1 else "")
        if name in views:
            raise InputError(f"Two videos have the view '{name}'. Give each its own, as in side={file.name}.")
        views[name] = file.resolve()
    return views


def split_view(argument: PathLike) -> tuple[str, Path]:
    """One `[VIEW=]VIDEO` argument as its view, or "", and its path. A file whose own name holds "=" stays whole."""
    view, sign, file = os.fspath(argument).partition("=")
    if not sign or re.search(r"[/\\]|::", view) or Path(argument).exists():
        return "", Path(argument)
    if not file:
        raise InputError(f"'{view}=' names no video. Write it as {view}=VIDEO, without spaces.")
    return view.strip(), Path(file).expanduser()
