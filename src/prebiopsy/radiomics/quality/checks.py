"""Testing that a lesion's files and outlines belong together. An objection fails the row unless it is overruled.

The limits leave room around what 33 findings in 22 PROSTATEx studies show, which the comments give.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from prebiopsy.errors import InputError
from prebiopsy.imaging.adc import UNIT
from prebiopsy.imaging.geometry import APART_MM, SHIFTED_MM, displacement_mm
from prebiopsy.imaging.identity import mismatch
from prebiopsy.imaging.sampling import values_around, values_at
from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics.recipes.format import ImageName
from prebiopsy.radiomics.recipes.inputs import OVERRULE, SAME_EXAMINATION, Check, Lesion

REFERENCE_ADC = (750, 2500)  # real: 1,040 to 1,800
DARKEST_REFERENCE = 0.8  # its T2 signal over the median around the lesion; real: 1.03 or more
FURTHEST_REFERENCE_MM = 65  # real: 47
LEAST_IN_GLAND = 0.5  # of the reference region; real: 0.68 or more

_REMEDIES: dict[Check, str] = {
    "contrast": "Check which series each column names.",
    "adc": "Check the series, that it is not swapped with T2, and its unit (adc_unit).",
    "b_value": "Give a series with a nearer b-value.",
    "reference": "Outline healthy peripheral zone as the reference.",
    "examination": "Check that the files are of one examination.",
}


@dataclass(frozen=True)
class Objection:
    check: Check
    cause: str  # with the value that was measured

    def refusal(self) -> InputError:
        if self.check == "examination":
            how = f"If they are, and the outlines fit, give {SAME_EXAMINATION} as yes."
        else:
            how = f'If it is right as it is, give {OVERRULE} as "{self.check}".'
        return InputError(self.cause, remedy=f"{_REMEDIES[self.check]} {how}")


def about_reference(name: ImageName, image: Volume, lesion: Volume, reference: Volume) -> Iterator[Objection]:
    """Every intensity is divided by the reference's mean, so the wrong tissue moves every feature."""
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


def about_gland(gland: Volume, references: Iterable[Volume]) -> Iterator[Objection]:
    for reference in references:
        if (share := share_within(gland, reference)) < LEAST_IN_GLAND:
            yield Objection("reference", f"Only {share:.0%} of the reference region lies in the gland.")


def share_within(gland: Volume, region: Volume) -> float:
    return float(np.count_nonzero(values_at(gland.image, region.points_mm)) / len(region.points_mm))


def about_belonging(lesion: Lesion, volumes: Mapping[str, Volume]) -> Iterator[Objection]:
    """Signs that files come from different examinations. `volumes` has the images and masks by their columns."""
    overlaid: dict[str, list[str]] = {}
    for part in lesion.parts:
        for source in filter(None, (part.mask, part.reference)):
            overlaid.setdefault(source.column, [source.column]).append(part.image.name)
    if lesion.gland:
        overlaid[lesion.gland.column] = [lesion.gland.column, lesion.parts[0].image.name]
    if cause := mismatch({column: volume.identity for column, volume in volumes.items()}, overlaid.values()):
        yield Objection("examination", cause)
    for column, (_, *names) in overlaid.items():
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
