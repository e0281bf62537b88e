"""The features of one region in one image, with a record of how they were made."""

import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk
from threadpoolctl import ThreadpoolController

from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike
from prebiopsy.imaging.geometry import APART_MM, displacement_mm
from prebiopsy.imaging.identity import identity_mismatch
from prebiopsy.imaging.masks.label_maps import Selection, select_segment
from prebiopsy.imaging.masks.reading import read_selection
from prebiopsy.imaging.masks.segments import Label
from prebiopsy.imaging.volumes import Volume, read_volume
from prebiopsy.radiomics.computing import compute
from prebiopsy.radiomics.kernels.discretise import bin_setting_text
from prebiopsy.radiomics.parameters import Parameters, ParametersLike, load_parameters
from prebiopsy.radiomics.preparation.intensities import Normalisation
from prebiopsy.radiomics.preparation.outlines import Outline
from prebiopsy.radiomics.preparation.region import PreparedScan, Region
from prebiopsy.radiomics.settings import Settings
from prebiopsy.wording import listed

ImageLike: TypeAlias = sitk.Image | PathLike

thread_pools = cache(ThreadpoolController)  # finding the libraries takes longer than a small lesion

FEW_LEVELS = 3
_MAX_THREADS = 4


class RadiomicsWarning(UserWarning):
    """The features were computed, but may not mean what was intended.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", RadiomicsWarning)  # in this block, `features` stops at any doubt
    """


@dataclass(frozen=True)
class Measurement:
    """Features, and what happened on the way to them.

    Attributes
    ----------
    features : dict of str to float
        By their PyRadiomics names.
    convention : {"pyradiomics", "ibsi"}
        Whose defaults applied.
    label : int
        The label that was measured.
    mask_voxels, resampled_voxels, voxels : int
        The region's size as drawn, on the final grid, and after resegmentation.
    spacing_mm : tuple of float
        Of the final grid, in x, y and z.
    grey_levels : dict of str to int
        How many are present in each derived image that was discretised.
    normalisation : Normalisation or None
        What the intensities were shifted and divided by.
    regridding : str or None
        How the mask's grid differed from the image's.
    notes, warnings : tuple of str
        The assumptions that were made, and reasons to doubt the features.
    region : Region
        The voxels that were measured.

    See Also
    --------
    measure : Makes one, and has an example.
    """

    features: dict[str, float] = field(repr=False)
    convention: str
    label: int
    mask_voxels: int
    resampled_voxels: int
    voxels: int
    spacing_mm: tuple[float, ...]
    grey_levels: dict[str, int]
    normalisation: Normalisation | None
    regridding: str | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    region: Region = field(repr=False, compare=False)

    @property
    def volume_mm3(self) -> float:
        """The region's volume on the final grid, before resegmentation."""
        return self.resampled_voxels * math.prod(self.spacing_mm)


def features(
    image: ImageLike,
    mask: ImageLike,
    params: ParametersLike | None = None,
    label: Label = None,
    *,
    reference: ImageLike | None = None,
    reference_label: Label = None,
) -> dict[str, float]:
    """Compute the radiomic features of one region. Notes and doubts are raised as `RadiomicsWarning`.

    Parameters
    ----------
    image, mask : path or SimpleITK.Image
        They are matched in patient coordinates, so their grids may differ.
    params : path, dict or Parameters, optional
        A PyRadiomics parameter file, or a dictionary in its layout. With none, PyRadiomics's defaults apply.
    label : int or str, optional
        The region's number or its segment's name. With none, the label in the parameters, else the mask's only one.
    reference : path or SimpleITK.Image, optional
        The outline of the tissue that `normalizeMethod` refers to.
    reference_label : int or str, optional
        Which of its labels to use.

    Returns
    -------
    dict of str to float
        The features, by their PyRadiomics names.

    References
    ----------
    Zwanenburg A, Vallières M, et al. Radiology 2020;295:328-338.

    Examples
    --------
    >>> import numpy as np, SimpleITK as sitk
    >>> image = sitk.GetImageFromArray(np.arange(27.0).reshape(3, 3, 3))
    >>> params = {"setting": {"binWidth": 5}, "featureClass": {"firstorder": ["Mean", "Entropy"]}}
    >>> features(image, image >= 0, params)["original_firstorder_Mean"]
    13.0
    """
    measurement = measure(image, mask, params, label, reference=reference, reference_label=reference_label)
    for message in (*measurement.notes, *measurement.warnings):
        warnings.warn(message, RadiomicsWarning, stacklevel=2)
    return measurement.features


