"""What each series of a DICOM export holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from prebiopsy.errors import InputError
from prebiopsy.imaging.dicom.headers import SEGMENTATIONS, Series
from prebiopsy.imaging.dicom.stacks import Stack, is_localiser, plane_name, split_into_stacks, stack_affine
from prebiopsy.imaging.masks.dicom import segments_in
from prebiopsy.imaging.masks.segments import Segment


@dataclass(frozen=True)
class ListedSeries:
    """One series, or one file of masks. Patients and their studies are numbered in the order of their folders."""

    patient: int
    study: int
    path: Path  # what a manifest names
    number: str = ""
    description: str = ""
    contents: tuple[str, ...] = ()  # of "t2", "adc", "dwi" and "mask"
    plane: str = ""
    volumes: int = 0
    size: str = ""
    b_values: tuple[float, ...] = ()
    segments: tuple[tuple[Path, Segment], ...] = ()
    needs_number: bool = False  # other series share the path
    problem: str = ""


def list_studies(found: Sequence[Series]) -> list[list[ListedSeries]]:
    """Group series into studies, patient by patient, and describe each series."""
    patients: dict[str, dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in sorted(found, key=lambda series: series.files[0]):
        patients[series.patient_key or series.study_key][series.study_key].append(series)
    numbers_under: dict[Path, Counter[str]] = defaultdict(Counter)
    for series in found:
        own_folders = {file.parent for file in series.files}
        for folder in own_folders.union(*(own.parents for own in own_folders)):
            numbers_under[folder][series.number] += 1 if series.frames else 0
    listing = []
    for patient, studies in enumerate(patients.values(), 1):
        for study, members in enumerate(studies.values(), 1):
            members.sort(key=lambda series: series.number.zfill(12))
            listing.append([_describe(one, patient, study, numbers_under[one.folder]) for one in members])
    return listing


def _describe(series: Series, patient: int, study: int, numbers_beside: Counter[str]) -> ListedSeries:
    volumes: list[Stack] = []
    segments: list[tuple[Path, Segment]] = []
    problem, size = "", ""
    try:
        if series.modality in SEGMENTATIONS:
            segments = [(file, segment) for file in series.files for segment in segments_in(file)]
        elif series.frames:
            every = split_into_stacks(series)
            volumes = [volume for volume in every if not is_localiser(volume, every)]
            size = " × ".join(map(str, (*volumes[0].frames[0].size, len(volumes[0].frames))))
            for volume in volumes:
                stack_affine(volume)
    except InputError as error:
        in_own_folder = str(error.place) == str(series.files[0].parent)  # which the listing shows anyway
        problem = (error.at("") if in_own_folder else error).without_options()
    contents = _contrasts(series, volumes) if series.modality == "MR" else ()
    if segments:
        contents = ("mask",)
    shared = bool(series.frames) and numbers_beside.total() > 1
    by_number = shared and bool(series.number) and numbers_beside[series.number] == 1
    if shared and not by_number and series.folder != series.files[0].parent:
        problem = problem or "Its files are spread over several folders. Move them into one of their own."
    return ListedSeries(
        patient=patient,
        study=study,
        number=series.number,
        description=series.description,
        contents=contents,
        plane="/".join(sorted(set(map(plane_name, [volume.frames[0] for volume in volumes] or series.frames)))),
        volumes=len(volumes),
        size=size,
        b_values=tuple(sorted({v.b_value for v in volumes if v.b_value is not None and "dwi" in contents})),
        segments=tuple(segments),
        path=series.files[0] if segments or (shared and not by_number) else series.folder,
        needs_number=by_number,
        problem=problem,
    )


def _contrasts(series: Series, volumes: Sequence[Stack]) -> tuple[str, ...]:
    """Return the contrasts that the header states, or else those that the description suggests."""
    name, frames = series.description.lower(), [volume.frames[0] for volume in volumes] or series.frames[:1]
    if not frames or re.search(r"locali[sz]er|scout|survey", name):
        return ()
    stated = {series.contrast_of(frame) for frame in frames}
    if stated & {"adc", "dwi", "exponential"}:
        return tuple(contrast for contrast in ("adc", "dwi") if contrast in stated)
    if re.search(r"adc|apparent diffusion", name):
        return ("adc",)
    if any("DIFFUSION" in frame.kind or frame.b_value for frame in frames) or re.search(r"dwi|diff|trace", name):
        return () if any("FA" in frame.kind for frame in frames) else ("dwi",)
    return ("t2",) if "t2" in stated or re.search(r"t2(?!\*|[ _-]?(star|map))", name) else ()
