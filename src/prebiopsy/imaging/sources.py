"""Finding the files that an image's path refers to."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from prebiopsy.errors import InputError

MAX_VOXELS = 300_000_000
MAX_FILES = 2_000_000
# Results are often saved in the export itself, and must not count as a change to it.
_NOT_DICOM = (".csv", ".tsv", ".txt", ".xlsx", ".html", ".json", ".yaml", ".nii", ".nii.gz", ".nrrd", ".mha")
_FIRST_TAGS = {bytes([group, 0, element, 0]) for group in (2, 8) for element in (0, 1, 5, 8, 0x12, 0x16)}


def is_dicom(path: Path) -> bool:
    """Detect DICOM by content, since exports name files freely. Old files start with a tag instead of the marker."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}).", place=str(path), remedy="Check the path.") from None
    return start[128:] == b"DICM" or (len(start) == 132 and start[:4] in _FIRST_TAGS)


def files_under(folder: Path, suffixes: tuple[str, ...] = ()) -> list[Path]:
    """List, recursively and in a fixed order, the files with these suffixes or, with none, all that may be DICOM."""
    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders.sort()
        files += _candidates(Path(parent), names, suffixes)
        if len(files) > MAX_FILES:
            raise InputError(f"more than {MAX_FILES:,} files.", place=str(folder), remedy="Name a folder further down.")
    return files


def sibling_files(file: Path) -> list[Path]:
    """List a file and the others in its folder that may be DICOM."""
    return sorted({file, *_candidates(file.parent, (path.name for path in file.parent.iterdir()))})


def _candidates(folder: Path, names: Iterable[str], suffixes: tuple[str, ...] = ()) -> list[Path]:
    def fits(name: str) -> bool:
        return name.endswith(suffixes) if suffixes else not name.endswith(_NOT_DICOM)

    # macOS leaves a "._" companion beside each file that it copies to another kind of disk.
    kept = (name for name in sorted(names) if not name.startswith("._") and fits(name.lower()))
    return [path for name in kept if (path := folder / name).is_file()]


def listing_signature(files: Iterable[Path]) -> str:
    """Hash the names, sizes and times of files."""
    facts = ((file.name, (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file in files)
    return hashlib.sha256(ascii(list(facts)).encode()).hexdigest()


def check_voxel_limit(path: Path, voxels: int) -> None:
    if voxels > MAX_VOXELS:
        raise InputError(
            f"{voxels:,} voxels, more than the limit of {MAX_VOXELS:,}.", place=str(path), remedy="Crop the image."
        )


def sidecar_path(path: Path, suffix: str) -> Path:
    """Name the file in which converters keep what NIfTI cannot hold: b-values in .bval, and the rest in .json."""
    return path.with_name(path.name.removesuffix(".gz")).with_suffix(suffix)
