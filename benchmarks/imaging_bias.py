"""How far a lesion's normalised mean moves under an added gradient, for each of N4's masks.

    python benchmarks/imaging_bias.py

PREBIOPSY_TEST_DATA names the public test data. Prints the median and largest change, as in docs/recipes.md.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prebiopsy.imaging.geometry import image_like
from prebiopsy.radiomics.recipes import load_recipe, measure_lesion

LOG_GRADIENT_PER_MM = 0.004
MEANS = ["T2-original_firstorder_Mean", "ADC-original_firstorder_Mean"]


def tilted(path: Path, axis: int, copy: Path) -> Path:
    image = sitk.ReadImage(path, sitk.sitkFloat64)
    voxels = sitk.GetArrayFromImage(image)
    at_mm = np.indices(voxels.shape)[2 - axis] * image.GetSpacing()[axis]
    sitk.WriteImage(image_like(voxels * np.exp((at_mm - at_mm.mean()) * LOG_GRADIENT_PER_MM), image), copy)
    return copy


def changes(study: Path, mask: str | None, scratch: Path) -> np.ndarray:
    """By the gradient's axis, then by image."""
    recipe = load_recipe("corsi_2022").to_dict()
    for image in recipe["images"].values():
        image["bias_correction"] = mask and {"mask": mask}
    outlines = {"mask": study / "sphere_1.nii.gz", "reference": study / "zones_ai.nii.gz", "reference_label": 1}

    def means(images: dict[str, Path]) -> np.ndarray:
        return np.array([*measure_lesion(recipe, features=MEANS, **images, **outlines).features.values()])

    plain = {name: study / f"{name}.nii.gz" for name in ("t2", "adc")}
    moved = [
        means({name: tilted(path, axis, scratch / f"{name}.mha") for name, path in plain.items()}) for axis in (0, 1)
    ]
    return np.abs(moved / means(plain) - 1)


if __name__ == "__main__":
    mri = Path(os.environ["PREBIOPSY_TEST_DATA"]) / "data" / "mri"
    with tempfile.TemporaryDirectory() as scratch:
        for mask in (None, "otsu", "positive"):
            cells = []
            for kind in ("cohort", "full"):
                found = np.concatenate([changes(study, mask, Path(scratch)) for study in mri.glob(f"{kind}/Prostate*")])
                cells += [f"{np.median(column):.1%} ({column.max():.1%})" for column in found.T]
            print(f"| {mask or 'No N4'} | {' | '.join(cells)} |")
