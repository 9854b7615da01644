"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ossa.errors import InputError

Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write the result.")]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write the results in.")]
Info = Annotated[Path | None, typer.Option(metavar="FILE.csv", help="A row per picture: subject, side, pixel size.")]
Jobs = Annotated[int, typer.Option("--jobs", "-j", metavar="N", help="Worker processes on this machine.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page to check by eye.")]
Method = Annotated[str | None, typer.Option(help="asm or aam. Without it, ossa's default method.")]
Preset = Annotated[str | None, typer.Option(help="'paper' gives the published settings of asm or aam.")]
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
