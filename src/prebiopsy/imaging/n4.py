"""N4 on arrays: Tustison et al. (2010), doi:10.1109/TMI.2010.2046908.

ITK fits its B-spline to scattered points. On a regular grid the same fit separates by axis, so that an
iteration is three passes over the voxels in the mask and a few small matrix products.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Floats
from prebiopsy.imaging.compiling import kernel

BINS = 200
PADDED_BINS = 512
BLUR_FWHM = 0.15
WIENER_NOISE = 0.01

Indices = NDArray[np.intp]


def fit_lattices(
    voxels: Floats, inside: NDArray[np.bool_], iterations: Sequence[int], tolerance: float
) -> list[Floats]:
    """Fit the control points of the log bias field at each level, from the positive voxels `inside`."""
    corrected = np.log(voxels[inside])
    rows, x = np.divmod(np.flatnonzero(inside), inside.shape[2])
    extremes = corrected.min(), corrected.max()
    lattices: list[Floats] = []
    for level, most in enumerate(iterations):
        spans = 2**level
        bases = [_basis(length, spans) for length in inside.shape]
        fits = [basis**3 / (basis**2).sum(axis=1, keepdims=True) for basis in bases]
        weight = _contract(inside.astype(float), [basis.T**2 for basis in bases])
        per_weight = np.divide(1, weight, out=np.zeros_like(weight), where=weight > 0)
        # Voxels of one row and span share four control points, so each such run is summed in one go.
        span_of_x, basis_x = _spline(inside.shape[2], spans)
        fit_x = basis_x**3 / (basis_x**2).sum(axis=1, keepdims=True)
        run_count = inside.shape[0] * inside.shape[1] * spans
        runs = np.searchsorted(rows * spans + span_of_x[x], np.arange(run_count + 1))
        lattice = np.zeros(weight.shape)
        for _ in range(most):
            low, bin_width = extremes[0], (extremes[1] - extremes[0]) / (BINS - 1)
            if bin_width < 1e-9:  # a flat image has no bias
                break
            sharpened = _sharpened(_histogram(corrected, low, bin_width), low, bin_width)
            by_row = _residual_by_row(corrected, low, bin_width, sharpened, x, runs, fit_x, spans)
            step = _contract(by_row.reshape(*inside.shape[:2], -1), [fits[0].T, fits[1].T]) * per_weight
            lattice += step
            step_by_row = _contract(step, bases[:2]).reshape(-1, spans + 3)
            variation, extremes = _subtract_step(corrected, step_by_row, x, runs, basis_x, spans)
            if variation <= tolerance:
                break
        lattices.append(lattice)
    return lattices


def evaluate(lattices: Sequence[Floats], shape: Sequence[int]) -> Floats:
    """Evaluate the field on another grid, stretched from its first voxel to its last as in ITK."""
    bases = [[_basis(length, len(lattice) - 3) for length in shape] for lattice in lattices]
    by_row = [_contract(lattice, basis[:2]) for lattice, basis in zip(lattices, bases, strict=True)]
    return np.concatenate(by_row, axis=2) @ np.concatenate([basis[2] for basis in bases], axis=1).T


def _spline(length: int, spans: int) -> tuple[Indices, Floats]:
    """Return each voxel's span along an axis, and the weights of that span's four cubic B-splines."""
    position = np.linspace(0, spans, length)
    span = np.minimum(position.astype(np.intp), spans - 1)
    t = position - span
    cubics = [(1 - t) ** 3, 3 * t**3 - 6 * t**2 + 4, -3 * t**3 + 3 * t**2 + 3 * t + 1, t**3]
    return span, np.stack(cubics, axis=1) / 6


def _basis(length: int, spans: int) -> Floats:
    span, weights = _spline(length, spans)
    basis = np.zeros((length, spans + 3))
    np.put_along_axis(basis, span[:, None] + np.arange(4), weights, axis=1)
    return basis


def _contract(array: Floats, matrices: Sequence[Floats]) -> Floats:
    """Multiply the z and y axes, and the x axis if there is a third matrix, each by its own."""
    along_y = matrices[1] @ (array @ matrices[2].T if len(matrices) > 2 else array)
    return (matrices[0] @ along_y.reshape(len(array), -1)).reshape(-1, *along_y.shape[1:])


def _sharpened(histogram: Floats, low: float, bin_width: float) -> Floats:
    """Deconvolve the blur that bias causes, and return each bin's expected true log intensity."""
    margin = (PADDED_BINS - BINS) // 2
    bins = np.arange(PADDED_BINS)
    fwhm = BLUR_FWHM / bin_width
    exponent = np.minimum(4 * math.log(2) * (np.minimum(bins, PADDED_BINS - bins) / fwhm) ** 2, 700)
    blur = np.fft.rfft(2 * math.sqrt(math.log(2) / math.pi) / fwhm * np.exp(-exponent)).real
    padded = np.zeros(PADDED_BINS)
    padded[margin : margin + BINS] = histogram
    true = np.maximum(np.fft.irfft(np.fft.rfft(padded) * blur / (blur**2 + WIENER_NOISE)), 0)
    moments = np.fft.irfft(np.fft.rfft([true * (low + (bins - margin) * bin_width), true]) * blur)
    total, mass = moments[:, margin : margin + BINS]
    return np.asarray(np.divide(total, mass, out=np.zeros(BINS), where=mass != 0))


