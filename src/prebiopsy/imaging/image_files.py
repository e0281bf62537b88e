"""NIfTI, NRRD and MetaImage files."""

import json
import locale
import math
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from prebiopsy.errors import InputError
from prebiopsy.files.reading import read_bytes
from prebiopsy.imaging.acquisition import Acquisition, field_strength_t, known_vendor, stated_contrast
from prebiopsy.imaging.sources import check_voxel_limit, sidecar_path

_NIFTI_SUFFIXES = (".nii", ".hdr", ".img")
_MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1e3, "um": 1e-3, "µm": 1e-3, "microns": 1e-3}
_LOCALE = threading.Lock()


@dataclass(frozen=True)
class StoredImage:
    """A file's voxels and header."""

    image: sitk.Image
    qform_apart_mm: float = 0  # how far a NIfTI file's qform is from its sform, which was followed


def read_file(path: Path) -> StoredImage:
    if path.name.lower().removesuffix(".gz").endswith(_NIFTI_SUFFIXES):
        from prebiopsy.imaging.nifti import read_nifti

        return StoredImage(*read_nifti(path))
    with unicode_paths():
        return StoredImage(_read_with_itk(path))


@contextmanager
def unicode_paths() -> Iterator[None]:
    """Let ITK open any path. It passes UTF-8 to the C library, which on Windows expects the local code page.

    This is the remedy of SimpleITK's FAQ, "How do I read an image with a special character in the filename?".
    """
    if sys.platform != "win32":
        yield
        return
    with _LOCALE:
        before = locale.setlocale(locale.LC_CTYPE)
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
        try:
            yield
        finally:
            locale.setlocale(locale.LC_CTYPE, before)


def _read_with_itk(path: Path) -> sitk.Image:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        kind = reader.GetImageIOFromFileName(str(path))
        if kind not in ("NrrdImageIO", "MetaImageIO"):
            raise InputError(
                "not a DICOM, NIfTI (.nii, .nii.gz), NRRD (.nrrd) or MetaImage (.mha, .mhd) file, or its "
                "header is damaged.",
                place=str(path),
                remedy="Export it in one of these formats.",
            )
        reader.SetImageIO(kind)
        reader.ReadImageInformation()
        if "complex" in sitk.GetPixelIDValueAsString(reader.GetPixelID()):
            raise InputError("its voxels are complex numbers.", place=str(path), remedy="Export the magnitude image.")
        check_voxel_limit(path, math.prod(reader.GetSize()) * reader.GetNumberOfComponents())
        image = reader.Execute()
    except RuntimeError:
        raise InputError(
            "cannot be read; it is damaged or cut short.", place=str(path), remedy="Copy or export it again."
        ) from None
    if (mm := _mm_per_unit(path)) != 1:
        image.SetSpacing([mm * length for length in image.GetSpacing()])
        image.SetOrigin([mm * length for length in image.GetOrigin()])
    return image


def _mm_per_unit(path: Path) -> float:
    """Read the header's unit of length, which ITK ignores: it takes every length for millimetres."""
    with path.open("rb") as file:
        header = re.split(rb"\r?\n\r?\n|ElementDataFile", file.read(2**16), maxsplit=1)[0].decode(errors="replace")
    stated = re.search(r"(?im)^(?:space ?units:|units:|DistanceUnits *=)(.*)", header)
    units = set(stated[1].lower().replace('"', " ").split()) - {"?", "???", "s", "ms"} if stated else set()
    factors = {_MM_PER_UNIT.get(re.sub(r"^millimet(er|re)s?$", "mm", unit), math.nan) for unit in units} or {1.0}
    if len(factors) > 1 or math.isnan(factor := factors.pop()):
        raise InputError(
            "its lengths are not all in mm, cm, m or µm.", place=str(path), remedy="Export it in millimetres."
        )
    return factor


def split_volumes(stored: sitk.Image) -> list[sitk.Image]:
    """Split an image that may have a fourth axis or several components into 3D volumes."""
    if (components := stored.GetNumberOfComponentsPerPixel()) > 1:
        return [sitk.VectorIndexSelectionCast(stored, index) for index in range(components)]
    if stored.GetDimension() == 2:
        return [sitk.JoinSeries([stored])]
    if stored.GetDimension() == 3:
        return [stored]
    return [part for index in range(stored.GetSize()[-1]) for part in split_volumes(stored[..., index])]


def sidecar_b_values(path: Path, count: int) -> list[float | None]:
    """Read each volume's b-value from the .bval file beside the image, if there is one."""
    beside = sidecar_path(path, ".bval")
    if not beside.is_file():
        return [None] * count
    try:
        values: list[float | None] = [float(word) for word in read_bytes(beside, max_bytes=1_000_000).split()]
    except ValueError:
        values = []
    if len(values) != count:
        raise InputError(f"expected {count} numbers, one for each volume of {path.name}.", place=str(beside))
    return values


def sidecar_acquisition(path: Path) -> Acquisition:
    """Read the scanner and contrast from dcm2niix's .json file beside the image, if there is one."""
    if (beside := sidecar_path(path, ".json")).is_file():
        with suppress(ValueError, TypeError, AttributeError):  # some other program's file
            header = json.loads(read_bytes(beside, max_bytes=1_000_000))
            kind = [str(term).upper() for term in header.get("ImageType", [])]
            return Acquisition(
                vendor=known_vendor(header.get("Manufacturer")),
                field_strength_t=field_strength_t(header.get("MagneticFieldStrength")),
                contrast=stated_contrast(kind, "", b_value=None, derived=True),
            )
    return Acquisition()
