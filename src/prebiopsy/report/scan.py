"""The summary of `scan`, and the draft manifest that it writes."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from prebiopsy.errors import InputError
from prebiopsy.files.ownership import OVERWRITE_OR_MOVE
from prebiopsy.files.reading import PathLike
from prebiopsy.report.document.blocks import Block, Bullets, TableBlock
from prebiopsy.report.extraction import first_few
from prebiopsy.studies.scan import Scan
from prebiopsy.tables.writing import check_writable, write_table

if TYPE_CHECKING:
    from prebiopsy.imaging.inventory.listing import ListedSeries

FEWEST_TIME_POINTS = 3
MAY_IDENTIFY = (
    "Descriptions are copied from the headers and may identify patients. Keep this list and the draft to yourself."
)


def summary(result: Scan) -> list[Block]:
    header = ("Series", "Description", "Holds", "Plane", "Size", "Details", "Path")
    tables = []
    for (patient, study), members in groupby(result.series, lambda series: (series.patient, series.study)):
        rows = [_scan_row(alike, result.folder) for alike in _group_time_points(members)]
        tables.append(TableBlock(f"Patient scanned-{patient}, study {study}", header, rows, numbers=False))
    return [*tables, Bullets([*first_few([*result.unreadable]), *result.notes, MAY_IDENTIFY])]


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
