"""prebiopsy scan"""

import argparse
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from prebiopsy.cli import SOME_FAILED, SUCCESS
from prebiopsy.cli.terminal import progress_bars, say, show_table

if TYPE_CHECKING:
    from prebiopsy.studies.extraction.scanning import ListedSeries

UNREADABLE_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DICOM_FOLDER", help="an export, with any layout of subfolders")
    parser.add_argument("--out", metavar="FILE", help="write the draft manifest: .csv, .tsv or .xlsx")
    parser.add_argument(
        "--jobs", type=int, default=-1, metavar="N", help="worker processes (default: all cores)"
    )


def run(arguments: argparse.Namespace) -> int:
    from prebiopsy.report.extraction import check_new_manifest, manifest_cells, save_scan
    from prebiopsy.studies.extraction.scanning import scan

    if arguments.out:
        check_new_manifest(arguments.out)
    with progress_bars() as progress:
        result = scan(arguments.folder, jobs=arguments.jobs, progress=progress)
    for (patient, study), members in groupby(result.series, lambda series: (series.patient, series.study)):
        header = ("Series", "Description", "Holds", "Plane", "Size", "Details", "Path")
        show_table(
            f"Patient scanned-{patient}, study {study}", header, (_row(one, result.folder) for one in members)
        )
    for message in result.unreadable[:UNREADABLE_SHOWN]:
        say(message)
    if len(result.unreadable) > UNREADABLE_SHOWN:
        say(f"{len(result.unreadable) - UNREADABLE_SHOWN:,} more files cannot be read.")
    if arguments.out:
        save_scan(result, arguments.out)
        unfinished = sum(bool(row["to_do"]) for row in result.manifest)
        say(f"Draft manifest: {arguments.out}. See to_do in {unfinished:,} of {len(result.manifest):,} rows.")
    elif rows := manifest_cells(result, Path()):
        say("Draft manifest (write it with --out manifest.csv):")
        for row in rows:
            say()
            for column, cell in row.items():
                if cell:
                    say(f"  {column:<16}{cell}")
    return SOME_FAILED if result.unreadable else SUCCESS


def _row(series: "ListedSeries", folder: Path) -> tuple[str, ...]:
    details = [f"b = {', '.join(f'{b:g}' for b in series.b_values)}"] if series.b_values else []
    details += [", ".join(str(segment) for _, segment in series.segments), series.problem]
    holds = " + ".join("Segments" if content == "mask" else content.upper() for content in series.contents)
    where = str(series.path.relative_to(folder))
    return (
        series.number,
        series.description,
        holds,
        series.plane,
        series.size,
        " ".join(filter(None, details)),
        where,
    )
