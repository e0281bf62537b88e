"""Checks that each image is the T2, ADC or DWI that its column says, by its header or else by its voxels.

The limits leave room around what 33 findings in 22 PROSTATEx studies show, which the comments give.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import SimpleITK as sitk

from prebiopsy.errors import InputError
from prebiopsy.imaging.acquisition import CONTRAST_NAMES, is_near_b_value
from prebiopsy.imaging.adc import UNIT
from prebiopsy.imaging.sampling import brightest, pairs_around, roughness, tissue_around, values_around, values_at
from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics.columns import ImageName
from prebiopsy.radiomics.quality.objections import Objection

COARSE_T2_MM = 1  # too coarse beside a diffusion image with finer pixels
DIFFUSION_PIXEL_MM = 1.3  # too coarse in any case; real: 0.5 at most
SMOOTHEST_T2 = 0.7  # its roughness over that of a diffusion image on the same grid; real: 1.4 or more
INTERPOLATED_ROUGHNESS = (
    1.0  # the roughness of a diffusion image put on T2's grid; real: 0.95 at most, and T2 1.35 or more
)
NOISE_ROUGHNESS = 1.6  # the roughness of noise, or of voxels that were only repeated, which says nothing of detail
DIM_DWI = (10, 100)  # the brightest values of DWI at a high b-value; real: 36 to 56 near the gland, and T2 540 or more
COPY_CORRELATION = 0.995  # the correlation of two images around a lesion; real: 0.83 at most
INVERSE_CORRELATION = -0.3  # the correlation of ADC with T2 around a lesion; real: 0.1 or more
MIN_PAIRS = 500
MIN_DISTINCT_VALUES = 50  # a phantom of a few flat tissues looks alike in every contrast
GLAND_ADC = (950, 1800)  # the median around a lesion; real: 1,060 to 1,600
FLUID_ADC = (1800, 4100)  # a map's brightest values; real: 2,060 to 3,560
HALVED_GLAND_ADC = 800  # half of the highest such median
COIL_FALL_OFF = 4  # the 99th percentile around a lesion over the median; 5 on one real endorectal map
DIMMEST_TISSUE_ADC = 750  # the 90th percentile around a lesion; real: 1,330 or more
BRIGHTEST_TISSUE_ADC = 2400  # the median there
BRIGHTEST_LESION = 1.3  # its median ADC over that percentile; real: 1.06 at most
MAX_NEGATIVE_SHARE = 0.1  # of the values around a lesion; interpolation leaves a few


def check_header(
    name: ImageName, volume: Volume, wanted_b_value: float | None, *, unit_given: bool
) -> Iterator[Objection]:
    """Check the header's contrast, b-value and Philips scale slope against what the recipe expects."""
    if name == "image":  # it may be anything
        return
    if (stated := volume.acquisition.contrast) and stated != name:
        at = f" at b = {volume.b_value:g}" if stated == "dwi" and volume.b_value else ""
        cause = f"{name}: its header says that it is {CONTRAST_NAMES[stated]}{at}, but it is given as {name.upper()}."
        yield Objection("contrast", cause)
    found = volume.b_value
    if wanted_b_value is not None and found is not None and not is_near_b_value(found, wanted_b_value):
        yield Objection("b_value", f"{name}: its b-value is {found:g} s/mm², and the recipe's {wanted_b_value:g}.")
    # The usual units lie a thousand times apart, so such a factor changes nothing.
    thousands = np.log10(abs(volume.unapplied_factor)) / 3
    if name == "adc" and not unit_given and abs(thousands - round(thousands)) > 0.005:
        yield Objection(
            "adc",
            f"adc: its header names no unit, and Philips's scale slope would multiply its values by "
            f"{volume.unapplied_factor:.4g}.",
        )


