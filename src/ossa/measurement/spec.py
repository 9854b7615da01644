"""What to measure, as a TOML file names it: a user's own, or one of the anatomies."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeAlias

from ossa.core.errors import InputError
from ossa.io.documents import read_toml
from ossa.io.files import PathLike
from ossa.measurement.anatomy import Anatomy, anatomy_documents, anatomy_of
from ossa.measurement.kinds import KINDS, kind_named
from ossa.measurement.kinds.base import Measure
from ossa.measurement.kinds.body import Body
from ossa.measurement.schema import build_table, unknown_key
from ossa.measurement.show import Show

Document: TypeAlias = Mapping[str, Any]  # a spec as TOML gives it


@dataclass(frozen=True)
class Spec:
    measures: tuple[Measure, ...] = ()
    paired: bool = False  # whether a subject has one such object on each side
    show: Show = field(default_factory=Show)
    calibration_unit: str = "calibration units"

    @property
    def landmarks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for measure in self.measures for name in measure.landmarks))

    @property
    def contours(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for measure in self.measures for name in measure.contours))

    @property
    def bodies(self) -> list[Body]:
        return [measure for measure in self.measures if isinstance(measure, Body)]

    def without_series(self) -> Self:
        """Only what one instant can tell."""
        return replace(self, measures=tuple(each for each in self.measures if not each.needs_recording))


def read_spec(source: PathLike | Document) -> Spec:
    """What a TOML file defines, or a mapping of the same form, or the anatomy of that name if there is no such file."""
    if isinstance(source, Mapping):
        origin, document = "The spec", source
    elif str(source) in anatomy_documents() and not Path(source).is_file():
        origin, document = f"The anatomy {source}", anatomy_documents()[str(source)]
    elif not Path(source).suffix and not Path(source).exists():
        raise InputError(f"{source} is neither a file nor an anatomy. Choose from {', '.join(anatomy_documents())}.")
    else:
        origin, document = str(source), read_toml(Path(source))
    try:
        spec = _build_spec(document, check=True)
        _check_together(spec)
    except InputError as problem:
        raise InputError(f"{origin}: {problem}") from None
    folder = Path() if isinstance(source, Mapping) else Path(source).parent
    return replace(spec, measures=tuple(_with_files_in(folder, measure) for measure in spec.measures))


def default_spec(names: Collection[str]) -> Spec:
    """The measures of every automatic anatomy whose landmarks and contours are among `names`; often none."""
    return _spec_of_anatomies(_anatomies_among(names))


def default_document(names: Collection[str]) -> dict[str, Any]:
    """The same, as TOML gives it."""
    return overlaid(anatomy_documents()[name] for name in _anatomies_among(names))


@cache
def automatic_specs() -> dict[str, Spec]:
    """The anatomies that are measured unasked, by name."""
    automatic = [name for name, each in anatomy_documents().items() if anatomy_of(each, check=False).automatic]
    return {name: spec for name in automatic if (spec := _spec_of_anatomies((name,))).measures}


def overlaid(documents: Iterable[Document]) -> dict[str, Any]:
    """One document from several. Tables of one name are joined, and where a key recurs the last wins."""
    result: dict[str, Any] = {}
    for document in documents:
        for key, value in document.items():
            result[key] = {**result.get(key, {}), **value} if isinstance(value, Mapping) else value
    return result


def _with_files_in(folder: Path, measure: Measure) -> Measure:
    given = {key: name.replace("\\", "/") for key in measure.files if (name := getattr(measure, key))}
    return replace(measure, **{key: str(folder / name) for key, name in given.items()})


def _anatomies_among(names: Collection[str]) -> tuple[str, ...]:
    present = set(names)
    return tuple(name for name, spec in automatic_specs().items() if {*spec.landmarks, *spec.contours} <= present)


@cache
def _spec_of_anatomies(names: tuple[str, ...]) -> Spec:
    # A test checks these files, so that no command waits for pydantic to do it.
    return _build_spec(overlaid(anatomy_documents()[name] for name in names), check=False)


def _build_spec(document: Document, *, check: bool) -> Spec:
    known = [*KINDS, "calibration_unit", "show", *Anatomy.known_keys()]
    if unknown := [key for key in document if key not in known]:
        raise unknown_key("the file", unknown[0], known)
    kinds = [kind for kind in KINDS if kind in document]
    measures = tuple(measure for kind in kinds for measure in _build_measures(kind, document[kind], check=check))
    inherited = overlaid(_defaults_of(kind) for kind in kinds)
    show = {**inherited.get("show", {}), **_table(document.get("show", {}), "[show]")}
    return Spec(
        measures,
        anatomy_of({**inherited, **document}, check=check).paired,
        build_table(Show, show, "[show]", check=check),
        str(document.get("calibration_unit") or Spec.calibration_unit),
    )


def _build_measures(kind: str, tables: object, *, check: bool) -> Iterator[Measure]:
    cls = kind_named(kind)
    if not cls.named:
        tables = {"": _table(tables, _heading(kind, ""))}
    if not isinstance(tables, Mapping) or not all(isinstance(table, Mapping) for table in tables.values()):
        raise InputError(f"give each {kind} a table of its own, headed [{kind}.NAME].")
    defaults = {} if cls.named else _defaults_of(kind).get(kind, {})
    for name, table in tables.items():
        yield build_table(cls, cls.with_defaults(table, defaults), _heading(kind, name), check=check, name=name)


def _defaults_of(kind: str) -> Document:
    return anatomy_documents().get(kind_named(kind).defaults_from, {})


def _check_together(spec: Spec) -> None:
    if not spec.measures:
        raise InputError(f"it defines nothing. Add a table such as [angle.NAME]. The kinds are {', '.join(KINDS)}.")
    names = [name for measure in spec.measures for name in measure.gives(spec)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two measurements are called {twice[0]!r}. Rename one.")
    kind_of = {cls: kind for kind, cls in KINDS.items()}
    for measure in spec.measures:
        for problem in measure.problems(spec):
            raise InputError(f"{_heading(kind_of[type(measure).__name__], measure.name)} {problem}.")


def _heading(kind: str, name: str) -> str:
    return f"[{kind}.{name}]" if name else f"[{kind}]"


def _table(value: object, heading: str) -> Document:
    if not isinstance(value, Mapping):
        raise InputError(f"{heading} must be a table.")
    return value
