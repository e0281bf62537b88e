"""One reader for every image format."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import SimpleITK as sitk

from prebiopsy.arrays import Floats
from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike
from prebiopsy.imaging.acquisition import Acquisition, Contrast, StatedContrast
from prebiopsy.imaging.geometry import image_like
from prebiopsy.imaging.identity import Identity
from prebiopsy.imaging.image_files import read_file, sidecar_acquisition, sidecar_b_values, split_volumes
from prebiopsy.imaging.sampling import sample_points
from prebiopsy.imaging.sources import is_dicom
from prebiopsy.wording import listed


@dataclass(frozen=True)
class Volume:
    """An image or mask, with the facts of its header and notes on how it was read."""

    image: sitk.Image
    notes: tuple[str, ...] = ()
    damaged_files: tuple[InputError, ...] = ()  # beside it, which may have belonged to it
    identity: Identity = field(default_factory=Identity)
    b_value: float | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)
    number: str = ""  # of the series or the segment
    lossy: bool = False
    qform_apart_mm: float = 0
    unapplied_factor: float = 1  # what Philips's scale slope would multiply the values by

    @cached_property
    def points_mm(self) -> Floats:
        """A sample of a mask's voxel centres, in patient coordinates."""
        return sample_points(self.image)

    def remarks(self) -> list[str]:
        """Return the notes, and one more for a qform or a Philips scale slope that was not applied."""
        remarks = list(self.notes)
        if self.qform_apart_mm:
            remarks.append(f"its sform was followed, which lies up to {self.qform_apart_mm:.1f} mm from its qform")
        if self.unapplied_factor != 1:
            remarks.append(
                f"values are as displayed, without the factor {self.unapplied_factor:.4g} of Philips's scale slope"
            )
        return remarks

    def warnings(self) -> list[str]:
        return ["It was stored with lossy compression, which changes its texture."] if self.lossy else []


@dataclass(frozen=True)
class _Candidate:
    text: str
    b_value: float | None
    kind: tuple[str, ...] = ()
    contrast: StatedContrast | None = None
    is_localiser: bool = False


def read_image(
    path: PathLike,
    *,
    series: int | str | None = None,
    b_value: float | None = None,
    volume: int | None = None,
) -> sitk.Image:
    """Read a 3D image. Where the path holds several and none is chosen, the error lists what is there.

    Parameters
    ----------
    path : path
        A DICOM folder or file, or a NIfTI, NRRD or MetaImage file. One file of a classic DICOM series stands for
        the whole series.
    series : int or str, optional
        The series's number or description.
    b_value : float, optional
        The volume's b-value, in s/mm².
    volume : int, optional
        The volume's number, from 1.

    Returns
    -------
    SimpleITK.Image
        The voxels and their grid, without the header.

    Examples
    --------
    >>> import SimpleITK as sitk, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sitk.WriteImage(sitk.Image(5, 4, 3, sitk.sitkInt16), f"{folder}/t2.nii.gz")
    ...     read_image(f"{folder}/t2.nii.gz").GetSize()
    (5, 4, 3)
    """
    return read_volume(path, series=series, b_value=b_value, volume=volume).image


def read_volume(
    path: PathLike,
    *,
    series: int | str | None = None,
    b_value: float | None = None,
    volume: int | None = None,
    contrast: Contrast | None = None,
    near_b_value: float | None = None,
) -> Volume:
    """Read an image as `read_image` does, with its header's facts.

    `contrast` tells ADC from DWI in one series, and `near_b_value` chooses among DWI.
    """
    path = Path(path)
    choose = partial(_choose_volume, path, volume=volume, contrast=contrast, near_b_value=near_b_value)
    if holds_dicom(path):
        return _read_dicom(path, series, contrast, partial(choose, b_value=b_value))
    stored = read_file(path)
    images = split_volumes(stored.image)
    b_values = sidecar_b_values(path, len(images))
    candidates = [_Candidate("b-value not given" if b is None else f"b = {b:g}", b) for b in b_values]
    if b_values == [None]:  # a b-value that the user gives then describes the image, and chooses nothing
        b_values, b_value = [b_value], None
    index, notes = choose(candidates, b_value=b_value)
    chosen = images[index]
    return Volume(
        image_like(sitk.GetArrayViewFromImage(chosen), chosen) if chosen.GetMetaDataKeys() else chosen,
        notes,
        b_value=b_values[index],
        acquisition=replace(sidecar_acquisition(path), b_values=_distinct(b_values)),
        qform_apart_mm=stored.qform_apart_mm,
    )


