"""Tasks on a Dask cluster.

Each thread of a Dask worker drives a worker process of ours. So a file that crashes a decoder costs the cluster
nothing, and threads are limited however the cluster was started.
"""

import pickle
import warnings
from collections.abc import Generator, Sequence
from itertools import islice
from typing import Any

from ossa.batch.tasks import Failure, Task, Work
from ossa.batch.workers import Crew
from ossa.errors import InputError
from ossa.progress import steps
from ossa.version import __version__

CONNECT_SECONDS = 10
LARGEST_BUNDLE = 16  # tasks sent together, as Dask spends milliseconds on each submission
BUNDLES_AHEAD = 4  # for each thread in the cluster


def on_cluster(work: Work, tasks: Sequence[Task], address: str) -> Generator[tuple[Task, Any], None, None]:
    """Yield each task with its outcome, as it finishes."""
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask. Install ossa with its extra: "ossa[cluster]".') from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Give the address that it printed.") from None

    size = min(LARGEST_BUNDLE, 1 + len(tasks) // 128)
    waiting = (tasks[start : start + size] for start in range(0, len(tasks), size))
    with client:
        for _ in steps([None], "Waiting for a Dask worker", 1):
            client.wait_for_workers(1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # unlike scattered data, it outlives any worker
            crew = client.submit(Crew, pickle.dumps(work), pure=False)
        running: dict[Any, Sequence[Task]] = {}
        finishing = distributed.as_completed(loop=client.loop)
        while True:
            room = BUNDLES_AHEAD * max(1, sum(client.nthreads().values())) - len(running)
            for bundle in islice(waiting, max(0, room)):
                future = client.submit(_run_bundle, crew, bundle, __version__, pure=False)
                running[future] = bundle
                finishing.add(future)
            if not running:
                return
            future = next(finishing)
            bundle = running.pop(future)
            try:
                outcomes = future.result()
            except distributed.KilledWorker:
                outcomes = [Failure(task.name, "every Dask worker that took it died.") for task in bundle]
            yield from zip(bundle, outcomes, strict=True)


def _run_bundle(crew: Crew, bundle: Sequence[Task], version: str) -> list[Any]:
    if version != __version__:
        raise InputError(f"A Dask worker has ossa {__version__}, and this is ossa {version}. Install the same on all.")
    return [crew.run(task) for task in bundle]
