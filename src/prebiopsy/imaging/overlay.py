"""Small pictures of outlines on an image, for checking by eye."""

import io
from collections.abc import Iterator, Mapping

import numpy as np
import SimpleITK as sitk
from PIL import Image
from scipy.ndimage import generate_binary_structure, morphological_gradient

from prebiopsy.imaging.geometry import affine, apply_affine, image_from, mask_indices, reorient_to_lps

PIXELS = 256
SMALLEST_VIEW_MM = 80
# Told apart with any colour vision. Later outlines are drawn over earlier ones.
COLOURS = {"gland": (0, 158, 115), "reference": (86, 180, 233), "second": (240, 228, 66), "lesion": (255, 94, 0)}
NAMES = {"lesion": "Lesion", "reference": "Reference region", "gland": "Gland", "second": "Second reader"}


def overlays(image: sitk.Image, outlines: Mapping[str, sitk.Image]) -> Iterator[tuple[str, bytes]]:
    """Yield a caption and a JPEG of the lesion's largest slice and, if that misses it, of the reference region's.

    `outlines` has the keys of `COLOURS`, "lesion" among them.
    """
    if image.GetSpacing()[2] * 1.5 > max(image.GetSpacing()):  # other planes are shown as they were acquired
        image = reorient_to_lps(image)
    size, spacing_mm = np.array(image.GetSize()), np.array(image.GetSpacing())
    points = {role: mask_indices(mask, image) for role, mask in outlines.items()}
    planes = {role: np.rint(at[:, 2]).clip(0, size[2] - 1).astype(int) for role, at in points.items()}
    low = np.min([at.min(axis=0) for at in points.values()], axis=0)
    high = np.max([at.max(axis=0) for at in points.values()], axis=0)
    if (low < -0.5).any() or (high > size - 0.5).any():  # show how the outline misses the image
        low, high = np.minimum(low, 0), np.maximum(high, size - 1)
    view_mm = max(SMALLEST_VIEW_MM, 1.1 * ((high - low) * spacing_mm)[:2].max())
    shown = [int(np.bincount(planes["lesion"]).argmax())]
    if "reference" in planes and shown[0] not in planes["reference"]:
        shown.append(int(np.bincount(planes["reference"]).argmax()))
    step = np.append(view_mm / PIXELS / spacing_mm[:2], 1)
    for plane in shown:
        matrix = affine(image) * np.append(step, 1)
        corner = (low + high) / 2 - step * (PIXELS - 1) / 2
        matrix[:3, 3] = apply_affine(affine(image), [*corner[:2], plane])
        view = image_from(np.zeros((1, PIXELS, PIXELS), np.uint8), matrix)
        yield f"slice {plane + 1} of {size[2]}", _draw_jpeg(image, outlines, view)


def _draw_jpeg(image: sitk.Image, outlines: Mapping[str, sitk.Image], view: sitk.Image) -> bytes:
    resampled = sitk.Resample(image, view, sitk.Transform(), sitk.sitkLinear, np.nan, sitk.sitkFloat32)
    grey = sitk.GetArrayFromImage(resampled)[0].astype(float)
    known = np.isfinite(grey)
    black, white = np.percentile(grey[known][::7], [0.5, 99.5]) if known.any() else (0, 1)
    grey[~known] = black
    levels = (np.clip((grey - black) / ((white - black) or 1), 0, 1) * 255).astype(np.uint8)
    colour = np.stack([levels] * 3, axis=-1)
    for role in (role for role in COLOURS if role in outlines):
        inside = sitk.GetArrayFromImage(sitk.Resample(outlines[role], view, interpolator=sitk.sitkNearestNeighbor))[0]
        colour[morphological_gradient(inside, footprint=generate_binary_structure(2, 1)) != 0] = COLOURS[role]
    file = io.BytesIO()
    Image.fromarray(colour).save(file, "JPEG", quality=80, subsampling=0)
    return file.getvalue()
