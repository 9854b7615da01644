"""What a command shows while it works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ossa.progress import listening


def say(message: str) -> None:
    """Tell the user something, on standard error."""
    print(message, file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show a bar, with the time left, for each task under way."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True, markup=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        shown: dict[str, TaskID] = {}

        def show(task: str, done: int, total: int) -> None:
            if task not in shown:
                shown[task] = bars.add_task(task)
            bars.update(shown[task], completed=done, total=total)
            if done >= total:
                bars.remove_task(shown.pop(task))

        with listening(show):
            yield
