"""One trajectory from two sources: fits, which jitter but do not drift, and flow, which is smooth but drifts."""

from functools import lru_cache

import numpy as np
import scipy

from ossa.core.arrays import Bools, Floats

LEAST_FITS = 8  # from which the jitter can be told from the drift
LEAST_JITTER, LEAST_DRIFT = 1e-6, 0.15  # shares of their disagreement always put down to the fits, and to the flow
DRIFT_AT_CUT = 1e9  # so large that nothing carries across
STIFFNESSES = 10 ** np.arange(-2, 9, 0.5)  # of the smoothing splines that are compared
LEAST_STIFFNESS = 100  # which halves a wave of 13 frames. A path that needs less may really be that quick
PENALISED = 3  # the order of the differences
MOST_FLICKER, ABRUPT_SPAN = 0.5, 17  # as a share of error90; and the frames about a greater move that are kept
FEWEST_TO_STEADY = 32  # frames


def fuse(fits: Floats, variances: Floats, motion: Floats, cuts: Bools) -> Floats:
    """The most probable positions (n_frames, n_points, 2).

    `variances` (n_frames, n_points) are the fits' relative ones, infinite at frames with no fit; the first frame has
    one. `motion` is each point's move from the frame before, except at `cuts` (n_frames,), where it means nothing.
    Real movement is in `motion`, so it is not blurred.
    """
    fitted = np.flatnonzero(np.isfinite(variances[:, 0]))
    residuals = np.diff((fits - motion.cumsum(0))[fitted], axis=0)
    residuals[cuts[fitted[1:]]] = 0
    jitter = _jitter_shares(residuals)
    drift_per_frame = (1 - 2 * jitter) * len(fitted) / len(fits)  # a residual holds the jitter of two fits
    return kalman_smooth(fits, variances * jitter, motion, np.where(cuts[:, None], DRIFT_AT_CUT, drift_per_frame))


def kalman_smooth(fits: Floats, variances: Floats, motion: Floats, drift: Floats) -> Floats:
    """The Rauch-Tung-Striebel smoother, for points that move by `motion`, give or take the variance `drift`."""
    means, filtered_variances = fits.copy(), variances.copy()
    for t in range(1, len(means)):
        predicted = means[t - 1] + motion[t]
        predicted_variance = filtered_variances[t - 1] + drift[t]
        gain = predicted_variance / (predicted_variance + variances[t])
        means[t] = predicted + gain[:, None] * (fits[t] - predicted)
        filtered_variances[t] = (1 - gain) * predicted_variance
    gains = filtered_variances[:-1] / (filtered_variances[:-1] + drift[1:])
    for t in range(len(means) - 2, -1, -1):
        means[t] += gains[t, :, None] * (means[t + 1] - motion[t + 1] - means[t])
    return means


def steadied(path: Floats, error90: Floats) -> Floats:
    """A path (n_frames, n_points, 2) without the flow's flicker, for each point that moves slowly enough to tell.

    It is Whittaker's smoother, at each point's stiffness of greatest restricted likelihood. What it would move by a
    good part of `error90` (n_frames, n_points) may be a real impact or tremor, and stays with its neighbours as it is.
    """
    if len(path) < FEWEST_TO_STEADY:
        return path
    roughness, waves = _waves(len(path))
    amplitudes = np.tensordot(waves.T, path, 1)
    kept = 1 / (1 + STIFFNESSES[:, None] * roughness)
    removed = (1 - kept)[:, PENALISED:]
    deviance = np.log(removed @ (amplitudes[PENALISED:] ** 2).sum(2) + 1e-12) - np.log(removed).mean(1, keepdims=True)
    best = deviance.argmin(0)
    smooth = np.tensordot(waves, kept[best].T[..., None] * amplitudes, 1)
    abrupt = np.linalg.norm(smooth - path, axis=2) > MOST_FLICKER * error90
    real = scipy.ndimage.maximum_filter1d(abrupt, ABRUPT_SPAN, axis=0) | (STIFFNESSES[best] < LEAST_STIFFNESS)
    return np.where(real[..., None], path, smooth)


@lru_cache(4)
def _waves(count: int) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of the penalty on a path of `count` frames, smoothest first."""
    _, singular, waves = np.linalg.svd(np.diff(np.eye(count), PENALISED, axis=0))
    return np.r_[np.zeros(PENALISED), singular[::-1] ** 2], waves[::-1].T


def _jitter_shares(residuals: Floats) -> Floats:
    """(n_points,): one fit's jitter as a share of the variance of the residuals from fit to fit.

    Jitter is taken back at the next fit and drift is not, so it is their negated autocorrelation at lag one.
    """
    if len(residuals) + 1 < LEAST_FITS:
        return np.full(residuals.shape[1], LEAST_JITTER)
    total = (residuals**2).sum((0, 2))
    taken_back = -(residuals[1:] * residuals[:-1]).sum((0, 2))
    own = taken_back / (total + 1e-12)
    pooled = taken_back.sum() / (total.sum() + 1e-12)
    return np.clip((own + pooled) / 2, LEAST_JITTER, (1 - LEAST_DRIFT) / 2)
