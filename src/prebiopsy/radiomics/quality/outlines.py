"""Checks that the reference region is prostate tissue, and that a lesion's files are of one examination.

The limits leave room around what 33 findings in 22 PROSTATEx studies show, which the comments give.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from prebiopsy.imaging.adc import UNIT
from prebiopsy.imaging.geometry import APART_MM, SHIFTED_MM, displacement_mm
from prebiopsy.imaging.identity import identity_mismatch
from prebiopsy.imaging.sampling import values_around, values_at
from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics.columns import ImageName
from prebiopsy.radiomics.quality.objections import Objection

REFERENCE_ADC = (750, 2500)  # real: 1,040 to 1,800
DARKEST_REFERENCE = 0.8  # its T2 signal over the median around the lesion; real: 1.03 or more
FURTHEST_REFERENCE_MM = 65  # real: 47
MIN_SHARE_IN_GLAND = 0.5  # of the reference region; real: 0.68 or more


def check_reference_tissue(name: ImageName, image: Volume, lesion: Volume, reference: Volume) -> Iterator[Objection]:
    """Check that the reference region is near the lesion and has the signal of prostate tissue.

    Every intensity is divided by the reference's mean, so the wrong tissue moves every feature.
    """
    distance_mm = np.median(np.linalg.norm(reference.points_mm - lesion.points_mm.mean(axis=0), axis=1))
    if distance_mm > FURTHEST_REFERENCE_MM:
        yield Objection("reference", f"The reference region lies {distance_mm:.0f} mm from the lesion.")
    if not (values := values_at(image.image, reference.points_mm)).size:
        return
    if name == "adc" and not REFERENCE_ADC[0] <= values.mean() <= REFERENCE_ADC[1]:
        yield Objection(
            "reference",
            f"The reference region's mean ADC is {values.mean():,.0f}, where prostate tissue has "
            f"{REFERENCE_ADC[0]:,} to {REFERENCE_ADC[1]:,} × {UNIT}.",
        )
    if name == "t2" and (around := values_around(image.image, lesion.points_mm)).size:
        usual = np.median(around)
        if 0 <= values.mean() < DARKEST_REFERENCE * usual:
            yield Objection(
                "reference",
                f"On T2 the reference region has {values.mean() / usual:.0%} of the signal around the lesion, as "
                "muscle, bone or air would.",
            )


def check_reference_in_gland(gland: Volume, references: Iterable[Volume]) -> Iterator[Objection]:
    """Check that each reference region lies mostly in the gland."""
    for reference in references:
        if (share := share_within(gland, reference)) < MIN_SHARE_IN_GLAND:
            yield Objection("reference", f"Only {share:.0%} of the reference region lies in the gland.")


def share_within(gland: Volume, region: Volume) -> float:
    """Return the share of a region's voxels that lie in the gland."""
    return float(np.count_nonzero(values_at(gland.image, region.points_mm)) / len(region.points_mm))


def check_same_examination(
    volumes: Mapping[str, Volume], images_of: Mapping[str, Sequence[str]]
) -> Iterator[Objection]:
    """Check that headers and grids agree on one examination.

    `volumes` has the images and masks by their columns, and `images_of` the images that each mask is laid on.
    """
    overlaid = [(column, *names) for column, names in images_of.items()]
    if cause := identity_mismatch({column: volume.identity for column, volume in volumes.items()}, overlaid):
        yield Objection("examination", cause)
    for column, names in images_of.items():
        for name in names:
            mask, image = volumes[column], volumes[name]
            shift_mm = displacement_mm(mask.image, image.image)
            cause = f"{column} has the size of {name} but lies {shift_mm:.1f} mm from it."
            if shift_mm > SHIFTED_MM and image.qform_apart_mm and not mask.qform_apart_mm:
                yield Objection(
                    "examination", f"{cause} It may follow that file's qform, which differs from its sform."
                )
            elif shift_mm > APART_MM:
                yield Objection("examination", cause)