def measure(
    image: ImageLike,
    mask: ImageLike,
    params: ParametersLike | None = None,
    label: Label = None,
    *,
    reference: ImageLike | None = None,
    reference_label: Label = None,
    threads: int | None = None,
) -> Measurement:
    """Compute features as `features` does, and return the diagnostics, notes and warnings with them.

    Parameters
    ----------
    image, mask : path or SimpleITK.Image
        They are matched in patient coordinates, so their grids may differ.
    params : path, dict or Parameters, optional
        A PyRadiomics parameter file, or a dictionary in its layout. With none, PyRadiomics's defaults apply.
    label : int or str, optional
        The region's number or its segment's name. With none, the label in the parameters, else the mask's only one.
    reference : path or SimpleITK.Image, optional
        The outline of the tissue that `normalizeMethod` refers to.
    reference_label : int or str, optional
        Which of its labels to use.
    threads : int, optional
        A large region's derived images are shared among this many threads, which changes no value. The default is
        SimpleITK's number of threads, up to four.

    Returns
    -------
    Measurement
        The features, and what happened on the way to them.

    References
    ----------
    Zwanenburg A, Vallières M, et al. Radiology 2020;295:328-338.

    Examples
    --------
    >>> import numpy as np, SimpleITK as sitk
    >>> image = sitk.GetImageFromArray(np.arange(27.0).reshape(3, 3, 3))
    >>> params = {"setting": {"binWidth": 5}, "featureClass": {"firstorder": ["Mean", "Entropy"]}}
    >>> measurement = measure(image, image >= 0, params)
    >>> measurement.voxels, measurement.grey_levels
    (27, {'original': 6})
    """
    parameters = load_parameters({} if params is None else params)
    settings = parameters.setting
    _check_reference_given(settings, reference)
    volume = read_volume(image) if isinstance(image, str | os.PathLike) else Volume(_checked_image(image, "image"))
    scan = volume.image
    if scan.GetPixelIDTypeAsString().startswith(("vector", "complex", "label")):
        raise InputError(
            f"The image's voxels are of type {scan.GetPixelIDTypeAsString()}.", remedy="Give one intensity each."
        )
    label = settings.label if label is None else label
    chosen = {"mask": _read_segment(mask, "mask", label, settings.chosen_channel, scan)}
    if reference is not None:
        chosen["reference mask"] = _read_segment(reference, "reference mask", reference_label, None, scan)
    identities = {"image": volume.identity} | {name: selection.identity for name, selection in chosen.items()}
    if cause := identity_mismatch(identities, [identities]):
        raise InputError(
            cause, remedy="If they do belong together, read them with imaging.read_image and read_mask first."
        )
    outlines = {name: Outline.of(name, selection) for name, selection in chosen.items()}
    outline, segment = outlines["mask"], chosen["mask"].segment
    # BLAS's threads gain nothing on these small products, and spin on the cores that other work needs.
    with thread_pools().limit(limits=1, user_api="blas"):
        region = PreparedScan(scan, outlines.get("reference mask"), settings).region(outline)
        if region.regridding and not settings.correct_mask:
            _check_displacement(outline.mask, scan)
        threads = threads or min(sitk.ProcessObject.GetGlobalDefaultNumberOfThreads(), _MAX_THREADS)
        values, grey_levels = compute(region, parameters, threads)

    notes = [region.regridding] if region.regridding else []
    if region.regridding and settings.resamples and settings.tie_rule == "pyradiomics":
        notes[0] += " As in PyRadiomics, the resampled grid follows the mask's extent; with tieRule: index it does not."
    if label is None and segment.number != 1:
        notes.append(f"No label was given, so the mask's only label, {segment}, was used.")
    notes += [f"Image: {remark}." for remark in volume.remarks()]
    damage = [fault.without_options() for fault in volume.damaged_files]
    return Measurement(
        features=values,
        convention=settings.convention,
        label=segment.number,
        mask_voxels=int(np.count_nonzero(outline.inside)),
        resampled_voxels=region.voxels_before_resegmentation,
        voxels=int(np.count_nonzero(region.inside)),
        spacing_mm=tuple(region.scan.grid.spacing_mm[::-1].tolist()),
        grey_levels=grey_levels,
        normalisation=region.normalisation,
        regridding=region.regridding,
        notes=tuple(notes),
        warnings=(*damage, *volume.warnings(), *_few_levels_warnings(grey_levels, parameters)),
        region=region,
    )


def _check_reference_given(settings: Settings, reference: ImageLike | None) -> None:
    if settings.needs_reference and reference is None:
        raise InputError(
            f"normalizeMethod {settings.normalize_method} needs a reference region.",
            remedy="Give its mask as reference.",
        )
    if reference is not None and not settings.needs_reference:
        raise InputError(
            "A reference region was given, but the parameters do not use it.",
            remedy="Set normalize: true and normalizeMethod: referenceMean or referenceZScore, or leave it out.",
        )


def _check_displacement(mask: sitk.Image, scan: sitk.Image) -> None:
    if (shift := displacement_mm(mask, scan)) > APART_MM:
        raise InputError(
            f"The mask has the image's size but lies {shift:.1f} mm from it, so it may be another scan's "
            "or have lost its header.",
            remedy="Overlay them in a viewer and, if it fits, set correctMask: true.",
        )


def _read_segment(given: ImageLike, name: str, label: Label, layer: int | None, scan: sitk.Image) -> Selection:
    if isinstance(given, str | os.PathLike):
        return read_selection(Path(given), label, [scan], layer)
    return select_segment(name, _checked_image(given, name), label, layer)


def _checked_image(image: object, name: str) -> sitk.Image:
    if not isinstance(image, sitk.Image):
        what = "a bare array, which has no voxel size" if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"The {name} is {what}.", remedy="Give a path or a SimpleITK image.")
    if image.GetDimension() != 3:
        raise InputError(
            f"The {name} has {image.GetDimension()} dimensions and must have 3.",
            remedy="Save one volume; a single slice is a volume of depth 1.",
        )
    return image


def _few_levels_warnings(grey_levels: dict[str, int], parameters: Parameters) -> Iterator[str]:
    """Yield a warning for each bin setting that leaves too few grey levels for texture."""
    by_setting: dict[str, list[str]] = {}
    for image in parameters.derived_images:
        count = grey_levels.get(image.name)
        if count and count <= FEW_LEVELS and count != image.settings.bin_count:
            by_setting.setdefault(bin_setting_text(image.settings), []).append(f"{image.name} ({count})")
    for setting, images in by_setting.items():
        yield (
            f"{setting} leaves {FEW_LEVELS} grey levels or fewer in {listed(images)}, so texture "
            "features say little. Unless the region is flat or a published model needs this, use narrower "
            "bins, such as binCount: 32."
        )
