import argparse

from prebiopsy.cli.arguments import add_model_flag
from prebiopsy.cli.study import add_study_arguments, run_study
from prebiopsy.studies.validate import ValidateOptions, validate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flag(parser)
    add_study_arguments(parser, ValidateOptions)


def run(arguments: argparse.Namespace) -> int:
    return run_study(validate, arguments, ValidateOptions)
