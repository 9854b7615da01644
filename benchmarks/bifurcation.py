"""The bifurcating model against the two alternatives that Seise et al. name, on simulated knees.

    python benchmarks/bifurcation.py [SEED]

Each model learns the two rims of the tibia from 30 knees and is judged on 30 others. Landmarks are placed by minimum
description length, on each contour by itself. The models' landmarks differ, so distances are from curve to curve.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from ossa.asm import AsmSettings, learn_asm
from ossa.geometry.curves import distances_to, nearest_on, normals, resampled
from ossa.geometry.pose import Pose, fit_pose
from ossa.measurement import measure_annotation
from ossa.shape.quality import plausible_parameters
from ossa.simulate.knees import simulate_knees
from ossa.training.examples import Drawn
from ossa.training.hands import still_lesson

TRAINING = 30
MODES = 12  # in all: the independent contours have half each, and a pose each
RIMS = ("tibia", "tibia:outer")
MODELS = {  # each is a list of shape models, and each of those maps the simulator's names to its own
    "bifurcating": [{"tibia": "tibia", "tibia:outer": "tibia:outer"}],
    "concatenated": [{"tibia": "inner", "tibia:outer": "outer"}],
    "independent": [{"tibia": "inner"}, {"tibia:outer": "outer"}],
}
PLATEAU = slice(19, 45)  # of 64 even samples, those between the tibia's corners
SETTINGS = AsmSettings(correspondence="mdl")


class Part:
    """One shape model and its search, learned from the first knees."""

    def __init__(self, knees, names):
        drawn = []
        for knee in knees.labels:
            shapes = [replace(shape, name=names[shape.name]) for shape in knee.shapes if shape.name in names]
            drawn.append(Drawn(replace(knee, shapes=shapes), knees.arrays[knee.file.name]))
        lesson = still_lesson(drawn, SETTINGS, both_ways=False)
        self.training, self.unseen = lesson.examples[:TRAINING], lesson.examples[TRAINING:]
        views = lesson.views(self.training, SETTINGS)
        self.asm, self.shape, self.names = learn_asm(views, self.training, SETTINGS), views[0].shape, names
        poses = [fit_pose(self.shape.mean, example.points[0]) for example in self.training]
        self.usual = Pose(np.mean([pose.factor for pose in poses]), np.mean([pose.shift for pose in poses]))

    def named(self, points):
        return {name: points[self.shape.layout.piece(own).rows] for name, own in self.names.items()}

    def reconstructions(self, modes):
        shape = replace(self.shape, subspace=self.shape.subspace.truncated(modes))
        return [self.named(shape.fit(example.points[0])) for example in self.unseen]

    def samples(self, modes, random):
        drawn = plausible_parameters(self.shape.subspace.truncated(modes), 100, random)
        padded = np.pad(drawn, ((0, 0), (0, len(self.shape.basis) - drawn.shape[1])))
        return [self.named(self.usual(self.shape.instance(parameters))) for parameters in padded]

    def fits(self):
        start = self.usual(self.shape.mean)
        return [self.named(self.asm.refine(example.images, [start]).points[0]) for example in self.unseen]


def joined(results):
    return [{name: curve for part in parts for name, curve in part.items()} for parts in zip(*results, strict=True)]


def distance(found, truth):
    """The mean over both whole contours, and over the plateau alone."""
    misses = np.array([distances_to(truth[rim], resampled(found[rim], 64)) for rim in RIMS])
    return misses.mean(), misses[:, PLATEAU].mean()


def to_nearest(sample, truths):
    """The distance to the most alike of the true knees, each aligned to the sample."""
    own = np.vstack([resampled(sample[rim], 64) for rim in RIMS])
    poses = [fit_pose(truth["even"], own) for truth in truths]
    misfits = [np.abs(pose(truth["even"]) - own).mean() for pose, truth in zip(poses, truths, strict=True)]
    alike = [{rim: poses[k](truths[k][rim]) for rim in RIMS} for k in np.argsort(misfits)[:4]]
    return np.min([distance(sample, truth) for truth in alike], axis=0)


def crosses(knee):
    """Whether the outer rim dips inside the inner one by more than half a pixel."""
    inner, outer = (knee[rim] for rim in RIMS)
    feet, places = nearest_on(inner, outer)
    inward = ((outer - feet) * normals(inner)[places.round().astype(int)]).sum(1)
    return inward[(places > 0) & (places < len(inner) - 1)].max() > 0.5


def width_errors(knees):
    """Fitted less true minimum widths, in pixels, from one model of femur and tibia."""
    part = Part(knees, {name: name for name in knees.labels.names})
    for truth, found in zip(knees.labels[TRAINING:], part.fits(), strict=True):
        fitted = replace(truth, shapes=[replace(shape, points=found[shape.name]) for shape in truth.shapes])
        true, measured = ({each.name: each.value for each in measure_annotation(knee)} for knee in (truth, fitted))
        yield {name: measured[name] - true[name] for name in ("medial_min", "lateral_min")}


def main(seed=0):
    knees = simulate_knees(2 * TRAINING, seed=seed, sides=("right",))
    truths = [{rim: knee.shape(rim).points for rim in RIMS} for knee in knees.labels]
    for truth in truths:
        truth["even"] = np.vstack([resampled(truth[rim], 64) for rim in RIMS])
    known, unseen, rows = truths[:TRAINING], truths[TRAINING:], {}
    for name, groups in MODELS.items():
        parts, random, row = [Part(knees, names) for names in groups], np.random.default_rng(0), {}
        rebuilt = joined([part.reconstructions(MODES // len(parts)) for part in parts])
        samples = joined([part.samples(MODES // len(parts), random) for part in parts])
        fits = joined([part.fits() for part in parts])
        for measure, distances in {
            "generalisation": list(map(distance, rebuilt, unseen)),
            "specificity": [to_nearest(sample, known) for sample in samples],
            "search error": list(map(distance, fits, unseen)),
        }.items():
            row[f"{measure}, whole"], row[f"{measure}, plateau"] = np.mean(distances, axis=0)
        row["random shapes that cross"] = np.mean(list(map(crosses, samples)))
        row["fits that cross"] = np.mean(list(map(crosses, fits)))
        rows[name] = row
    print(pd.DataFrame(rows).round(3))
    errors = pd.DataFrame(width_errors(knees))
    print(pd.DataFrame({"bias": errors.mean(), "mean absolute error": errors.abs().mean(skipna=False)}).round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