def reject_identical_images(images: Mapping[ImageName, Volume]) -> None:
    """Raise if two columns hold the same voxels. This cannot be overruled."""
    for one, other in combinations(images, 2):
        if np.array_equal(*(sitk.GetArrayViewFromImage(images[name].image) for name in (one, other))):
            raise InputError(
                f"The same image is given as {one.upper()} and as {other.upper()}.", remedy="Correct one of the two."
            )


def check_not_copies(images: Mapping[ImageName, Volume], lesion: Volume) -> Iterator[Objection]:
    """Check by correlation that no two images are one picture, rescaled, cropped or saved in another format."""
    for one, other in combinations(images, 2):
        pairs = pairs_around(images[one].image, images[other].image, lesion.points_mm)
        if min(np.unique(values).size for values in pairs) < MIN_DISTINCT_VALUES:
            continue
        if (correlation := np.corrcoef(*pairs)[0, 1]) > COPY_CORRELATION:
            cause = f"{one.upper()} and {other.upper()} show the same picture (correlation {correlation:.3f})."
            yield Objection("contrast", cause)


def check_not_swapped(images: Mapping[ImageName, Volume]) -> Iterator[Objection]:
    """Check that T2 is not swapped with a diffusion image.

    T2 is always acquired with finer detail than diffusion, which shows even after both were put on one grid.
    """
    if "t2" not in images or images["t2"].acquisition.contrast == "t2":
        return
    t2 = images["t2"].image
    for name, volume in images.items():
        if name == "t2" or volume.acquisition.contrast == name:
            continue
        swapped = f"T2 and {name.upper()} look swapped"
        t2_mm, other_mm = min(t2.GetSpacing()), min(volume.image.GetSpacing())
        if t2_mm > COARSE_T2_MM and other_mm < 0.8 * t2_mm:
            evidence = f"the T2 image has pixels of {t2_mm:.2g} mm and the other of {other_mm:.2g} mm"
            yield Objection("contrast", f"{swapped}: {evidence}.")
        elif other_mm < 1.1 * t2_mm:
            of_t2, of_other = roughness(t2), roughness(volume.image)
            if of_other < NOISE_ROUGHNESS and of_t2 < SMOOTHEST_T2 * of_other:
                evidence = f"the T2 image has {of_t2 / of_other:.0%} of the other's fine detail"
                yield Objection("contrast", f"{swapped}: {evidence}.")


def check_t2_values(t2: Volume, lesion: Volume) -> Iterator[Objection]:
    """Check that the T2 image is not a diffusion image, by signs that need no other image."""
    if t2.acquisition.contrast:  # `check_header` has checked it
        return
    if (pixel_mm := min(t2.image.GetSpacing())) > DIFFUSION_PIXEL_MM:
        yield Objection("contrast", f"t2: its pixels of {pixel_mm:.2g} mm are those of a diffusion image.")
    elif roughness(t2.image) < INTERPOLATED_ROUGHNESS and (around := tissue_around(t2.image, lesion.points_mm)).size:
        if GLAND_ADC[0] <= (usual := np.median(around)) <= GLAND_ADC[1]:
            evidence = f"It has no fine detail, and a median of {usual:,.0f} around the lesion."
            yield Objection("contrast", f"t2: this looks like an ADC map. {evidence}")
        elif DIM_DWI[0] <= around.max() <= DIM_DWI[1] and not (around % 1).any():
            evidence = f"It has no fine detail, and only whole numbers up to {around.max():.0f} around the lesion."
            yield Objection("contrast", f"t2: this looks like DWI. {evidence}")


def check_dwi_values(dwi: Volume, lesion: Volume) -> Iterator[Objection]:
    """Check that the DWI is not an ADC map.

    DWI has no unit, so it is only by chance that both its tissue and its brightest voxels have ADC's values.
    """
    if dwi.acquisition.contrast or not (around := tissue_around(dwi.image, lesion.points_mm)).size:
        return
    usual = np.median(around)
    if GLAND_ADC[0] <= usual <= GLAND_ADC[1] and FLUID_ADC[0] <= (top := brightest(dwi.image)) <= FLUID_ADC[1]:
        evidence = f"Its median around the lesion is {usual:,.0f}, and its brightest values are about {top:,.0f}."
        yield Objection("contrast", f"dwi: this looks like an ADC map. {evidence}")


