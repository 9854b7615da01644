"""The command line: argument parsing and messages. Exit status 0 is done, 1 some inputs failed, 2 refused."""

import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from ossa.cli import commands
from ossa.cli.console import say
from ossa.collector import collect_seldom
from ossa.errors import InputError, InputWarning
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
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Outline bones and track landmarks in X-ray images and video. For research, not diagnosis."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        collect_seldom()
    try:
        with warnings.catch_warnings(action="default", category=InputWarning):
            warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
            app(arguments, prog_name="ossa")
    except (InputError, OSError, MemoryError) as problem:
        say(f"ossa: {_in_one_line(problem)}")
        sys.exit(2)


def _in_one_line(problem: Exception) -> str:
    if isinstance(problem, MemoryError):
        return "There is not enough memory. Close other programs, or use fewer --jobs."
    if isinstance(problem, OSError) and problem.filename and problem.strerror:
        return f"{problem.filename}: {problem.strerror}"
    return str(problem)
