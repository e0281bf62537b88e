"""Statistics of a region's intensities, wherever in it they lie."""

import math

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.imaging.compiling import kernel
from prebiopsy.radiomics.catalogue import FirstOrder
from prebiopsy.radiomics.discretise import Integers
from prebiopsy.radiomics.grids import Voxels
from prebiopsy.radiomics.settings import FilterSettings

EPSILON = float(np.finfo(float).eps)


def first_order(values: Voxels, counts: Integers, voxel_mm3: float, settings: FilterSettings) -> Floats:
    """The values of `FirstOrder`. `counts` is the histogram of grey levels."""
    ordered = values.astype(float)
    ordered.sort()
    result = np.zeros(len(FirstOrder))
    _statistics(ordered, counts, float(settings.voxel_array_shift), voxel_mm3, 3.0 * settings.excess_kurtosis, result)
    return result


@kernel
def entropy_term(share: float) -> float:
    return -share * math.log2(share + EPSILON)


@kernel
def _percentile(ordered: Floats, fraction: float) -> float:
    position = (len(ordered) - 1) * fraction
    below, above = ordered[int(position)], ordered[int(position) + 1]
    t = position - int(position)
    return float(below + (above - below) * t if t < 0.5 else above - (above - below) * (1 - t))


@kernel
def _statistics(
    ordered: Floats, counts: Integers, shift: float, voxel_mm3: float, normal_kurtosis: float, out: Floats
) -> None:
    n = len(ordered)
    p10, median, p90 = _percentile(ordered, 0.1), _percentile(ordered, 0.5), _percentile(ordered, 0.9)
    # Sums are taken about the median, so that a flat region's moments are exactly 0.
    total = energy = central_total = central_count = 0.0
    for x in ordered:
        total += x - median
        energy += (x + shift) * (x + shift)
        if p10 <= x <= p90:
            central_total += x - median
            central_count += 1
    if central_count == 0:  # two voxels have none between their percentiles
        central_count = 1.0
    mean, central_mean = median + total / n, median + central_total / central_count
    m1 = m2 = m3 = m4 = central_m1 = 0.0
    for x in ordered:
        d = x - mean
        m1 += abs(d)
        m2 += d * d
        m3 += d * d * d
        m4 += d * d * d * d
        if p10 <= x <= p90:
            central_m1 += abs(x - central_mean)
    variance = m2 / n
    for count in counts:
        out[FirstOrder.Entropy] += entropy_term(count / n)
        out[FirstOrder.Uniformity] += (count / n) * (count / n)
    out[FirstOrder.Percentile10] = p10
    out[FirstOrder.Median] = median
    out[FirstOrder.Percentile90] = p90
    out[FirstOrder.InterquartileRange] = _percentile(ordered, 0.75) - _percentile(ordered, 0.25)
    out[FirstOrder.Minimum] = ordered[0]
    out[FirstOrder.Maximum] = ordered[n - 1]
    out[FirstOrder.Range] = ordered[n - 1] - ordered[0]
    out[FirstOrder.Energy] = energy
    out[FirstOrder.TotalEnergy] = energy * voxel_mm3
    out[FirstOrder.RootMeanSquared] = math.sqrt(energy / n)
    out[FirstOrder.Mean] = mean
    out[FirstOrder.MeanAbsoluteDeviation] = m1 / n
    out[FirstOrder.Variance] = variance
    out[FirstOrder.StandardDeviation] = math.sqrt(variance)
    out[FirstOrder.RobustMeanAbsoluteDeviation] = central_m1 / central_count
    if variance > 0:
        out[FirstOrder.Skewness] = m3 / n / (variance * math.sqrt(variance))
        out[FirstOrder.Kurtosis] = m4 / n / (variance * variance) - normal_kurtosis
