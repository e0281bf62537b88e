"""Wording and writing what `scan` and `extract` found."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from prebiopsy.errors import InputError
from prebiopsy.files.ownership import OVERWRITE_OR_MOVE, refuse_overwriting, write_with_companions
from prebiopsy.files.reading import PathLike
from prebiopsy.radiomics.batch.agreement import GOOD_ICC
from prebiopsy.radiomics.batch.readings import FILE_ENDING, Redrawing
from prebiopsy.report.document.blocks import Block, Bullets, Paragraph, TableBlock
from prebiopsy.report.document.html import data_uri, render
from prebiopsy.studies.extract import Extraction
from prebiopsy.studies.scan import Scan
from prebiopsy.tables.writing import check_writable, table_bytes, write_table
from prebiopsy.wording import counted, decimal, significant

if TYPE_CHECKING:
    from prebiopsy.imaging.inventory.listing import ListedSeries

ICC_GRADES = {"Below 0.50": -np.inf, "0.50 to 0.75": 0.5, "0.75 to 0.90": 0.75, "0.90 or more": 0.9}
REDRAWINGS: dict[Redrawing, str] = {"second_reader": "between two readers", "perturbations": "under perturbed outlines"}
WORST_SHOWN = 15
FAULTS_SHOWN = 10
FEWEST_TIME_POINTS = 3
MAY_IDENTIFY = (
    "Descriptions are copied from the headers and may identify patients. Keep this list and the draft to yourself."
)


def summary(result: Extraction | Scan) -> list[Block]:
    return _scan_summary(result) if isinstance(result, Scan) else _extraction_summary(result)


def _headline(result: Extraction) -> str:
    total, doubtful = len(result.outcomes), sum(bool(outcome.warnings) for outcome in result.outcomes)
    reused = f" ({result.reused:,} kept from an earlier run)" if result.reused else ""
    values = counted(len(result.recipe.feature_names), "value")
    measured = f"{total - result.failed:,} of {total:,} lesions measured{reused}, with {values} each."
    return f"{measured} With warnings: {doubtful:,}." if doubtful else measured


def _extraction_summary(result: Extraction) -> list[Block]:
    rows = zip(result.manifest.row_numbers, result.outcomes, strict=True)
    failures = [f"Row {number} failed. {outcome.status}" for number, outcome in rows if not outcome.ok]
    robust = [
        f"{np.count_nonzero(found.icc >= GOOD_ICC):,} of {len(found.icc):,} features have an ICC of at least"
        f" {GOOD_ICC:g} {REDRAWINGS[redrawing]}."
        for redrawing, found in result.agreements.items()
    ]
    return [Paragraph(_headline(result)), Bullets([*_first_few(failures), *robust, *result.notes])]


def _scan_summary(result: Scan) -> list[Block]:
    header = ("Series", "Description", "Holds", "Plane", "Size", "Details", "Path")
    tables = []
    for (patient, study), members in groupby(result.series, lambda series: (series.patient, series.study)):
        rows = [_scan_row(alike, result.folder) for alike in _group_time_points(members)]
        tables.append(TableBlock(f"Patient scanned-{patient}, study {study}", header, rows, numbers=False))
    return [*tables, Bullets([*_first_few([*result.unreadable]), *result.notes, MAY_IDENTIFY])]


def _group_time_points(study: Iterable["ListedSeries"]) -> Iterator[list["ListedSeries"]]:
    """Group the time points of a dynamic study that was stored as a series for each. Other series stay alone."""

    def kind(series: "ListedSeries") -> object:
        if series.contents or series.problem:
            return series
        return re.sub(r"[\d.]+", "", series.description), series.plane, series.size

    for _, members in groupby(study, kind):
        alike = list(members)
        yield from [alike] if len(alike) >= FEWEST_TIME_POINTS else ([series] for series in alike)


def _scan_row(alike: list["ListedSeries"], folder: Path) -> list[str]:
    series, number = alike[0], alike[0].number
    details = [", ".join(segment.with_name() for _, segment in series.segments), series.problem]
    if len(alike) > 1:
        number, details = f"{number} to {alike[-1].number}", [f"{len(alike)} series of one kind"]
    elif series.b_values:
        details.insert(0, f"b = {', '.join(f'{b:g}' for b in series.b_values)}")
    elif series.volumes > 1:
        details.insert(0, f"{series.volumes} volumes")
    holds = " + ".join("Segments" if content == "mask" else content.upper() for content in series.contents)
    path = Path(os.path.commonpath([each.path for each in alike])).relative_to(folder)
    return [number, series.description, holds, series.plane, series.size, " ".join(filter(None, details)), str(path)]


def _first_few(faults: list[str]) -> list[str]:
    if len(faults) <= FAULTS_SHOWN:
        return faults
    return [*faults[:FAULTS_SHOWN], f"And {len(faults) - FAULTS_SHOWN:,} more."]


def extraction_files(out: PathLike) -> tuple[Path, Path, Path, Path]:
    """Name the table, its quality-control page, its table of ICCs and its redrawn outlines' values."""
    check_writable(out)
    table = Path(out)
    page, redrawn = (table.with_name(table.stem + ending) for ending in ("_quality.html", FILE_ENDING))
    return table, page, table.with_stem(f"{table.stem}_icc"), redrawn


