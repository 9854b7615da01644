"""From files of labels, and the table that says who made each, to label sets."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from ossa.agreement.label_sets import LabelSet
from ossa.errors import InputError
from ossa.formats import read_labels
from ossa.formats.tables import read_table
from ossa.labels import Labels, Shape

Row: TypeAlias = Mapping[str, str]
COLUMNS = ("set", "name", "experience", "repeat", "trained_on", "training_frames")


def titles_for(files: Sequence[Path]) -> list[str]:
    """Each file's name without its suffix, behind as many of its folders as tell it from the others."""
    paths = [file.resolve() for file in files]
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice.")
    endings = [[Path(*path.with_suffix("").parts[-depth:]) for depth in range(1, len(path.parts))] for path in paths]
    counts = Counter(ending for own in endings for ending in own)
    return [
        next((ending for ending in own if counts[ending] == 1), path).as_posix()
        for path, own in zip(paths, endings, strict=True)
    ]


def split_by_rater(title: str, labels: Labels) -> dict[str, Labels]:
    """One set, or one for each rater if the `rater` column names several."""
    if not any(annotation.shapes for annotation in labels):
        raise InputError(f"{title} has no labels.")
    raters = list(dict.fromkeys(annotation.rater for annotation in labels))
    if len(set(raters) - {""}) < 2:
        return {title: labels}
    return {f"{title}/{rater}".rstrip("/"): Labels(a for a in labels if a.rater == rater) for rater in raters}


def described(sets: Mapping[str, Labels], table: Path | None) -> list[LabelSet]:
    """The sets with who made them. Without a table each is an expert's, or a model's if its `origin` says so."""
    rows = dict.fromkeys(sets, dict.fromkeys(COLUMNS, "")) if table is None else _rows_by_title(table, list(sets))
    plain = {title: _as_stated(title, sets[title], row) for title, row in rows.items()}
    plain = dict(zip(plain, by_person(plain.values()), strict=True))
    folder = table.parent if table else Path()
    return [_trained(plain[t], rows[t], plain, folder) if plain[t].is_model else plain[t] for t in sets]


def by_person(sets: Iterable[LabelSet]) -> Iterator[LabelSet]:
    """The sets with one spelling of each person's name. A person cannot be both an expert and a novice."""
    people: dict[str, LabelSet] = {}
    for labelled in sets:
        first = people.setdefault(labelled.person.casefold(), labelled)
        if first.novice != labelled.novice and not (first.is_model or labelled.is_model):
            raise InputError(f"{first.person} is a novice in only one of {first.title} and {labelled.title}.")
        yield replace(labelled, person=first.person)


def _rows_by_title(path: Path, titles: Sequence[str]) -> dict[str, Row]:
    table = read_table(path, ["set"])
    if unknown := [name for name in table if name not in (*COLUMNS, "notes")]:
        raise InputError(f"{path} has a column '{unknown[0]}'. Its columns may be {', '.join(COLUMNS)} and notes.")
    rows: dict[str, Row] = {}
    for number, cells in table.reindex(columns=COLUMNS, fill_value="").iterrows():
        row = dict(zip(COLUMNS, cells, strict=True)) | {"experience": cells["experience"].lower()}
        if row["experience"] not in ("", "expert", "novice", "model"):
            raise InputError(f"{path}, row {number}: experience is expert, novice or model, not '{row['experience']}'.")
        if (title := _title_meant(row["set"], titles)) in rows:
            raise InputError(f"{path}, row {number}: {title} is listed twice.")
        if title is not None:
            rows[title] = row
    if unlisted := [title for title in titles if title not in rows]:
        raise InputError(f"{path} has no row whose set is '{unlisted[0]}'.")
    return rows


def _title_meant(cell: str, titles: Sequence[str]) -> str | None:
    """The set that a cell names, by its title or by its file, with or without the suffix and further folders."""
    path = cell.replace("\\", "/").casefold()
    spellings = (f"/{path}", "/" + re.sub(r"\.\w+$", "", path))
    meant = [title for title in titles if any(text.endswith(f"/{title.casefold()}") for text in spellings)]
    return max(meant, key=len, default=None)


def _as_stated(title: str, labels: Labels, row: Row) -> LabelSet:
    origins = Counter(shape.origin == "model" for annotation in labels for shape in annotation.shapes)
    unstated_model = not row["experience"] and origins[True] > origins[False]
    is_model = bool(row["experience"] == "model" or row["trained_on"] or row["training_frames"] or unstated_model)
    raters = {annotation.rater for annotation in labels} - {""}
    person = row["name"] or (raters.pop() if len(raters) == 1 and not is_model else title)
    return LabelSet(title, labels, person, row["experience"] == "novice", row["repeat"], is_model)


def _trained(model: LabelSet, row: Row, sets: Mapping[str, LabelSet], folder: Path) -> LabelSet:
    """The model with its trainer and training pictures. Where it is not known which they were, all count."""
    # `ossa track` returns the frames that it learned from as the person labelled them.
    given = Labels(a for a in model.labels if any(map(_touched, a.shapes)))
    taught = Labels()
    if title := _title_meant(row["trained_on"], list(sets)):
        trainer = sets[title]
        if trainer.is_model:
            raise InputError(f"{model.title} is said to be trained on {title}, which is a model's set, not a person's.")
        model = replace(model, person=trainer.person, novice=trainer.novice, repeat=trainer.repeat, trained_on=title)
        taught = given or trainer.labels
    elif row["trained_on"]:
        taught = _labels_named(row["trained_on"], folder, f"{model.title} was trained on")
    listed = row["training_frames"]
    if listed.lower() == "none":
        taught = Labels()
    elif re.fullmatch(r"[\d\s,;]+", listed):
        files = {annotation.file: annotation for annotation in model.labels}.values()
        taught = Labels(replace(a, frame=int(frame)) for a in files for frame in re.findall(r"\d+", listed))
        if any(annotation.frame is None for annotation in files):
            raise InputError(f"{model.title} is of stills, so its training_frames must name a file of labels.")
    elif listed:
        taught = _labels_named(listed, folder, f"The training frames of {model.title} are in")
    known = given or listed or row["trained_on"]
    return replace(model, training=Labels([*given, *taught]) if known else None)


def _touched(shape: Shape) -> bool:
    return shape.origin in ("human", "accepted") or (shape.by_hand is not None and bool(shape.by_hand.any()))


def _labels_named(cell: str, folder: Path, claim: str) -> Labels:
    path = folder / cell.replace("\\", "/")
    if not path.exists():
        raise InputError(f"{claim} '{cell}', which is neither a set being compared nor a file in {folder.resolve()}.")
    return read_labels(path)
