"""Intraclass correlation of each feature between several outlines of the same lesions."""

from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Floats

FEWEST_LESIONS = 3
GOOD_ICC = 0.75


@dataclass(frozen=True)
class Agreement:
    """Each feature's ICC with its 95% interval; NaN where a feature does not vary."""

    lesions: int
    outlines: int  # of each lesion, the first among them
    icc: Floats
    low: Floats
    high: Floats
    method: str = "ICC(2,1): two-way random effects, absolute agreement, single reader; 95% interval from F"


def agreement(*readings: Floats) -> Agreement:
    """Compute ICC(2,1) of Shrout and Fleiss (1979) from two or more readings, each of lesions × features."""
    from scipy.special import fdtri

    values = np.array(readings)
    k, n = values.shape[:2]
    # Differences from the first reading make the error exactly 0 where the readings agree.
    differences = values - values[0]
    differences -= differences.mean(axis=0)
    ms_lesions = k * values.mean(axis=0).var(axis=0, ddof=1)
    ms_readers = n * differences.mean(axis=1).var(axis=0, ddof=1)
    ms_error = differences.var(axis=1, ddof=1).sum(axis=0) / (k - 1)
    # What varies only by rounding has no ICC.
    varies = np.ptp(values, axis=(0, 1)) > 1e-12 * np.abs(values).max(axis=(0, 1)) + 1e-14
    with np.errstate(divide="ignore", invalid="ignore"):
        icc = np.where(
            varies,
            (ms_lesions - ms_error) / (ms_lesions + (k - 1) * ms_error + k * (ms_readers - ms_error) / n),
            np.nan,
        )
        # Satterthwaite's degrees of freedom for the mix of the readers' and the error's mean squares.
        a, b = k * icc * ms_readers, (n * (1 + (k - 1) * icc) - k * icc) * ms_error
        df = (k - 1) * (a + b) ** 2 / (a**2 + b**2 / (n - 1))
        f_low, f_high = fdtri(n - 1, df, 0.975), fdtri(df, n - 1, 0.975)
        rest = k * ms_readers + (k * n - k - n) * ms_error
        low = n * (ms_lesions - f_low * ms_error) / (f_low * rest + n * ms_lesions)
        high = n * (f_high * ms_lesions - ms_error) / (rest + n * f_high * ms_lesions)
    return Agreement(lesions=n, outlines=k, icc=icc, low=np.where(icc == 1, 1, low), high=np.where(icc == 1, 1, high))
