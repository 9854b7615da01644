from pathlib import Path
from typing import Annotated

import typer

import ossa
from ossa.cli.console import progress_bars
from ossa.cli.options import Output


def fit(
    model: Annotated[Path, typer.Argument(help="A model from `ossa train`.")],
    images: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    output: Output,
) -> None:
    """Find and outline the model's object in stills."""
    with progress_bars():
        ossa.fit(model, images, output)
