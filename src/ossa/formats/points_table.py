"""ossa's own label and result format."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ossa.files import replacing
from ossa.formats.tables import read_table
from ossa.labels import Annotation, Labels, Shape

COLUMNS = [
    *("file", "frame", "view", "name", "kind", "index", "x", "y"),
    *("recording", "instance", "part", "side", "mirrored", "rater", "origin", "error90", "flag"),
]


def read_points_table(path: Path) -> Labels:
    table = read_table(path, ["file", "name", "x", "y"], ["x", "y", "error90", "index"]).dropna(subset=["x", "y"])
    table = table.assign(**{c: np.nan if c == "error90" else "" for c in COLUMNS if c not in table})
    found: dict = defaultdict(lambda: defaultdict(list))
    for row in table.to_dict("records"):
        key = tuple(row[c] for c in ("file", "frame", "view", "recording", "instance", "rater"))
        found[key][row["name"], row["part"]].append(row)
    annotations = []
    for (file, frame, view, recording, instance, rater), groups in found.items():
        shapes = []
        for (name, part), rows in groups.items():
            rows.sort(key=lambda row: row["index"])
            error90 = np.array([row["error90"] for row in rows])
            points = np.array([(row["x"], row["y"]) for row in rows])
            known = error90 if np.isfinite(error90).any() else None
            shapes.append(Shape(name, rows[0]["kind"], points, int(part or 0), rows[0]["origin"], known))
        annotations.append(
            Annotation(
                (path.parent / file).resolve(),
                tuple(shapes),
                int(frame) if frame else None,
                view,
                recording,
                int(instance or 0),
                rows[0]["side"],
                {"true": True, "false": False}.get(rows[0]["mirrored"]),
                rater,
                rows[0]["flag"],
            )
        )
    return Labels(annotations)


def table_rows(annotation: Annotation, folder: Path) -> Iterator[list[object]]:
    """One annotation's rows, in the order of COLUMNS, for a table that lives in `folder`."""
    a = annotation
    file = Path(os.path.relpath(a.file, folder) if a.file.is_absolute() else a.file).as_posix()
    mirrored = "" if a.mirrored is None else str(a.mirrored).lower()
    for shape in a.shapes:
        for index, (x, y) in enumerate(shape.points):
            error90 = "" if shape.error90 is None else f"{shape.error90[index]:.3f}"
            yield [
                *(file, a.frame, a.view, shape.name, shape.kind, "" if shape.kind == "point" else index),
                *(f"{x:.3f}", f"{y:.3f}", a.recording, a.instance, shape.part, a.side, mirrored),
                *(a.rater, shape.origin, error90, a.flag),
            ]


def write_points_table(labels: Iterable[Annotation], path: Path) -> None:
    folder = path.parent.resolve()
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for annotation in labels:
            writer.writerows(table_rows(annotation, folder))
