"""One reader for every image format."""

from pathlib import Path

import SimpleITK as sitk

from prebiopsy.errors import InputError
from prebiopsy.files import PathLike


def read_image(path: PathLike) -> sitk.Image:
    """The volume in a NIfTI, NRRD or MetaImage file, in its stored pixel type and without its header."""
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    try:
        image = sitk.ReadImage(str(path))
    except RuntimeError:
        raise InputError(f"{path}: not a readable NIfTI, NRRD or MetaImage file.") from None
    for key in image.GetMetaDataKeys():
        image.EraseMetaData(key)
    return image
