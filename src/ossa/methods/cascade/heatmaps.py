"""The heatmap stage: one small network scores, for each landmark, all the places where it may be."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ossa.core.arrays import Floats, Image, Ints
from ossa.core.imaging.heatmap_features import HeatmapFeatures
from ossa.core.imaging.reference_frame import ReferenceFrame, extent, frame_around
from ossa.core.network import Batch, Network, fine_tune, learn_network, softmax
from ossa.core.stored import Fields, stored
from ossa.methods.augmentation import random_blur, random_gamma
from ossa.methods.cascade import upgrades
from ossa.methods.cascade.beam_search import BeamSearch
from ossa.methods.cascade.prior import CascadePrior
from ossa.methods.cascade.samples import Sampler

# Lengths are in frame pixels.
EXTENTS = (128, 224)  # limits on the object's size
MARGINS = (20, 40)
LARGEST_ZOOM = 1.2
REACH_PER_ERROR = 2.5  # a landmark's reach, over the root mean square error of its starts
USUAL_REACH, LEAST_REACH = 12, 3  # the zoom aims at the first
OUT_OF_REACH = 100  # taken from the score of a place that is too far from the start
PEAK_VARIANCE = 2  # of a peak about its landmark
CLEARANCE, CLEARANCE_SHARE = 5, 0.8  # between two landmarks, or that share of the least in the examples
SAMPLES, MOST_PLACES = 650, 150_000  # very many landmarks would otherwise take too much memory
HIDDEN, STEPS, LEARNING_RATE, WEIGHT_DECAY = (96, 64), 1100, 0.005, 0.1
PLACES_PER_STEP = 800
NEAR, FAR = 4, 10  # places drawn for each landmark of a sample
NEAR_SD, FAR_SD_PER_REACH = 2.0, 1.5
FEW_LANDMARKS = 10  # fewer have their places drawn several times, as they still need many to be told from
TARGET_SD = 1.2
TUNING_SHARE, TUNING_RATE, TUNING_DECAY = 0.25, 0.002, 10.0  # the share is of the samples and steps


def _without_clearances(fields: Fields) -> Fields:
    return fields | {"clearances": np.zeros((len(fields["rows"]),) * 2)}


@stored("cascade.heatmaps", upgrades.HEATMAPS, _without_clearances)
@dataclass(frozen=True, eq=False)
class HeatmapStage:
    frame: ReferenceFrame
    rows: Ints
    reach: Floats  # (len(rows),) a generous standard deviation of the start's error, in frame pixels
    features: HeatmapFeatures
    network: Network
    covariance: Floats  # of the landmarks, in the frame
    clearances: Floats  # (len(rows), len(rows)) how near each two may come, in the frame
    search: BeamSearch
    stride: int = 2  # frame pixels between the places that are scored
    furthest: float = 3.0  # reaches from its start within which a landmark is sought
    score_weight: float = 1.2
    distance_weight: float = 0.1  # of a place's squared distance from the start, in reaches

    def step(self, image: Image, points: Floats, pins: Floats) -> tuple[Floats, Floats]:
        """The landmarks, and the expected error of each."""
        pose = self.frame.pose(points)
        here = np.clip(pose.inverse(points[self.rows]).astype(np.float32), 0, self.frame.size)
        width, height = self.frame.size
        places = np.mgrid[0.5 : width : self.stride, 0.5 : height : self.stride].reshape(2, -1).T.astype(np.float32)
        squares = ((places[:, 0] - here[:, :1]) ** 2 + (places[:, 1] - here[:, 1:]) ** 2) / self.reach[:, None] ** 2
        wanted = (squares < self.furthest**2).any(0)
        places, squares = places[wanted], squares[:, wanted]
        scores = self.score_weight * self.network(self.features(self.frame.view(image, pose), places)).T
        scores -= np.where(squares < self.furthest**2, self.distance_weight * squares, OUT_OF_REACH)
        mean, pinned = self.frame.mean[self.rows], pose.inverse(pins[self.rows])
        found, spread = self.search.likeliest_places(places, scores, mean, self.covariance, self.clearances, pinned)
        return pose(found), spread * pose.scale


def learn_heatmap_stage(sampler: Sampler, prior: CascadePrior, rows: Ints, rng: np.random.Generator) -> HeatmapStage:
    reach = REACH_PER_ERROR * np.sqrt((sampler.residuals[:, rows] ** 2).mean((0, 2)))
    zoom = float(np.clip(USUAL_REACH / reach.mean(), *np.array(EXTENTS) / extent(sampler.mean)))
    zoom = min(zoom, LARGEST_ZOOM)
    reach = np.maximum(reach * zoom, LEAST_REACH)
    frame = frame_around(sampler.mean, zoom, float(np.clip(2 * reach.max(), *MARGINS)))
    describe = HeatmapFeatures()
    features, biases, targets = _training_places(sampler, frame, rows, reach, describe, rng)
    draw, sizes = _batches(features, biases, targets, rng), (features.shape[-1], *HIDDEN, len(rows))
    network = learn_network(sizes, draw, sampler.amount(STEPS), rng, rate=LEARNING_RATE, decay=WEIGHT_DECAY)
    covariance = prior.among(rows, zoom) + PEAK_VARIANCE * np.eye(2 * len(rows))
    clearances = _clearances(sampler, frame, rows)
    return HeatmapStage(frame, rows, reach, describe, network, covariance, clearances, BeamSearch())


def tune_heatmap_stage(stage: HeatmapStage, sampler: Sampler, rng: np.random.Generator) -> HeatmapStage:
    """The stage once it has also learned the sampler's examples."""
    sampler = replace(sampler, effort=TUNING_SHARE * sampler.effort)
    draw = _batches(*_training_places(sampler, stage.frame, stage.rows, stage.reach, stage.features, rng), rng)
    network = fine_tune(stage.network, draw, sampler.amount(STEPS), rate=TUNING_RATE, decay=TUNING_DECAY)
    clearances = np.minimum(stage.clearances, _clearances(sampler, stage.frame, stage.rows))
    return replace(stage, network=network, clearances=clearances)