def save_extraction(result: Extraction, out: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write the table, the quality-control page and what redrawn outlines gave. Returns the files."""
    table, page, icc, redrawn = files = extraction_files(out)
    for file in files:
        refuse_overwriting(file, [result.manifest.path])
    features = table_bytes(result.to_frame(), table)
    others = {
        redrawn: result.readings.to_bytes() if result.readings else None,
        icc: table_bytes(result.agreement_frame(), icc) if result.agreements else None,
    }
    write_with_companions(table, features, {page: quality_page(result).encode(), **others}, overwrite=overwrite)
    return [table, page, *(file for file, content in others.items() if content)]


def quality_page(result: Extraction) -> str:
    """Render every lesion's outlines on its images: failed rows first, then by their number of warnings."""
    from prebiopsy.imaging.overlay import COLOURS, NAMES
    from prebiopsy.radiomics.batch.manifest import input_cells

    cells = input_cells(result.manifest, result.recipe)
    drawn = {role for outcome in result.outcomes for picture in outcome.pictures for role in picture.roles}
    rows = list(zip(result.manifest.row_numbers.tolist(), cells, result.outcomes, strict=True))
    return render(
        "extraction.html",
        title=f"Quality control of {result.manifest.name}",
        result=result,
        rows=sorted(rows, key=lambda row: (row[2].ok, -len(row[2].warnings))),
        headline=_headline(replace(result, reused=0)),  # a rerun gives the same page
        versions=sorted({outcome.versions for outcome in result.outcomes} - {""}),
        keys=[(name, COLOURS[role]) for role, name in NAMES.items() if role in drawn],
        agreements=[_agreement_summary(result, redrawing) for redrawing in result.agreements],
        data_uri=data_uri,
        decimal=decimal,
        significant=significant,
    )


def _agreement_summary(result: Extraction, redrawing: Redrawing) -> dict[str, object]:
    assert result.readings
    found = result.agreements[redrawing]
    defined = np.flatnonzero(~np.isnan(found.icc))
    counts, _ = np.histogram(found.icc[defined], [*ICC_GRADES.values(), np.inf])
    worst = defined[np.argsort(found.icc[defined], kind="stable")[:WORST_SHOWN]]
    return {
        "title": f"Agreement {REDRAWINGS[redrawing]}",
        "method": f"{result.readings.account(redrawing)} {found.method}.",
        "grades": [
            *zip(ICC_GRADES, counts, strict=True),
            ("Constant, so no ICC", len(found.icc) - len(defined)),
        ],
        "worst": [(result.recipe.feature_names[i], found.icc[i], found.low[i], found.high[i]) for i in worst],
    }


def manifest_cells(result: Scan, folder: Path) -> list[dict[str, str]]:
    """Give the draft manifest with its paths relative to a folder."""

    def written(cell: str | Path) -> str:
        if isinstance(cell, str):
            return cell
        try:
            relative = Path(os.path.relpath(cell.resolve(), folder.resolve())).as_posix()
        except ValueError:  # on another Windows drive
            return cell.as_posix()
        return relative if relative[0].isalnum() or relative[0] == "." else f"./{relative}"  # never a formula

    return [{column: written(cell) for column, cell in row.items()} for row in result.manifest]


def check_new_manifest(out: PathLike, *, overwrite: bool = False) -> None:
    check_writable(out)
    if Path(out).exists() and not overwrite:
        raise InputError(
            "it exists and may hold your edits, so it is not replaced.",
            place=str(out),
            remedy=OVERWRITE_OR_MOVE,
        )


def save_scan(result: Scan, out: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write the draft manifest."""
    import pandas as pd

    check_new_manifest(out, overwrite=overwrite)
    if not result.manifest:
        raise InputError(
            "it holds no T2, ADC, DWI or segmentation, so there is no manifest to write.", place=str(result.folder)
        )
    write_table(pd.DataFrame(manifest_cells(result, Path(out).parent)), out)
    return [Path(out)]
