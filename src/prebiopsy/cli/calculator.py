"""The `calculator` command."""

import argparse

from prebiopsy.calculator_page import calculator
from prebiopsy.cli import SOME_FAILED, SUCCESS
from prebiopsy.cli.arguments import add_model_flag, add_out_flags
from prebiopsy.cli.terminal import say, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flag(parser)
    add_out_flags(parser, required=True, metavar="FILE.html", help="The page to write.")
    parser.add_argument("--title", metavar="TEXT", help="The page's heading.")


def run(arguments: argparse.Namespace) -> int:
    result = calculator(arguments.model, title=arguments.title)
    result.write(arguments.out)
    show(result.summary())
    say(f"Calculator: {arguments.out}")
    return SOME_FAILED if arguments.model and result.left_out else SUCCESS