def _read_dicom(
    path: Path,
    series: int | str | None,
    contrast: Contrast | None,
    choose: Callable[[Sequence[_Candidate]], tuple[int, tuple[str, ...]]],
) -> Volume:
    from prebiopsy.imaging.dicom.stacks import (
        check_end_slices,
        choose_series,
        is_localiser,
        read_stack,
        split_into_stacks,
    )

    found, damaged = choose_series(path, None if series is None else str(series), contrast or "image")
    volumes = split_into_stacks(found)
    candidates = [
        _Candidate(
            text=str(stack),
            b_value=stack.b_value,
            kind=stack.kind,
            contrast=found.contrast_of(stack.frames[0]),
            is_localiser=is_localiser(stack, volumes),
        )
        for stack in volumes
    ]
    index, notes = choose(candidates)
    stack = volumes[index]
    factor = stack.frames[0].scaling.philips_factor
    philips_scale = factor != 1 and contrast in ("t2", "dwi")
    if philips_scale:
        notes += (f"multiplied by {factor:.4g} for Philips's scale slope, as dcm2niix does",)
    image = read_stack(stack, philips_scale=philips_scale)
    check_end_slices(found, volumes, stack)
    return Volume(
        image,
        notes=notes,
        damaged_files=tuple(damaged[:3]),
        identity=Identity(found.patient_key, found.coordinates_key),
        b_value=stack.b_value,
        acquisition=Acquisition(
            vendor=found.vendor,
            field_strength_t=found.field_strength_t,
            b_values=_distinct(each.b_value for each in volumes),
            contrast=candidates[index].contrast,
        ),
        number=found.number,
        lossy=found.lossy,
        unapplied_factor=1 if philips_scale else factor,
    )


def _distinct(b_values: Iterable[float | None]) -> tuple[float, ...]:
    return tuple(sorted({b_value for b_value in b_values if b_value is not None}))


def holds_dicom(path: Path) -> bool:
    if not path.exists():
        raise InputError("no such file or folder.", place=str(path), remedy="Check the path.")
    return path.is_dir() or is_dicom(path)


def _choose_volume(
    path: Path,
    candidates: Sequence[_Candidate],
    *,
    b_value: float | None,
    volume: int | None,
    contrast: Contrast | None,
    near_b_value: float | None,
) -> tuple[int, tuple[str, ...]]:
    """Return the index of the one volume that fits the choices, with a note if there were several."""
    matching = [
        index
        for index, candidate in enumerate(candidates)
        if (volume == index + 1 if volume is not None else not candidate.is_localiser)
        and (b_value is None or (candidate.b_value is not None and abs(candidate.b_value - b_value) < 0.5))
    ]
    if contrast == "adc":
        matching = [index for index in matching if candidates[index].contrast == "adc"] or matching
    elif contrast == "dwi":
        matching = [index for index in matching if candidates[index].contrast not in ("adc", "exponential")] or matching
        if near_b_value is not None:
            off = {index: abs((candidates[index].b_value or 0) - near_b_value) for index in matching}
            matching = [index for index in matching if off[index] == min(off.values())]
        if len({candidates[index].b_value for index in matching}) == 1:
            matching = [
                index for index in matching if {"ISOTROPIC", "TRACEW"} & set(candidates[index].kind)
            ] or matching
    if len(matching) != 1:
        available = listed(
            (f"volume {number} ({candidate.text})" for number, candidate in enumerate(candidates, 1)), most=20
        )
        problem = "more than one volume fits" if matching else "no volume fits the choice"
        columns = " or ".join(f"{contrast or 'image'}_{suffix}" for suffix in ("b_value", "volume_number"))
        raise InputError(
            f"{problem}. It holds {available}.",
            place=str(path),
            remedy=f"Choose one; in a manifest, with a column {columns}.",
        )
    (index,) = matching
    if len(candidates) == 1:
        return index, ()
    return index, (f"volume {index + 1} of {len(candidates)} ({candidates[index].text})",)
