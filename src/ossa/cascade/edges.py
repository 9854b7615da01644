"""Edge stages: one small network, shared along every contour, says where on each normal the outline lies."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ossa.arrays import Floats, Image, Ints
from ossa.cascade.network import Batch, Network, learn_network, softmax
from ossa.cascade.practice import Practice, regraded
from ossa.cascade.prior import Prior
from ossa.cascade.profiles import WINDOW, Sites, sites_on, strips, windows
from ossa.imaging.frame import Frame, frame_around
from ossa.layout import Piece

REACHES = (10, 6)  # frame pixels searched to each side, in each pass
MARGIN = 24
SITES_SEEN, STEPS, HIDDEN = 36_000, 1000, (48, 32)
SITES_PER_STEP = 64
LABEL_SPREAD = 0.7
GIVE = 0.65  # how far neighbouring offsets usually differ, at a spacing of one pixel
TRUST = 0.8  # neighbouring sites see the same pixels, so their scores are not independent evidence
SLIDE_EVERY, SLIDE_VARIANCE = 4, 9.0  # how loosely points are held in their place along the contour


@dataclass(frozen=True, eq=False)
class EdgeStage:
    frame: Frame
    sites: Sites
    network: Network
    prior: Prior

    @property
    def rows(self) -> Ints:
        return self.sites.rows

    def step(self, image: Image, points: Floats, pins: Floats) -> tuple[Floats, Floats, float]:
        """The contours' points, the distance by which each can be expected to miss, and a cost."""
        pose = self.frame.pose(points)
        view, here, pinned = self.frame.view(image, pose), pose.inverse(points), pose.inverse(pins[self.rows])
        for reach in REACHES:
            across, start = self.sites.normals(here), np.where(np.isnan(pinned), here[self.rows], pinned)
            offsets, odds = np.arange(-reach, reach + 1.0), self._odds(view, start, across, reach)
            likelihood = odds * np.exp(-((offsets / reach) ** 2)) + 1e-9
            likelihood[np.isfinite(pinned[:, 0])] = (offsets == 0) + 1e-12
            belief = self._along_contours(likelihood, here)
            moves = belief @ offsets
            variances = np.maximum(belief @ offsets**2 - moves**2, 0)
            here[self.rows] = self._smoothed(start + moves[:, None] * across, across, variances, pinned)
        overruled = ((here[self.rows] - start) * across).sum(1) - moves
        alone = (odds * np.abs(offsets - moves[:, None])).sum(1)
        spread = np.sqrt(variances + overruled**2 + 0.25 * alone**2) * pose.scale
        return pose(here[self.rows]), spread, -float(np.log((belief * odds).sum(1)).mean())

    def _odds(self, view: Image, points: Floats, across: Floats, reach: int) -> Floats:
        outputs = self.network(windows(strips(view, points, across, reach), self.sites.codes))
        return softmax(TRUST * _scores(outputs, self.sites.codes))

    def _along_contours(self, likelihood: Floats, points: Floats) -> Floats:
        """Each site's belief, once its neighbours' evidence is counted too."""
        ends = np.cumsum([len(at) for at in self.sites.positions])[:-1]
        spacings = np.split(np.linalg.norm(self.sites.tangents(points), axis=1), ends)
        jumps = np.abs(np.subtract(*np.indices(2 * likelihood.shape[1:])))
        return np.vstack(
            [
                marginals(own, np.exp(-jumps / (GIVE * np.sqrt(spacing.mean()) + 0.1)))
                for own, spacing in zip(np.split(likelihood, ends), spacings, strict=True)
            ]
        )

    def _smoothed(self, seen: Floats, across: Floats, variances: Floats, pins: Floats) -> Floats:
        """The likeliest shape, given where the sites were seen along their normals."""
        pinned = np.isfinite(pins[:, 0])
        held = np.flatnonzero(pinned | (np.arange(len(seen)) % SLIDE_EVERY == 0))
        sites, directions = np.r_[np.arange(len(seen)), held], np.vstack([across, across[held, ::-1] * [-1, 1]])
        noise = np.r_[0.25 * variances + 0.0125, np.full(len(held), SLIDE_VARIANCE)]
        noise[pinned[sites]] = 1e-3
        mean, rows = self.frame.mean[self.rows], self.rows[sites]
        with_all = (directions[:, None] @ self.prior.covariance[rows].reshape(len(rows), 2, -1))[:, 0]
        among = with_all[:, 2 * rows] * directions[:, 0] + with_all[:, 2 * rows + 1] * directions[:, 1]
        surprise = ((seen - mean)[sites] * directions).sum(1)
        weights = np.linalg.solve(among + np.diag(noise / self.frame.zoom**2), surprise)
        return mean + (weights @ with_all).reshape(-1, 2)[self.rows]


