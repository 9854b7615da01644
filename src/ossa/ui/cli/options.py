"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ossa.core.errors import InputError
from ossa.methods import NAMES, STILLS_METHOD, VIDEO_METHOD

# Text, as a Path would make knee of ./knee.
ModelName = Annotated[str, typer.Argument(help="A model from `ossa train`, or knee for the one that comes with ossa.")]
Images = Annotated[list[Path], typer.Argument(help="Images, or folders of them.", readable=False)]
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an output even if it holds a person's labels.")]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write the results in.")]
Info = Annotated[Path | None, typer.Option(metavar="FILE.csv", help="A row per file: subject, visit, side, scale.")]
Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", help="Worker processes on this machine.")]
CohortJobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", help="Worker processes. Without it, one for each core, up to four."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")]
Calibration = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="The cameras, such as a DLT file; repeat for a file each.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page to check by eye.")]
Method = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"One of {', '.join(NAMES)}. Without it, {STILLS_METHOD} for stills and {VIDEO_METHOD} for video.",
    ),
]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="Published settings of asm or aam, such as 'paper'.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change one setting; may be repeated.")
]


def assignments(items: list[str] | None) -> dict[str, str]:
    """NAME=VALUE arguments as a dictionary."""
    pairs = [item.partition("=") for item in items or ()]
    for name, sign, _ in pairs:
        if not sign:
            raise InputError(f"'{name}' has no value. Write it as {name}=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}
