"""One trajectory from two witnesses: fits, which are noisy but do not drift, and flow, which is smooth but drifts."""

import numpy as np

from ossa.arrays import Floats


def fused(fits: Floats, variances: Floats, motion: Floats, drift: Floats) -> Floats:
    """The most probable positions (n_frames, n_points, 2), by a Kalman filter and smoother.

    `fits` have `variances` (n_frames, n_points): 0 for a label, which comes back exactly, and infinite where there is
    no fit. The first frame must have one. `motion` is each point's move from the frame before, with variance `drift`.
    Real movement is in `motion`, so it is not blurred.
    """
    points, doubt = fits.copy(), variances.copy()
    for t in range(1, len(points)):
        expected, spread = points[t - 1] + motion[t], doubt[t - 1] + drift[t]
        gain = spread / (spread + variances[t])
        points[t], doubt[t] = expected + gain[:, None] * (fits[t] - expected), (1 - gain) * spread
    gains = doubt[:-1] / (doubt[:-1] + drift[1:])
    for t in range(len(points) - 2, -1, -1):
        points[t] += gains[t, :, None] * (points[t + 1] - motion[t + 1] - points[t])
    return np.where(variances[..., None] == 0, fits, points)
