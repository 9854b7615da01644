"""The list of inputs that gave no result, kept beside the results."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ossa.batch.tasks import Failure
from ossa.files import PathLike, beside, replacing
from ossa.formats.cells import as_text
from ossa.formats.paths import file_cell

COLUMNS = ("file", "problem", "reason")


def problem_rows(failures: Sequence[Failure], empty: Sequence[Path] = ()) -> list[tuple[Path, str, str]]:
    """A row for each input that failed, and for each picture in `empty`."""
    return [
        *((Path(failure.name), "failed", failure.reason) for failure in failures),
        *((file, "nothing found", "nothing in it looks like the model's examples") for file in empty),
    ]


def write_problems(output: PathLike, failures: Sequence[Failure], empty: Sequence[Path] = ()) -> None:
    """Write OUT.problems.csv, or remove an earlier run's if there is nothing to list."""
    path, rows = beside(output, "problems"), problem_rows(failures, empty)
    if not rows:
        path.unlink(missing_ok=True)
        return
    folder = path.parent.resolve()
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8", errors="replace") as table:
        cells = (map(as_text, (file_cell(file, folder), *words)) for file, *words in rows)
        csv.writer(table, lineterminator="\n").writerows([COLUMNS, *cells])
