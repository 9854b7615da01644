"""Choosing one place for every landmark at once, from their heatmaps and the covariance of the shape."""

from dataclasses import dataclass

import numpy as np

from ossa.core.arrays import Floats
from ossa.core.network import softmax
from ossa.core.stored import changed, stored

RULED_OUT = -1e6  # a log likelihood


@stored("cascade.beam_search", changed(added={"rival_weight": 1e6}), changed(added={"crowding_cost": 0.0}))
@dataclass(frozen=True)
class BeamSearch:
    """Lengths are in frame pixels."""

    peaks: int = 8  # tried for each landmark
    peak_radius: float = 4.0
    width: int = 100  # combinations kept
    freedom: int = 10  # of the prior's Student tails, as a limb may stray further than a Gaussian allows
    median_steps: int = 5
    median_softness: float = 2.0  # within this distance the median acts as a mean
    rival_weight: float = 0.25  # of log likelihoods, which are too sure of themselves when combinations are compared
    crowding_cost: float = 4.0  # in log likelihood, of two landmarks that are nearer than their clearance

    def likeliest_places(
        self, places: Floats, scores: Floats, mean: Floats, covariance: Floats, clearances: Floats, pins: Floats
    ) -> tuple[Floats, Floats]:
        """Each landmark's place, and its expected error.

        `scores` (n_landmarks, n_places) are log likelihoods. `pins` (n_landmarks, 2) is NaN for the free landmarks.
        `clearances` (n_landmarks, n_landmarks) are the distances within which two would be on one thing.
        """
        peaks, heights = self._peaks(places, scores)
        pinned = np.isfinite(pins[:, 0])
        peaks[pinned] = pins[pinned, None]
        heights[pinned] = [0] + [RULED_OUT] * (self.peaks - 1)
        beam, totals = self.best_combinations(peaks, heights, mean, covariance, clearances)
        found, deformation = beam[0], beam[0] - mean
        # Two landmarks that are tied together may both belong elsewhere, which neither shows while the other is held.
        elsewhere = softmax(self.rival_weight * totals) @ np.linalg.norm(beam - found, axis=2)

        # Weigh each heatmap by where the other landmarks' choices put that landmark.
        precision, each = np.linalg.inv(covariance), np.arange(len(mean))
        own = precision.reshape(len(mean), 2, -1, 2)[each, :, each]
        expected = found - np.linalg.solve(own, (precision @ deformation.ravel()).reshape(-1, 2, 1))[..., 0]
        x, y = _offsets(places, expected)
        own = own.astype(places.dtype)
        squared_mahalanobis = own[:, 0, :1] * x**2 + 2 * own[:, 0, 1:] * x * y + own[:, 1, 1:] * y**2
        to_others = _distances(places, found)
        near = np.flatnonzero((to_others < clearances.max()).any(0))
        scores = scores.astype(places.dtype)
        scores[:, near] -= self.crowding_cost * (to_others[:, near] < clearances[..., None]).sum(1)
        probabilities = softmax(scores - self._penalty(squared_mahalanobis))

        # Weiszfeld's steps to the median, which a second peak does not drag as it would the mean.
        for _ in range(self.median_steps):
            distances = _distances(places, found)
            weights = probabilities / np.sqrt(distances**2 + self.median_softness**2)
            found = weights @ places / weights.sum(1, keepdims=True)
        return np.where(pinned[:, None], pins, found), np.maximum((probabilities * distances).sum(1), elsewhere)

    def best_combinations(
        self, candidates: Floats, heights: Floats, mean: Floats, covariance: Floats, clearances: Floats
    ) -> tuple[Floats, Floats]:
        """Choices (width, n, 2) among candidates (n, k, 2) and their log likelihoods, best first."""
        order = np.argsort(heights[:, 1] - heights[:, 0])  # the surest landmarks first
        coordinates = np.arange(len(covariance)).reshape(-1, 2)[order].ravel()
        whitening = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(coordinates, coordinates)]))
        beam, totals = np.zeros((1, 0, 2)), np.zeros(1)
        for count, landmark in enumerate(order, 1):
            earlier, own = np.repeat(beam, heights.shape[1], axis=0), np.tile(candidates[landmark], (len(beam), 1))
            beam = np.concatenate([earlier, own[:, None]], axis=1)
            deformations = (beam - mean[order[:count]]).reshape(len(beam), -1)
            given_the_others = deformations @ whitening[2 * count - 2 : 2 * count, : 2 * count].T
            to_others = np.linalg.norm(earlier - own[:, None], axis=2)
            totals = (totals[:, None] + heights[landmark]).ravel() - self._penalty((given_the_others**2).sum(1))
            totals -= self.crowding_cost * (to_others < clearances[landmark, order[: count - 1]]).sum(1)
            kept = np.argsort(-totals)[: self.width]
            beam, totals = beam[kept], totals[kept]
        return beam[:, np.argsort(order)], totals

    def _peaks(self, places: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The places and heights of each heatmap's peaks, by non-maximum suppression."""
        left, peaks, heights = scores.copy(), [], []
        for _ in range(self.peaks):
            peaks.append(places[left.argmax(1)])
            heights.append(left.max(1))
            left[_distances(places, peaks[-1]) < self.peak_radius] = RULED_OUT
        return np.stack(peaks, axis=1), np.stack(heights, axis=1)

    def _penalty(self, squared_mahalanobis: Floats) -> Floats:
        """Minus the log density of Student's t in two dimensions."""
        return (self.freedom + 2) / 2 * np.log1p(squared_mahalanobis / self.freedom)


def _offsets(places: Floats, points: Floats) -> tuple[Floats, Floats]:
    """x and y (n_points, n_places) from each point to each place."""
    (x, y), points = places.T.copy(), points.astype(places.dtype)
    return x - points[:, :1], y - points[:, 1:]


def _distances(places: Floats, points: Floats) -> Floats:
    x, y = _offsets(places, points)
    return np.sqrt(x * x + y * y)  # many times as fast as hypot
