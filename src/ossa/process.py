"""Settings for speed that hold for a whole process, so are made only in those that are ossa's own."""

import atexit
import gc
import os

THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)


def tune_process() -> None:
    # Numba and SciPy make a great many lasting objects. Walking them again and again slows start-up and exit.
    gc.set_threshold(2000, 10, 100)
    atexit.register(gc.freeze)
    # Once a block this large has been freed, glibc keeps smaller ones for reuse (see M_MMAP_THRESHOLD in mallopt(3)).
    # Otherwise each passing array is fetched afresh from the system, which takes a third of a fit's time.
    bytes(16 << 20)
    # ossa shares out its own work, and these libraries' threads keep a core busy while they wait for more.
    for limit in THREAD_LIMITS:
        os.environ.setdefault(limit, "1")
