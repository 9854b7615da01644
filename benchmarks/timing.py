"""Wall time and peak memory of whole commands."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: int  # resident bytes, summed over every process

    def __str__(self) -> str:
        time = f"{self.seconds * 1000:.0f} ms" if self.seconds < 1 else f"{self.seconds:.1f} s"
        return f"{time}, {self.peak / 1e6:.0f} MB"


def timed(*commands: Sequence[object], beside: Sequence[subprocess.Popen] = ()) -> Cost:
    """Run the commands side by side. Their children's memory counts, and so does that of the processes `beside`."""
    peak, finished = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        pause = 0.005  # grows, so that a short command is seen and a long one is not disturbed
        while not finished.wait(pause := min(SAMPLE_SECONDS, 1.2 * pause)):
            peak = max(peak, sum(map(_resident, [*processes, *beside])))

    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        processes = [subprocess.Popen([*map(str, command)], stdout=log, stderr=log) for command in commands]
        threading.Thread(target=watch, daemon=True).start()
        statuses = [process.wait() for process in processes]
        seconds = time.perf_counter() - start
        finished.set()
        if any(statuses):
            log.seek(0)
            raise RuntimeError(f"{' '.join(map(str, commands[0][:8]))} failed:\n{log.read().decode()}")
    return Cost(seconds, peak)


def _resident(process: subprocess.Popen) -> int:
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(process.pid)
        for member in (root, *root.children(recursive=True)):
            total += member.memory_info().rss
    return total