def check_adc_values(adc: Volume, lesion: Volume) -> Iterator[Objection]:
    """Check that the ADC in and around the lesion is plausible for the prostate.

    The tissue around a lesion is mostly gland, whatever the lesion is.
    """
    around, inside = tissue_around(adc.image, lesion.points_mm), values_at(adc.image, lesion.points_mm)
    if not around.size or not inside.size:
        yield Objection("adc", "adc: the map is blank around the lesion.")
        return
    (usual, bright, highest), median = np.percentile(around, [50, 90, 99]), np.median(inside)
    # A scanner's own map from an endorectal coil is dark but for the part of the gland that is nearest to it.
    endorectal = adc.acquisition.contrast == "adc" and highest >= max(DIMMEST_TISSUE_ADC, COIL_FALL_OFF * usual)
    unlike = "adc: this does not look like an ADC map of the prostate. Around the lesion"
    if not endorectal and bright < DIMMEST_TISSUE_ADC:
        yield Objection("adc", f"{unlike} its 90th percentile is {bright:,.0f} × {UNIT}, under {DIMMEST_TISSUE_ADC}.")
    elif not endorectal and usual < HALVED_GLAND_ADC and (top := brightest(adc.image)) < FLUID_ADC[0]:
        evidence = (
            f"its median is {usual:,.0f} × {UNIT}, and at {top:,.0f} even its brightest values are too low for fluid"
        )
        yield Objection("adc", f"{unlike} {evidence}.")
    elif usual > BRIGHTEST_TISSUE_ADC:
        yield Objection("adc", f"{unlike} its median is {usual:,.0f} × {UNIT}, over {BRIGHTEST_TISSUE_ADC:,}.")
    elif median > BRIGHTEST_LESION * bright:
        yield Objection(
            "adc",
            f"adc: the lesion's median of {median:,.0f} is far above the tissue around it (90th percentile "
            f"{bright:,.0f}), as on DWI or an exponential ADC map.",
        )


def check_adc_against_t2(adc: Volume, t2: Volume, lesion: Volume) -> Iterator[Objection]:
    """Check that the ADC map is not an exponential one, by its correlation with T2.

    Water makes tissue bright on both. An exponential map can have ADC's range of values, but runs the other way.
    """
    if adc.acquisition.contrast:
        return
    of_adc, of_t2 = pairs_around(adc.image, t2.image, lesion.points_mm)
    tissue = (of_adc > DIMMEST_TISSUE_ADC) & (of_adc < BRIGHTEST_TISSUE_ADC)  # fat is bright on T2 alone
    of_adc, of_t2 = of_adc[tissue], of_t2[tissue]
    if of_adc.size < MIN_PAIRS or not np.ptp(of_adc) or not np.ptp(of_t2):
        return
    if (correlation := np.corrcoef(of_adc, of_t2)[0, 1]) < INVERSE_CORRELATION:
        yield Objection(
            "adc",
            f"adc: around the lesion it is dark where T2 is bright (correlation {correlation:.2f}), as an exponential "
            "ADC map is.",
        )


def check_not_normalised(name: ImageName, image: Volume, lesion: Volume) -> Iterator[Objection]:
    """Check that the image has not been z-scored, by its share of negative values.

    Dividing by a reference's mean undoes a scanner's gain, but not the shift of an earlier z-score.
    """
    around = values_around(image.image, lesion.points_mm)
    if around.size and (share := np.mean(around < 0)) > MAX_NEGATIVE_SHARE:
        yield Objection(
            "contrast",
            f"{name}: {share:.0%} of its values around the lesion are negative, so it has been normalised already.",
        )
