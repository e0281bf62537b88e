import argparse

from prebiopsy.cli.arguments import add_model_flag
from prebiopsy.cli.study import add_study_arguments, run_study
from prebiopsy.studies.update import UpdateOptions, update


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flag(parser, "The one to update.")
    add_study_arguments(parser, UpdateOptions)


def run(arguments: argparse.Namespace) -> int:
    return run_study(update, arguments, UpdateOptions)
