"""The `scan` command."""

import argparse
from pathlib import Path

from prebiopsy.cli import SOME_FAILED, SUCCESS
from prebiopsy.cli.arguments import add_option_flags, add_out_flags, given_options
from prebiopsy.cli.terminal import progress_bars, say, show
from prebiopsy.report.scan import check_new_manifest, manifest_cells, save_scan, summary
from prebiopsy.studies.scan import ScanOptions, scan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DICOM_FOLDER", help=ScanOptions.model_fields["folder"].description)
    add_out_flags(parser, metavar="FILE", help="Write the draft manifest: .csv, .tsv or .xlsx.")
    add_option_flags(parser, ScanOptions)


def run(arguments: argparse.Namespace) -> int:
    if arguments.out:
        check_new_manifest(arguments.out, overwrite=arguments.overwrite)
    with progress_bars() as progress:
        result = scan(arguments.folder, progress=progress, **given_options(arguments, ScanOptions))
    show(summary(result))
    if arguments.out:
        save_scan(result, arguments.out, overwrite=arguments.overwrite)
        unfinished = sum(bool(row["to_do"]) for row in result.manifest)
        say(f"Draft manifest: {arguments.out}. See to_do in {unfinished:,} of {len(result.manifest):,} rows.")
    elif rows := manifest_cells(result, Path()):
        say("Draft manifest (write it with --out manifest.csv):")
        for row in rows:
            say()
            for column, cell in row.items():
                if cell:
                    say(f"  {column:<15} {cell}")
    return SOME_FAILED if result.unreadable else SUCCESS
