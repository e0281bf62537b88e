"""What validate, update and develop share on the command line."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prebiopsy.cli import SOME_FAILED, SUCCESS
from prebiopsy.cli.arguments import add_option_flags, given_options
from prebiopsy.cli.terminal import progress_bars, say, show
from prebiopsy.cohort.options import Options
from prebiopsy.errors import InputError
from prebiopsy.report.brief import ledger_in_full
from prebiopsy.report.saving import save, summary_blocks

TABLE_HELP = "CSV, TSV, xlsx, xls, ods, SPSS or Stata, with one row per man."


def add_study_arguments(parser: argparse.ArgumentParser, options: type[Options]) -> None:
    parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    parser.add_argument("--out", required=True, metavar="DIR", help="The folder for the report and results.")
    parser.add_argument(
        "--study", metavar="FILE", help="Options kept in a YAML file, or an earlier results.json. Flags override it."
    )
    add_option_flags(parser, options)


def run_study(study: Callable[..., Any], arguments: argparse.Namespace, options: type[Options]) -> int:
    if Path(arguments.out).is_file():
        raise InputError(f"{arguments.out} is a file, and --out needs a folder. Choose another name.")
    model = {"model": arguments.model} if "model" in arguments else {}
    with progress_bars() as progress:
        result = study(
            arguments.table, **model, study=arguments.study, progress=progress, **given_options(arguments, options)
        )
        report = save(result, arguments.out, progress=progress)
    show([*ledger_in_full(result.run.ledger), *summary_blocks(result)])
    say(f"Report: {report}")
    return SOME_FAILED if getattr(result, "some_failed", False) else SUCCESS
