"""A scan's voxels, normalised and checked only where they are read."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prebiopsy.errors import InputError
from prebiopsy.imaging.geometry import Box
from prebiopsy.radiomics.preparation.grids import Grid, Voxels
from prebiopsy.radiomics.settings import Settings


@dataclass(frozen=True)
class Normalisation:
    """Intensities become (v − centre) / divisor, clipped to ±clip and multiplied by scale."""

    centre: float
    divisor: float
    clip: float | None
    scale: float

    def __call__(self, voxels: Voxels) -> Voxels:
        values: Voxels = np.subtract(voxels, self.centre, dtype=float)
        values *= 1 / self.divisor  # not a division: whole intensities on a bin's edge must round as ITK's do
        if self.clip is not None:
            np.clip(values, -self.clip, self.clip, out=values)
        values *= self.scale
        return values


@dataclass(frozen=True)
class Scan:
    stored: Voxels
    grid: Grid
    normalisation: Normalisation | None = None

    def read(self, where: Box | tuple[Voxels, ...] = ()) -> Voxels:
        voxels = self.stored[where]
        check_finite(voxels, "in or near the region")
        return self.normalisation(voxels) if self.normalisation else voxels

    def whole(self, pixel_type: np.dtype[Any]) -> Voxels:
        """Return every voxel, normalised but not checked for NaN. `read` finds any NaN that reaches the result."""
        return self.normalisation(self.stored) if self.normalisation else self.stored.astype(pixel_type, copy=False)

    def cropped(self, box: Box) -> "Scan":
        return Scan(self.stored[box], self.grid.cropped(box), self.normalisation)

    @cached_property
    def largest_magnitude(self) -> float:
        extremes = np.array([self.stored.min(), self.stored.max()], float)
        if not np.isfinite(extremes).all():
            check_finite(self.stored, "that set the filter's scale")
        return float(np.abs(self.normalisation(extremes) if self.normalisation else extremes).max())


def check_finite(voxels: Voxels, which: str) -> None:
    if voxels.dtype.kind == "f" and not (finite := np.isfinite(voxels)).all():
        raise InputError(
            f"{voxels.size - np.count_nonzero(finite):,} of the {voxels.size:,} voxels {which} are NaN or infinite.",
            remedy="Export the image again without them, or replace them with a value that you can justify.",
        )


def normalisation_for(stored: Voxels, settings: Settings, reference: Voxels | None) -> Normalisation | None:
    """Estimate the normalisation that the settings ask for. `reference` holds the reference region's intensities."""
    if not settings.normalize:
        return None
    if settings.normalize_mean is not None and settings.normalize_sd is not None:
        centre, divisor = settings.normalize_mean, settings.normalize_sd
    elif reference is None:
        centre, divisor = _mean_and_sd(stored, "of the image")
    elif settings.normalize_method == "referenceZScore":
        centre, divisor = _mean_and_sd(reference[None], "of the reference region")
    else:
        check_finite(reference, "of the reference region")
        centre, divisor = 0.0, float(reference.mean(dtype=float))
        if divisor <= 0:
            raise InputError(
                f"The reference region's mean intensity is {divisor:.4g}, so the image cannot be divided by it.",
                remedy="Check that it lies in tissue, and that the image is not already normalised.",
            )
    return Normalisation(centre, divisor, settings.remove_outliers, settings.normalize_scale)


def _mean_and_sd(planes: Voxels, which: str) -> tuple[float, float]:
    """Compute the mean and the sample standard deviation.

    Plain sums are exact for whole intensities, and one plane at a time stays in the processor's cache.
    """
    total = squares = 0.0
    with np.errstate(invalid="ignore", over="ignore"):
        for plane in planes:
            values = plane.astype(float, copy=False).ravel()
            total += float(np.einsum("i->", values))
            squares += float(np.einsum("i,i->", values, values))
    if not math.isfinite(squares):
        check_finite(planes, which)
    variance = (squares - total * total / planes.size) / max(planes.size - 1, 1)
    if not variance > 1e-14 * squares / planes.size:
        raise InputError(
            f"The {planes.size:,} voxels {which} do not vary, so they give no z-score.", remedy="Check the image."
        )
    return total / planes.size, math.sqrt(variance)
