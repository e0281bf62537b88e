"""Reasons to look at a lesion's images before trusting its features."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import SimpleITK as sitk

from prebiopsy.errors import listed
from prebiopsy.imaging.geometry import affine, marked_indices, transformed
from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics.extraction import Measurement
from prebiopsy.radiomics.recipes.format import MEAN_ADC, ImageName

FEW_VOXELS = 10
LARGE_LESION_ML = 20
APART_MM = 10
SHIFTED_MM = 0.25
TISSUE_ADC = (250, 2500)


def about_identity(volumes: Mapping[str, Volume]) -> Iterator[str]:
    """Anonymisers can break these links, so a mismatch is a doubt and not a refusal."""
    patients = {column: volume.patient_key for column, volume in volumes.items() if volume.patient_key}
    frames = {column: volume.coordinates_key for column, volume in volumes.items() if volume.coordinates_key}
    if len(set(patients.values())) > 1:
        yield f"The DICOM headers of {listed(patients)} do not all name the same patient."
    elif len(set(frames.values())) > 1:
        yield f"{listed(frames)} do not share a DICOM frame of reference, so they may not be aligned."


def about_swapping(t2: sitk.Image, adc: sitk.Image) -> Iterator[str]:
    if min(adc.GetSpacing()) < 0.8 * min(t2.GetSpacing()):
        yield "The ADC map has finer pixels than the T2 image. Check that they are not swapped."
    elif np.array_equal(sitk.GetArrayViewFromImage(t2), sitk.GetArrayViewFromImage(adc)):
        yield "The same image is given as T2 and as ADC."


def about_region(name: ImageName, image: sitk.Image, drawn: sitk.Image, measurement: Measurement) -> Iterator[str]:
    if drawn.GetSize() == image.GetSize() and np.allclose(drawn.GetSpacing(), image.GetSpacing(), rtol=1e-3):
        middle = (np.array(image.GetSize()) - 1) / 2
        if (shift := np.linalg.norm(transformed(affine(drawn) - affine(image), middle))) > SHIFTED_MM:
            yield f"The mask has the image's size and spacing but lies {shift:.1f} mm from it."
    if (stored := measurement.volume_mm3 / np.prod(image.GetSpacing())) < FEW_VOXELS - 0.5:
        yield f"The region covers only about {stored:.0f} of the image's own voxels."
    if name == "image":  # it may be any organ
        return
    mask = measurement.region.mask()
    pieces = sitk.GetArrayFromImage(sitk.ConnectedComponent(mask, True))
    sizes = np.bincount(pieces.ravel())[1:]
    if (count := np.count_nonzero(sizes >= 0.05 * sizes.sum())) > 1:
        yield f"The lesion is in {count} separate pieces, which are measured as one."
    if measurement.volume_mm3 > 1000 * LARGE_LESION_ML:
        yield f"At {measurement.volume_mm3 / 1000:.0f} mL the lesion may be the whole gland."
    centres = marked_indices(mask, image)
    if (centres.min(axis=0) < 0.49).any() or (centres.max(axis=0) > np.array(image.GetSize()) - 1.49).any():
        yield "The lesion reaches the edge of the image and may be cut off."
    if image.GetSpacing()[2] * 1.5 < max(image.GetSpacing()):
        yield "The image's slices are not axial."


def about_mean_adc(mean: float) -> Iterator[str]:
    if not TISSUE_ADC[0] <= mean <= TISSUE_ADC[1]:
        yield f"{MEAN_ADC}: {mean:.0f} is not that of prostate tissue. Check the outline and the unit."


def about_alignment(measurements: Mapping[ImageName, Measurement]) -> Iterator[str]:
    centres = {name: _centre_mm(measurement.region.mask()) for name, measurement in measurements.items()}
    for one, other in combinations(centres, 2):
        if (distance := np.linalg.norm(centres[one] - centres[other])) > APART_MM:
            yield f"The outlines on {one} and {other} lie {distance:.0f} mm apart. Check their labels."


def _centre_mm(mask: sitk.Image) -> np.ndarray:
    return transformed(affine(mask), np.argwhere(sitk.GetArrayViewFromImage(mask)).mean(axis=0)[::-1])
