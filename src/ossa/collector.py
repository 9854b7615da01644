"""Python's garbage collector, in processes that are ossa's own."""

import atexit
import gc


def collect_seldom() -> None:
    """Numba and SciPy make a great many lasting objects. Walking them again and again slows start-up and exit."""
    gc.set_threshold(2000, 10, 100)
    atexit.register(gc.freeze)
