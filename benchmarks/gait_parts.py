"""What each part of the appearance model adds, on simulated gait, and whether `suggest` beats even spacing.

    python benchmarks/gait_parts.py --seeds 102 103 104

Results are kept in --out, so an interrupted run goes on where it stopped.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from gait import CLICK_ERROR, render

import ossa
from ossa.io.media import Media

PAPER = {"method": "aam", "preset": "paper"}
ROWS = {
    "AAM, each view alone": PAPER | {"settings": {"joint": False}},
    "AAM, `--preset paper`": PAPER,
    "the paper with background removal": PAPER | {"settings": {"background": "on"}},
    "the paper with local refinement": {"method": "aam", "settings": {"cross_view": False}},
    "AAM, with the cross-view constraint too": {"method": "aam"},
    "default method": {},
    "default method, frames from `suggest`": {"suggested": True},
}
GROUPS = ("pelvis", "hip", "knee")


def as_array(labels, names):
    """(n_frames, n_views, n_landmarks, 2)"""
    ordered = sorted(labels, key=lambda annotation: (annotation.frame, annotation.view))
    return np.array([[a.shape(name).points[0] for name in names] for a in ordered]).reshape(-1, 2, len(names), 2)


def femur_angles(points, names):
    """Degrees between the pelvis and each femur, in the side view."""
    side = dict(zip(names, (points[:, 0] @ [1, 1j]).T, strict=True))
    femurs = [side[f"knee_{leg}"] - side[f"hip_{leg}"] for leg in ("left", "right")]
    return np.angle(np.array(femurs) / (side["pelvis_front"] - side["pelvis_back"]), deg=True)


def mean_errors(folder, arrays, seed, *, suggested=False, **options):
    labels, truth = ossa.read_labels(folder / "train.csv"), ossa.read_labels(folder / "test.csv")
    frames = {annotation.frame for annotation in labels}
    everything, skipped = [*labels, *truth], set(frames)
    if suggested:
        known = np.unique([a.frame for a in truth])
        frames = {known[np.abs(known - each.frame).argmin()] for each in ossa.suggest(list(arrays), arrays=arrays)}
        # The same click errors in the same order as the even frames have, since they matter more than the frames do.
        rng, chosen = np.random.default_rng(seed), [a for a in truth if a.frame in frames]
        chosen.sort(key=lambda a: (a.frame, a.view))
        labels, skipped = [a.moved(lambda points: rng.normal(points, CLICK_ERROR)) for a in chosen], skipped | frames
    result = ossa.track(labels, arrays=arrays, **options)
    names, unseen = truth.names, [frame for frame in range(len(result) // 2) if frame not in skipped]
    found, true = as_array(result, names)[unseen], as_array(everything, names)[unseen]
    errors = np.linalg.norm(found - true, axis=-1)
    turned = (femur_angles(found, names) - femur_angles(true, names) + 180) % 360 - 180
    return [*(errors[..., [n.startswith(group) for n in names]].mean() for group in GROUPS), np.abs(turned).mean()]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[102, 103, 104])
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir()) / "ossa-gait-parts")
    options = parser.parse_args()
    scores = {row: [] for row in ROWS}
    for seed in options.seeds:
        folder = options.out / f"{seed}-{options.frames}-{options.size}"
        if not (folder / "test.csv").exists():
            render(folder, seed, options.frames, options.size)
        kept, arrays = folder / "scores.json", {}
        done = json.loads(kept.read_text()) if kept.exists() else {}
        for row, choices in ROWS.items():
            if row not in done:
                arrays = arrays or {
                    v.name: np.array([*Media().video(v).frames()]) for v in sorted(folder.glob("*.avi"))
                }
                done[row] = mean_errors(folder, arrays, seed, **choices)
                kept.write_text(json.dumps(done))
            scores[row].append(done[row])
    print("| | Pelvis, px | Hips, px | Knees, px | Femur angle, degrees |\n|---|---|---|---|---|")
    for row, values in scores.items():
        print(f"| {row} | {' | '.join(f'{value:.2f}' for value in np.mean(values, axis=0))} |")


if __name__ == "__main__":
    main()