@kernel
def _histogram(values: Floats, low: float, bin_width: float) -> Floats:
    """Count the values, sharing each linearly between the two nearest bins."""
    counts = np.zeros(BINS)
    per_width = 1 / bin_width
    for value in values:
        position = (value - low) * per_width
        below = max(0, min(int(position), BINS - 2))
        counts[below] += 1 - (position - below)
        counts[below + 1] += position - below
    return counts


@kernel
def _residual_by_row(
    values: Floats,
    low: float,
    bin_width: float,
    sharpened: Floats,
    x: Indices,
    runs: Indices,
    fit: Floats,
    spans: int,
) -> Floats:
    """Subtract the sharpened value from each value, and contract the residuals along x."""
    sums = np.zeros(((len(runs) - 1) // spans, spans + 3))
    per_width = 1 / bin_width
    for row in range(len(sums)):
        for span in range(spans):
            a = b = c = d = 0.0
            for i in range(np.uintp(runs[row * spans + span]), np.uintp(runs[row * spans + span + 1])):
                position = (values[i] - low) * per_width
                below = max(0, min(int(position), BINS - 2))
                residual = values[i] - sharpened[below] - (sharpened[below + 1] - sharpened[below]) * (position - below)
                at = np.uintp(x[i])
                a += residual * fit[at, 0]
                b += residual * fit[at, 1]
                c += residual * fit[at, 2]
                d += residual * fit[at, 3]
            sums[row, span] += a
            sums[row, span + 1] += b
            sums[row, span + 2] += c
            sums[row, span + 3] += d
    return sums


@kernel
def _subtract_step(
    values: Floats, step_by_row: Floats, x: Indices, runs: Indices, basis: Floats, spans: int
) -> tuple[float, tuple[float, float]]:
    """Subtract the step in place. Returns the coefficient of variation of exp(-step) and the new extremes."""
    low, high = np.inf, -np.inf
    total = squares = 0.0
    for row in range(len(step_by_row)):
        for span in range(spans):
            a, b = step_by_row[row, span], step_by_row[row, span + 1]
            c, d = step_by_row[row, span + 2], step_by_row[row, span + 3]
            for i in range(np.uintp(runs[row * spans + span]), np.uintp(runs[row * spans + span + 1])):
                at = np.uintp(x[i])
                step = a * basis[at, 0] + b * basis[at, 1] + c * basis[at, 2] + d * basis[at, 3]
                value = values[i] - step
                values[i] = value
                low, high = min(low, value), max(high, value)
                # Steps are nearly always tiny, and for those the series is good to 1e-7 and far quicker.
                small = abs(step) < 0.01
                change = step * (step * (0.5 - step * (1 / 6)) - 1) if small else math.expm1(-step)
                total += change
                squares += change * change
    mean = total / len(values)
    variance = max(squares - total * mean, 0.0) / max(len(values) - 1, 1)
    return math.sqrt(variance) / (1 + mean), (low, high)
