"""Detecting whether an image or mask has changed since its features were computed."""

import hashlib
import os
import re
from pathlib import Path

from prebiopsy.errors import InputError
from prebiopsy.imaging.sources import files_under, is_dicom, listing_signature, sibling_files, sidecar_path


def content_signature(path: Path) -> str:
    """Hash the files that a path refers to.

    Files are hashed. DICOM folders can be huge, so the names, sizes and times of their files stand in for
    them.
    """
    digest = hashlib.sha256()
    try:
        if path.is_dir():
            digest.update(listing_signature(files_under(path)).encode())
        elif is_dicom(path) and not _is_dicom_mask(path):
            digest.update(os.fsencode(path.name) + listing_signature(sibling_files(path)).encode())
        else:
            for file in (path, *_companion_files(path)):
                with file.open("rb") as content:
                    digest.update(hashlib.file_digest(content, "sha256").digest())
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}).", place=str(path), remedy="Check the path.") from None
    return digest.hexdigest()


def _is_dicom_mask(path: Path) -> bool:
    from prebiopsy.imaging.dicom.headers import SEGMENTATIONS, find_series

    return any(series.modality in SEGMENTATIONS for series in find_series(path)[0])


def _companion_files(path: Path) -> list[Path]:
    """List the sidecars of a file, and the data files of a detached header."""
    companions = [sidecar_path(path, suffix) for suffix in (".bval", ".json", ".hdr", ".hdr.gz", ".img", ".img.gz")]
    if path.suffix.lower() in (".mhd", ".nhdr"):
        named = re.findall(rb"(?im)^(?:ElementDataFile\s*=|data ?file:)\s*(.+?)\s*$", path.read_bytes())
        companions += [path.parent / os.fsdecode(name) for name in named]
    return [file for file in companions if file.is_file()]