def learn_edge_stage(
    practice: Practice, prior: Prior, contours: tuple[Piece, ...], zoom: float, rng: np.random.Generator
) -> EdgeStage:
    frame, sites, reach = frame_around(practice.mean, zoom, MARGIN), sites_on(contours), REACHES[0]
    seen, offsets, numbers = [], [], []
    for trial in practice.trials(frame, min(SITES_SEEN // len(sites.rows), 400), 1, rng):
        across = sites.normals((trial.answer + trial.starts[0]) / 2)
        offset, slide = rng.uniform(-1, 1, (2, len(across), 1)) * [[[0.6 * reach]], [[0.5]]]
        centres = trial.answer[sites.rows] + slide * sites.tangents(trial.answer) - offset * across
        known = np.flatnonzero(practice.labelled[trial.example, sites.rows])
        seen.append(strips(regraded(trial.image, rng), centres, across, reach)[known])
        offsets.append(offset[known])
        numbers.append(known)
    features, codes = np.concatenate(seen), sites.codes[np.concatenate(numbers)]
    targets = softmax(-((np.arange(-reach, reach + 1) - np.concatenate(offsets)) ** 2) / 2 / LABEL_SPREAD**2).astype(
        "f"
    )

    def draw() -> Batch:
        chosen = rng.integers(len(features), size=SITES_PER_STEP)

        def slope(outputs: Floats) -> Floats:
            errors = softmax(_scores(outputs, codes[chosen])) - targets[chosen]
            return (errors[..., None] * codes[chosen, None]).reshape(outputs.shape)

        return windows(features[chosen], codes[chosen]), slope

    sizes = (WINDOW + codes.shape[1], *HIDDEN, codes.shape[1])
    return EdgeStage(frame, sites, learn_network(sizes, draw, practice.amount(STEPS), rng, rate=0.01, decay=0.3), prior)


def _scores(outputs: Floats, codes: Floats) -> Floats:
    """The network has an output for each knot, and a site blends those of its own."""
    return (outputs.reshape(len(codes), -1, codes.shape[1]) @ codes[..., None])[..., 0]


@njit(cache=True, nogil=True, fastmath=True)
def marginals(likelihood: Floats, transitions: Floats) -> Floats:
    """The forward-backward algorithm on a chain of (n_sites, n_states), with symmetric transitions."""
    count, states = likelihood.shape
    belief, message, carried = likelihood.copy(), np.empty(states), np.empty(states)
    for first, step in ((0, 1), (count - 1, -1)):
        message[:] = 1
        for site in range(first, first + step * count, step):
            total = 0.0
            for state in range(states):
                belief[site, state] *= message[state]
                carried[state] = message[state] * likelihood[site, state]
                total += carried[state]
            for state in range(states):
                arriving = 0.0
                for source in range(states):
                    arriving += transitions[state, source] * carried[source]
                message[state] = arriving / total
    for site in range(count):
        total = belief[site].sum()
        for state in range(states):
            belief[site, state] /= total
    return belief
