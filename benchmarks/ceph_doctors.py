"""ossa against the two doctors who labelled the ISBI 2015 head radiographs.

    python benchmarks/ceph_doctors.py DATA/ceph OUT

The model learns from the 30 pictures of train.csv, which the comparison then leaves out.
"""

import sys
from pathlib import Path

import pandas as pd

import ossa

PIXEL_SIZE = 0.2  # millimetres

if __name__ == "__main__":
    data, out = (Path(argument).resolve() for argument in sys.argv[1:])
    ossa.fit(ossa.train(data / "train.csv"), data / "images", out / "ossa.csv")
    raters = {"set": ["junior", "senior", "ossa"], "trained_on": ["", "", data / "train.csv"]}
    pd.DataFrame(raters).to_csv(out / "raters.csv", index=False)
    info = pd.DataFrame({"file": sorted(map(str, (data / "images").iterdir())), "pixel_size": PIXEL_SIZE})
    sets = [data / "junior.csv", data / "senior.csv", out / "ossa.csv"]
    found = ossa.compare(sets, out, raters=out / "raters.csv", info=info)
    print(found.pairs[["a", "b", "n", "mean", "mean_low", "mean_high", "median"]].round(2), found.verdict, sep="\n")
