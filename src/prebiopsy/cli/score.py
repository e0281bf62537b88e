import argparse
from pathlib import Path

from prebiopsy.cli import SOME_FAILED, SUCCESS
from prebiopsy.cli.arguments import add_model_flag, add_option_flags, add_out_flags, given_options
from prebiopsy.cli.study import TABLE_HELP
from prebiopsy.cli.terminal import say, show, show_advice
from prebiopsy.cohort.options import ApplyingOptions
from prebiopsy.cohort.writing import check_writable
from prebiopsy.output.presenting import summary_blocks
from prebiopsy.output.saving import save
from prebiopsy.ownership import check_place, refuse_overwriting
from prebiopsy.report.brief import ledger_in_full
from prebiopsy.studies.score import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    add_model_flag(parser)
    add_out_flags(parser, required=True, metavar="FILE", help="The scored table: .csv, .tsv or .xlsx.")
    add_option_flags(parser, ApplyingOptions)


def run(arguments: argparse.Namespace) -> int:
    refuse_overwriting(arguments.out, [arguments.table])
    check_writable(arguments.out)
    check_place(Path(arguments.out))
    result = score(arguments.table, arguments.model, **given_options(arguments, ApplyingOptions))
    save(result, arguments.out)
    show([*ledger_in_full(result.run.ledger), *summary_blocks(result)])
    show_advice(result)
    say(f"Scored table: {arguments.out}")
    return SOME_FAILED if result.some_failed else SUCCESS
