"""N4 bias-field correction of MR images."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import SimpleITK as sitk

from prebiopsy.arrays import Floats
from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike
from prebiopsy.imaging.geometry import affine, image_like
from prebiopsy.imaging.volumes import read_image

MAX_LEVELS = 6
MAX_ITERATIONS = 1000


def log_bias_field(
    image: sitk.Image | PathLike,
    mask: sitk.Image | PathLike | None = None,
    shrink: int | Sequence[int] = 1,
    iterations: int | Sequence[int] = (50, 40, 30),
    tolerance: float = 1e-4,
) -> sitk.Image:
    """Estimate an image's bias field by N4.

    Voxels that are not positive and finite have no logarithm and are left out of the estimate.

    Parameters
    ----------
    image : path or SimpleITK.Image
        A 3D image.
    mask : path or SimpleITK.Image, optional
        The field is estimated from its non-zero voxels. With none, from those above Otsu's threshold.
    shrink : int or three of them, default 1
        One voxel in this many is kept, along all axes or along x, y and z.
    iterations : int or list of int, default (50, 40, 30)
        The most steps at each level. Each level halves the spline's spans.
    tolerance : float, default 1e-4
        A level ends when a step's coefficient of variation falls to this.

    Returns
    -------
    SimpleITK.Image
        The field's logarithm, on the image's grid. The corrected image is `image / exp(field)`.

    References
    ----------
    Tustison et al. (2010), doi:10.1109/TMI.2010.2046908.

    Examples
    --------
    >>> import numpy as np, SimpleITK as sitk
    >>> image = sitk.GetImageFromArray(np.ones((8, 8, 8)) * np.linspace(100, 130, 8))  # brighter as x rises
    >>> field = log_bias_field(image, image > 0)
    >>> field[7, 4, 4] > field[0, 4, 4]
    True
    """
    scan = image if isinstance(image, sitk.Image) else read_image(image)
    inside = mask if mask is None or isinstance(mask, sitk.Image) else read_image(mask)
    return image_like(_log_field(scan, inside, shrink, np.ravel(iterations).tolist(), tolerance), scan)


def corrected(
    image: sitk.Image,
    *,
    grid_mm: float,
    iterations: Sequence[int],
    tolerance: float,
    mask: Literal["otsu", "positive"],
) -> sitk.Image:
    """Divide an image by its bias field, which is estimated on voxels of at most `grid_mm`."""
    shrink = [max(1, int(grid_mm / spacing + 1e-3)) for spacing in image.GetSpacing()]
    # On an oblique grid, rounding noise decides which voxels ITK's shrinking keeps. On a plain one it cannot.
    plain = sitk.Image(image)
    plain.CopyInformation(sitk.Image(image.GetSize(), sitk.sitkUInt8))
    field = _log_field(plain, None if mask == "otsu" else plain > 0, shrink, iterations, tolerance)
    return image_like(np.divide(sitk.GetArrayViewFromImage(image), np.exp(field, out=field), out=field), image)


def _mask_on_grid(mask: sitk.Image, image: sitk.Image) -> sitk.Image:
    """Resample a mask to the image's grid, unless the grids differ only by rounding."""
    if mask.GetDimension() != 3 or mask.GetNumberOfComponentsPerPixel() != 1:
        raise InputError("The mask for bias correction must be a 3D image with one value per voxel.")
    if mask.GetSize() != image.GetSize() or not np.allclose(affine(mask), affine(image), atol=1e-2):
        return sitk.Resample(mask, image, interpolator=sitk.sitkNearestNeighbor)
    same = sitk.Image(mask)
    same.CopyInformation(image)
    return same


def _log_field(
    image: sitk.Image,
    mask: sitk.Image | None,
    shrink: int | Sequence[int],
    iterations: Sequence[int],
    tolerance: float,
) -> Floats:
    """Validate the settings, fit N4 to the shrunken image and evaluate the log field at full size."""
    from prebiopsy.imaging import n4

    factors = np.ravel(shrink).repeat(3) if np.ndim(shrink) == 0 else np.ravel(shrink)
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise InputError("Bias correction needs a 3D image with one value per voxel.")
    if len(factors) != 3 or factors.dtype.kind not in "iu" or factors.min() < 1:
        raise InputError(f"shrink is {shrink}.", remedy="Give a whole number from 1, or one for each of x, y and z.")
    if not 1 <= len(iterations) <= MAX_LEVELS or not all(0 <= count <= MAX_ITERATIONS for count in iterations):
        raise InputError(
            "The iterations are out of range.",
            remedy=f"Give those of 1 to {MAX_LEVELS} levels, with at most {MAX_ITERATIONS:,} each.",
        )
    voxels = sitk.GetArrayFromImage(sitk.Shrink(image, factors.tolist())).astype(float)
    usable = np.isfinite(voxels) & (voxels > 0)
    if mask is None:
        plain = sitk.GetImageFromArray(np.where(usable, voxels, 0), isVector=False)
        inside = usable & (sitk.GetArrayFromImage(sitk.OtsuThreshold(plain, 0, 1, n4.BINS)) != 0)
    else:
        inside = usable & (sitk.GetArrayFromImage(sitk.Shrink(_mask_on_grid(mask, image), factors.tolist())) != 0)
    if not inside.any():
        raise InputError(
            "Bias correction found no positive voxel to work on.", remedy="Check the image, its mask and shrink."
        )
    return n4.evaluate(n4.fit_lattices(voxels, inside, iterations, tolerance), image.GetSize()[::-1])
