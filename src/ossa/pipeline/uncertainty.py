"""error90: a method's own spread, turned into a distance by its errors on held-out examples.

With s_i the spread of point i in one fit, and u_i the mean of log(s_i + floor) over the held-out fits:

    d_i = log(s_i + floor) - u_i                    the point's excess of spread
    D = the mean of d_i over the points             the whole fit's
    error90_i = r_i exp(a (d_i - D) + b D)

The exponents a and b come from a ridge regression of the held-out log errors. The radius r_i is q m_i, where m_i is
the point's mean held-out error once that growth is divided out, and q is the `AIM` quantile of such errors over m_i.
"""

from dataclasses import dataclass

import numpy as np

from ossa.core.arrays import Bools, Floats
from ossa.core.layout import Layout
from ossa.core.stored import changed, stored

AIM = 0.91  # a quantile from tens of pictures is itself uncertain, and too small a radius is the worse mistake
LEAST_RADIUS = 0.05  # pixels
SPREAD_FLOOR = 0.1  # pixels
ERROR_FLOOR_SHARE, ERROR_FLOOR = 0.3, 1e-3  # of the median error, and in pixels: a lucky hit must not rule the logs
LEAST_EXPONENT, GREATEST_EXPONENT = 0.15, 1.2
WINSOR_QUANTILE = 0.97  # at which errors are capped for their means
PRIOR_EXAMPLES = 4  # the weight of all points' mean error in each point's own
POOLING_WIDTH = 0.04  # as a share of a contour's length


@stored(
    "error_model", changed(renamed={"spread": "usual_log_spread", "powers": "exponents"}, added={"spread_floor": 0.1})
)
@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Distances are in the mean shape's pixels."""

    error90: Floats  # (n_points,) r, which holds when the spread is as usual
    usual_log_spread: Floats  # (n_points,) u
    exponents: Floats  # a and b
    spread_floor: float = SPREAD_FLOOR

    def radii(self, spread: Floats) -> Floats:
        """(n_points,) error90 of a fit with this spread."""
        excess = np.log(spread + self.spread_floor) - self.usual_log_spread
        return self.error90 * np.exp(_regressors(excess) @ self.exponents)


def constant_error_model(error90: Floats) -> ErrorModel:
    """One that gives these radii whatever the spread."""
    return ErrorModel(error90, np.zeros(len(error90)), np.zeros(2))


def learn_error_model(layout: Layout, errors: Floats, spreads: Floats) -> ErrorModel:
    """From held-out errors and spreads, each (n_examples, n_points). An error is NaN where nothing was labelled."""
    known = np.isfinite(errors)
    log_spreads = np.log(spreads + SPREAD_FLOOR)
    usual = log_spreads.mean(0)
    regressors = _regressors(log_spreads - usual)
    exponents = _exponents(regressors, errors, known)
    errors_at_usual_spread = np.nan_to_num(errors / np.exp(regressors @ exponents))
    return ErrorModel(_usual_radii(layout, errors_at_usual_spread, known), usual, exponents)


def elongations(errors: Floats) -> Floats:
    """(n_points,) from 1 to the root of 2: each point's scatter along its worst direction, over that of a round one.

    The `errors` (n_examples, n_points, 2) are NaN where nothing was labelled.
    """
    known = np.nan_to_num(errors)
    variances = np.linalg.eigvalsh(np.einsum("epi,epj->pij", known, known)) + ERROR_FLOOR**2
    return np.sqrt(variances[:, -1] / variances.mean(1))


def _regressors(excess: Floats) -> Floats:
    """(..., n_points, 2): d - D and D."""
    whole = excess.mean(-1, keepdims=True)
    return np.stack(np.broadcast_arrays(excess - whole, whole), axis=-1)


def _exponents(regressors: Floats, errors: Floats, known: Bools) -> Floats:
    log_errors = np.log(errors + ERROR_FLOOR_SHARE * np.nanmedian(errors) + ERROR_FLOOR)
    point_means = np.nansum(log_errors, 0) / np.maximum(known.sum(0), 1)
    residuals = (log_errors - point_means)[known]
    gram = regressors[known].T @ regressors[known]
    slopes = np.linalg.solve(gram + np.eye(2), regressors[known].T @ residuals)
    return np.clip(slopes, LEAST_EXPONENT, GREATEST_EXPONENT)


def _usual_radii(layout: Layout, errors: Floats, known: Bools) -> Floats:
    """r = q m. Each point's mean m is pooled with its neighbours', and q comes from all points together."""
    capped = np.minimum(errors, np.quantile(errors[known], WINSOR_QUANTILE))
    pooling = _pooling(layout)
    sums, counts = capped @ pooling, known @ pooling  # what each example adds
    total = sums.sum(0) + PRIOR_EXAMPLES * capped[known].mean() + 1e-9
    count = counts.sum(0) + PRIOR_EXAMPLES
    ratios = errors * (count - counts) / (total - sums)  # each over the mean without its own example
    quantile = np.quantile(ratios[known], AIM)
    return np.maximum(quantile * total / count, LEAST_RADIUS)


def _pooling(layout: Layout) -> Floats:
    """(n_points, n_points) Gaussian weights along each contour. Each column sums to 1."""
    weights = np.eye(layout.size)
    for piece in layout.pieces:
        along = np.linspace(0, 1, len(piece.rows))
        weights[np.ix_(piece.rows, piece.rows)] = np.exp(-(((along[:, None] - along) / POOLING_WIDTH) ** 2))
    return weights / weights.sum(0)
