"""The command line: argument parsing and messages. Exit status 0 is done, 1 some inputs failed, 2 refused."""

import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from ossa.cli import commands
from ossa.errors import InputError
from ossa.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ossa {__version__}")
        raise typer.Exit


@app.callback()
def _ossa(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Outline bones and track landmarks in X-ray images and video. For research, not diagnosis."""


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="ossa")
    except (InputError, OSError) as problem:
        print(f"ossa: {problem}", file=sys.stderr)
        sys.exit(2)
