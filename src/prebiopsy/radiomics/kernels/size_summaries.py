"""The formulas that matrices of runs, zones and dependences share. Each counts by grey level and by size."""

from enum import IntEnum

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.imaging.compiling import kernel
from prebiopsy.radiomics.kernels.discretise import Integers
from prebiopsy.radiomics.kernels.entropy import entropy_term


class SizeSummary(IntEnum):
    """The position of each value that `size_summaries` returns."""

    SMALL = 0
    LARGE = 1
    LOW = 2
    HIGH = 3
    SMALL_LOW = 4
    SMALL_HIGH = 5
    LARGE_LOW = 6
    LARGE_HIGH = 7
    LEVEL_NONUNIFORMITY = 8
    LEVEL_ENERGY = 9
    SIZE_NONUNIFORMITY = 10
    SIZE_ENERGY = 11
    LEVEL_VARIANCE = 12
    SIZE_VARIANCE = 13
    ENTROPY = 14
    PERCENTAGE = 15


def size_summaries(matrices: Floats, grey: Integers, sizes: Integers | None = None) -> Floats:
    """Compute each `SizeSummary`, averaged over matrices[direction, level, size]. Sizes count from 1 unless given."""
    if sizes is None:
        sizes = np.arange(1, matrices.shape[2] + 1)
    result = np.zeros(len(SizeSummary))
    _summarise(matrices, grey, sizes, result)
    return result


@kernel
def _summarise(matrices: Floats, grey: Integers, sizes: Integers, out: Floats) -> None:
    for direction in range(len(matrices)):
        matrix = matrices[direction]
        by_level, by_size = np.zeros(len(grey)), np.zeros(len(sizes))
        n = 0.0
        for i in range(len(grey)):
            for j in range(len(sizes)):
                by_size[j] += matrix[i, j]
        for j in range(len(sizes)):
            n += by_size[j]
        for i in range(len(grey)):
            share = small = large = entropy = 0.0
            for j in range(len(sizes)):
                if matrix[i, j] > 0:
                    p, size_squared = matrix[i, j] / n, float(sizes[j]) * sizes[j]
                    share += p
                    small += p / size_squared
                    large += p * size_squared
                    entropy += entropy_term(p)
            by_level[i] = share
            level_squared = grey[i] * grey[i]
            out[SizeSummary.SMALL.value] += small
            out[SizeSummary.LARGE.value] += large
            out[SizeSummary.LOW.value] += share / level_squared
            out[SizeSummary.HIGH.value] += share * level_squared
            out[SizeSummary.SMALL_LOW.value] += small / level_squared
            out[SizeSummary.SMALL_HIGH.value] += small * level_squared
            out[SizeSummary.LARGE_LOW.value] += large / level_squared
            out[SizeSummary.LARGE_HIGH.value] += large * level_squared
            out[SizeSummary.ENTROPY.value] += entropy
        for j in range(len(sizes)):
            by_size[j] /= n
        _, level_variance, level_energy = _moments(by_level, grey)
        mean_size, size_variance, size_energy = _moments(by_size, sizes)
        out[SizeSummary.LEVEL_VARIANCE.value] += level_variance
        out[SizeSummary.LEVEL_ENERGY.value] += level_energy
        out[SizeSummary.LEVEL_NONUNIFORMITY.value] += level_energy * n
        out[SizeSummary.SIZE_VARIANCE.value] += size_variance
        out[SizeSummary.SIZE_ENERGY.value] += size_energy
        out[SizeSummary.SIZE_NONUNIFORMITY.value] += size_energy * n
        out[SizeSummary.PERCENTAGE.value] += 1 / mean_size
    for summary in range(len(out)):
        out[summary] /= len(matrices)


@kernel
def _moments(shares: Floats, values: Integers) -> tuple[float, float, float]:
    """Return the mean, the variance and the sum of squared shares."""
    mean = variance = energy = 0.0
    for k in range(len(values)):
        mean += shares[k] * values[k]
        energy += shares[k] * shares[k]
    for k in range(len(values)):
        variance += shares[k] * (values[k] - mean) * (values[k] - mean)
    return mean, variance, energy
