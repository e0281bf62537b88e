"""A small simulated MRI cohort, for trying `extract` without any scans. It depicts nobody."""

from functools import partial
from pathlib import Path

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.errors import needs_extra
from prebiopsy.files.reading import PathLike
from prebiopsy.files.staging import write_file
from prebiopsy.tables.writing import write_table

with needs_extra("imaging"):
    import SimpleITK as sitk

    from prebiopsy.imaging.image_files import unicode_paths
from prebiopsy.imaging.geometry import image_from

_FIELD_OF_VIEW_MM = np.array([72, 72, 42])
_T2_MM, _DIFFUSION_MM = np.array([0.6, 0.6, 3]), np.array([1.8, 1.8, 3])


def simulate_mri_cohort(folder: PathLike, *, men: int = 40, seed: int = 0) -> Path:
    """Write T2, ADC, DWI, zones and two readers' masks for each man, and return the manifest's path.

    Significant lesions are darker and more mottled and go with a higher PSA density, so a model has something
    to find. The manifest has the clinical columns that `develop` needs.
    """
    import pandas as pd

    rows = []
    for number in range(1, men + 1):
        rng = np.random.default_rng([seed, number])
        name, cancer = f"simulated-{number:03}", number % 3 == 1
        images, volume_ml = _examination(rng, cancer)
        for file, image in images.items():
            with unicode_paths():
                write_file(Path(folder, name, f"{file}.nii.gz"), partial(sitk.WriteImage, image))
        psa = volume_ml * rng.lognormal(np.log(0.17 if cancer else 0.12), 0.35)
        clinical = {
            "age": int(rng.integers(52, 78)),
            "psa": round(psa, 1),
            "prostate_volume": round(volume_ml),
        }
        files = {file: f"{name}/{file}.nii.gz" for file in images}
        rows.append({"patient": name, **clinical, "pirads": 3, "cspca": int(cancer), **files, "reference_label": 1})
    manifest = Path(folder, "simulated_manifest.csv")
    write_table(pd.DataFrame(rows), manifest)
    return manifest


def _examination(rng: np.random.Generator, cancer: bool) -> tuple[dict[str, sitk.Image], float]:
    """Simulate one man's images and masks, and return them with his gland's volume in mL."""
    from scipy.ndimage import gaussian_filter

    gland_mm = np.array([26, 20, 18]) * rng.uniform(0.85, 1.1)
    angle = rng.choice([-1, 1]) * rng.uniform(0.5, 1.1)
    centre_mm = 0.75 * gland_mm * [np.sin(angle), np.cos(angle), rng.uniform(-0.2, 0.2)]
    lesion_mm = rng.uniform(4, 6.5, 3)
    darkness = rng.normal(0.45 if cancer else 0.33, 0.07)
    mottling = rng.lognormal(np.log(0.16 if cancer else 0.1), 0.3)

    def tissue(spacing_mm: Floats, around: float, transition: float, peripheral: float, lesion: float) -> Floats:
        at = _points_mm(spacing_mm)
        values = np.choose(_zones(at, gland_mm), [around, peripheral, transition])
        texture = gaussian_filter(rng.normal(size=values.shape), 1.2 / spacing_mm[::-1])
        inside = _in_ellipsoid(at, centre_mm, lesion_mm)
        values = np.where(inside, lesion, values) * (1 + np.where(inside, mottling, 0.08) * texture / texture.std())
        noise = rng.normal(0, 0.02 * peripheral, values.shape)
        return np.asarray(gaussian_filter(values, (0, 0.7, 0.7)) + noise)

    at = _points_mm(_T2_MM)
    coil = rng.uniform(0.7, 1.4) * np.exp(at @ rng.normal(0, 0.004, 3))
    redrawn = _in_ellipsoid(at, centre_mm + rng.normal(0, 0.5, 3), lesion_mm * rng.uniform(0.85, 1.15, 3))
    images = {
        "t2": _image(coil * tissue(_T2_MM, 170, 280, 450, 450 * (1 - darkness)), _T2_MM),
        "adc": _image(tissue(_DIFFUSION_MM, 900, 1300, 1700, 1700 * (1 - darkness)), _DIFFUSION_MM),
        "dwi": _image(tissue(_DIFFUSION_MM, 40, 70, 60, 60 * (1 + 2 * darkness)), _DIFFUSION_MM),
        "mask": _image(_in_ellipsoid(at, centre_mm, lesion_mm), _T2_MM),
        "second_mask": _image(redrawn, _T2_MM),
        "reference": _image(_zones(at, gland_mm), _T2_MM),
    }
    return images, float(4 / 3 * np.pi * gland_mm.prod() / 1000)


def _points_mm(spacing_mm: Floats) -> Floats:
    """Return the (x, y, z) of every voxel, relative to the middle of the gland."""
    counts = np.rint(_FIELD_OF_VIEW_MM / spacing_mm).astype(int)
    return np.asarray((np.moveaxis(np.indices(counts[::-1])[::-1], 0, -1) - (counts - 1) / 2) * spacing_mm)


def _in_ellipsoid(at: Floats, centre_mm: Floats, radii_mm: Floats) -> np.ndarray:
    return np.asarray((((at - centre_mm) / radii_mm) ** 2).sum(axis=-1) <= 1)


def _zones(at: Floats, gland_mm: Floats) -> np.ndarray:
    """Label the peripheral zone 1 and the transition zone 2."""
    gland = _in_ellipsoid(at, np.zeros(3), gland_mm)
    return np.asarray(gland * (1 + _in_ellipsoid(at, gland_mm * [0, -0.35, 0], gland_mm * 0.72)))


def _image(values: np.ndarray, spacing_mm: Floats) -> sitk.Image:
    matrix = np.diag([*spacing_mm, 1])
    matrix[:3, 3] = (spacing_mm - _FIELD_OF_VIEW_MM) / 2
    return image_from(np.rint(values.astype(float)).clip(0).astype(np.uint16), matrix)
