"""Drafting a manifest for `extract` from the series and segments of a DICOM export."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from prebiopsy.imaging.acquisition import is_near_b_value
from prebiopsy.imaging.inventory.listing import ListedSeries
from prebiopsy.imaging.masks.segments import Segment
from prebiopsy.imaging.plain_names import is_safe_name
from prebiopsy.wording import listed

# For the person who completes the draft. Their cells go into no other file.
TO_DO, DESCRIPTIONS = LOCAL_COLUMNS = ("to_do", "descriptions_may_identify_patients")
_COLUMNS = (
    *("patient", "study", "t2", "t2_series", "adc", "adc_series", "dwi", "dwi_series"),
    *("mask", "label", "reference", "reference_label", "gland_mask", "gland_label", *LOCAL_COLUMNS),
)
_ROLES = {  # the first that fits a name counts
    "lesion": r"lesion|tumou?r|gtv|cancer|(?<![a-z])(cs)?pca(?![a-z])|target|pi-?rads|finding",
    "reference": r"(?<![a-z])ref|normal|healthy|peripheral|(?<![a-z])pz(?![a-z])",
    "zones": r"zon(e|al)",
    "organ": r"(?<![a-z])[tc]z(?![a-z])|transition|central|bladder|rectum|urethra|vesicle|bundle",
    "gland": r"prostat(?!ex)|gland|(?<![a-z])wg(?![a-z])",
}
_ON_DIFFUSION = re.compile(r"(?<![a-z])(adc|dwi)(?![a-z])", re.IGNORECASE)
Row = Mapping[str, str | Path]


@dataclass(frozen=True)
class Needs:
    """What the manifest is to hold. By default, all that any published recipe reads."""

    images: tuple[str, ...] = ("t2", "adc", "dwi")
    reference: bool = True
    b_value: float | None = None

    def served_by(self, series: ListedSeries, contrast: str) -> bool:
        if contrast not in series.contents or series.plane != "axial":
            return False
        if contrast != "dwi" or self.b_value is None or not series.b_values:
            return True
        return any(is_near_b_value(b_value, self.b_value) for b_value in series.b_values)


@dataclass(frozen=True)
class _Outline:
    file: Path
    segment: Segment
    role: str  # a key of _ROLES, or empty
    label: str


def draft_manifest(studies: Sequence[Sequence[ListedSeries]], folder: Path, needs: Needs) -> tuple[Row, ...]:
    """Draft a row for each lesion. Where two series or segments fit, the cell is empty and `to_do` names them."""
    rows: list[Row] = []
    for study in studies:
        if any(series.contents for series in study):
            rows += _draft_study(study, folder, needs)
    always = {"mask", "label", TO_DO, *needs.images, *(("reference", "reference_label") if needs.reference else ())}
    used = [name for name in _COLUMNS if name in always or any(row.get(name) for row in rows)]
    return tuple({name: row.get(name, "") for name in used} for row in rows)


def _draft_study(study: Sequence[ListedSeries], folder: Path, needs: Needs) -> list[Row]:
    # A bare number could be joined by mistake to the numbers of a clinical table.
    row: dict[str, str | Path] = {"patient": f"scanned-{study[0].patient}", "study": str(study[0].study)}
    to_do, descriptions = [], []
    for contrast in needs.images:
        candidates = [series for series in study if needs.served_by(series, contrast)]
        candidates = [series for series in candidates if not series.problem] or candidates
        descriptions += [f'series {each.number} "{each.description}"' for each in candidates if each.description]
        if len(candidates) == 1:
            (one,) = candidates
            row |= {contrast: one.path, f"{contrast}_series": one.number if one.needs_number else ""}
            if one.problem:
                to_do.append(f"{contrast}: {one.problem}")
        elif candidates:
            options = (f"series {each.number} in {each.path.relative_to(folder)}" for each in candidates)
            to_do.append(f"{contrast}: choose {listed(options, last='or')}.")
        else:
            near = f" near b = {needs.b_value:g}" if contrast == "dwi" and needs.b_value is not None else ""
            to_do.append(f"{contrast}: no axial series{near} was found.")

    outlines = _outlines(study)
    descriptions += [f"segment {each.segment.with_name()}" for each in outlines if not is_safe_name(each.segment.name)]
    by_role = {role: [each for each in outlines if each.role == role] for role in (*_ROLES, "")}
    lesions = by_role["lesion"] or (by_role[""] if len(by_role[""]) == 1 else [])
    if 0 < len(on_diffusion := [each for each in lesions if _ON_DIFFUSION.search(each.file.name)]) < len(lesions):
        lesions = [each for each in lesions if each not in on_diffusion]
        to_do.append(_to_do_text("adc_mask or dwi_mask, if drawn there", on_diffusion, folder))
    if needs.reference and len(by_role["reference"]) == 1:
        row |= {"reference": by_role["reference"][0].file, "reference_label": by_role["reference"][0].label}
    elif needs.reference:
        to_do.append(_to_do_text("reference", by_role["reference"] or by_role["zones"], folder))
    if len(by_role["gland"]) == 1:
        row |= {"gland_mask": by_role["gland"][0].file, "gland_label": by_role["gland"][0].label}
    if not lesions:
        to_do.append(_to_do_text("mask", by_role[""], folder))
    row |= {TO_DO: " ".join(to_do), DESCRIPTIONS: ", ".join(dict.fromkeys(descriptions))}
    return [row | {"mask": lesion.file, "label": lesion.label} for lesion in lesions] or [row]


def _outlines(study: Sequence[ListedSeries]) -> list[_Outline]:
    """List a study's segments with their roles and labels.

    A segment's role follows from its name, else from its file's. Its label is its name only if that is safe.
    """
    segments = [entry for series in study for entry in series.segments]
    outlines = []
    for file, segment in segments:
        namesakes = sum(path == file and other.name.casefold() == segment.name.casefold() for path, other in segments)
        by_name = namesakes == 1 and segment.name[:1].isalpha() and is_safe_name(segment.name)
        role = _role(segment.name) or _role(file.name)
        outlines.append(_Outline(file, segment, role, segment.name if by_name else f"number {segment.number}"))
    return outlines


def _role(name: str) -> str:
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, name, re.IGNORECASE)), "")


def _to_do_text(column: str, outlines: Sequence[_Outline], folder: Path) -> str:
    options = listed((f"{each.segment} in {each.file.relative_to(folder)}" for each in outlines), last="or")
    return f"{column}: choose {options}." if outlines else f"{column}: add the outline's file."