def _clearances(sampler: Sampler, frame: ReferenceFrame, rows: Ints) -> Floats:
    """A Gaussian prior cannot say that two paws pass close by each other and yet are never one."""
    shapes = np.array([frame.pose(truth).inverse(truth[rows]) for truth in sampler.truths])
    least = np.linalg.norm(shapes[:, :, None] - shapes[:, None], axis=3).min(0)
    return np.minimum(CLEARANCE_SHARE * least, CLEARANCE)


def _batches(features: Floats, biases: Floats, targets: Floats, rng: np.random.Generator) -> Callable[[], Batch]:
    def draw() -> Batch:
        chosen = rng.integers(len(features), size=max(PLACES_PER_STEP // features.shape[1], 2))
        target = targets[chosen]

        def cross_entropy_gradient(outputs: Floats) -> Floats:
            probabilities = softmax(outputs.reshape(target.shape) - biases[chosen], 1)
            return (probabilities * target.sum(1, keepdims=True) - target).reshape(outputs.shape)

        return features[chosen].reshape(-1, features.shape[-1]), cross_entropy_gradient

    return draw


def _training_places(
    sampler: Sampler,
    frame: ReferenceFrame,
    rows: Ints,
    reach: Floats,
    describe: HeatmapFeatures,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """The features, log density and target heatmaps of random places, each (n_samples, n_places, ...).

    Places are drawn thickly near the landmarks, so the softmax must be corrected by their density.
    """
    far_sd = FAR_SD_PER_REACH * reach
    sds = np.c_[np.full((len(rows), NEAR), NEAR_SD), np.repeat(far_sd[:, None], FAR, axis=1)]
    sds = np.tile(sds, max(FEW_LANDMARKS // len(rows), 1))
    features, biases, targets = [], [], []
    for each in sampler.samples(frame, min(SAMPLES, MOST_PLACES // sds.size), 1, rng):
        truth = each.truth[rows]
        places = (truth[:, None] + rng.normal(size=(*sds.shape, 2)) * sds[..., None]).reshape(-1, 2)
        squares = ((places[:, None] - truth) ** 2).sum(-1)
        density = sum(count * np.exp(-squares / 2 / sd**2) / sd**2 for count, sd in ((NEAR, NEAR_SD), (FAR, far_sd)))
        features.append(describe(random_blur(random_gamma(each.image, rng), rng), places))
        biases.append(np.log(np.sum(density, axis=1, keepdims=True)).astype(np.float32))
        targets.append(softmax(-squares / 2 / TARGET_SD**2 - biases[-1], 0) * sampler.labelled[each.example, rows])
    return np.array(features), np.array(biases), np.array(targets, np.float32)
