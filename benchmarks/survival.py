"""Check that a cohort's table is the same however its run is disturbed.

    python benchmarks/survival.py MODEL FOLDER [--images 2000]

The pictures in FOLDER are copied until there are enough. A limit on the size of files stands in for a full disk, so
this needs Linux or macOS.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scaled_inputs import copies
from speed import OSSA, loopback_cluster


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cohort = copies(sorted(options.folder.iterdir()), options.images, scratch / "cohort")
        output, partial = scratch / "out.csv", scratch / "out.partial.csv"

        def start(*arguments: str, room: int = resource.RLIM_INFINITY) -> subprocess.Popen:
            command = [*OSSA, "fit", options.model, cohort, "-o", output, *arguments]
            return subprocess.Popen(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))

        def table(run: subprocess.Popen) -> bytes:
            assert run.wait() == 0
            return output.read_bytes()

        def reach(share: float, run: subprocess.Popen) -> None:
            while not partial.exists() or partial.stat().st_size < share * len(unbroken):
                assert run.poll() is None, "the run ended before it could be disturbed"
                time.sleep(0.01)

        unbroken = table(start("--jobs", "1"))
        for share in (0.2, 0.5, 0.8):
            reach(share, run := start("--jobs", "2"))
            run.kill()
            run.wait()
        same = {"killed three times and resumed": table(start("--jobs", "2")) == unbroken}
        assert start("--jobs", "2", room=len(unbroken) // 2).wait() == 2
        kept = partial.read_bytes()
        assert kept and unbroken.startswith(kept) and output.read_bytes() == unbroken
        same["stopped by a full disk and resumed"] = table(start("--jobs", "2")) == unbroken
        with loopback_cluster(scratch) as (address, processes):
            reach(0.4, run := start("--scheduler", address))
            processes[-1].kill()
            same["on Dask, with one of two workers killed"] = table(run) == unbroken
    for how, equal in same.items():
        print(f"{options.images} pictures, {how}: {'the same table' if equal else 'ANOTHER TABLE'}")
    sys.exit(not all(same.values()))


if __name__ == "__main__":
    main()
