"""How often `ossa compare`'s 95% intervals cover the truth on correlated frames, and how often a bad model passes.

    python benchmarks/interval_coverage.py MEMORY [--frames 120] [--jitter 0] [--trials 500]

Two simulated people and a model label one video. Their errors have the correlation MEMORY from frame to frame, but for
a share `jitter` of their variance, which has none. The model is exactly at the margin: the hardest case to refuse.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import ossa

PLACES = {"hip": (0, 0), "knee": (1000, 1000)}
SPEC = {"distance": {"femur": {"between": list(PLACES)}}}
SPREADS = {"anna": 1, "ben": 1, "model": np.sqrt(2 * 1.25**2 - 1)}
SETTLING = 200  # frames


def labels(rng, who, options):
    shocks = rng.normal(size=(2, SETTLING + options.frames, len(PLACES), 2))
    drift = lfilter([np.sqrt(1 - options.memory**2)], [1, -options.memory], shocks[0], axis=0)
    errors = SPREADS[who] * (np.sqrt(1 - options.jitter) * drift + np.sqrt(options.jitter) * shocks[1])[SETTLING:]
    origin = "model" if who == "model" else "human"
    for frame, points in enumerate(errors + list(PLACES.values())):
        shapes = [ossa.Shape(name, "point", point, origin=origin) for name, point in zip(PLACES, points, strict=True)]
        yield ossa.Annotation("walk.avi", shapes, frame)


def trial(rng, options):
    found = ossa.compare({who: labels(rng, who, options) for who in SPREADS}, spec=SPEC)
    people, femur, verdict = found.pairs.iloc[0], found.measures.iloc[0], found.verdicts.iloc[0]
    truths = [
        (people, "mean", np.sqrt(np.pi)),
        (people, "median", 2 * np.sqrt(np.log(2))),
        (femur, "bias", 0),
        (femur, "upper", 1.96 * 2),
        (femur, "sdc", 1.96 * 2),
        (verdict, "ratio", 1),
    ]
    covered = {name: row[f"{name}_low"] <= truth <= row[f"{name}_high"] for row, name, truth in truths}
    return covered | {"passed": verdict["verdict"] == "within the margin"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("memory", type=float)
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--jitter", type=float, default=0)
    parser.add_argument("--trials", type=int, default=500)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    print((100 * pd.DataFrame(trial(rng, options) for _ in range(options.trials)).mean()).round(1).to_string())
