import argparse

from prebiopsy.cli.arguments import add_table_arguments
from prebiopsy.cli.study import run_study
from prebiopsy.options import RADIOMICS_HEADING
from prebiopsy.studies.develop import develop
from prebiopsy.studies.develop_options import DevelopOptions

USUAL = ("outcome", "predictors", "target", "method", "missing", "threshold", "include", "exclude", "centre", "title")
_OF_RADIOMICS = (
    "A clinical model needs none of these. The methods for features by default run 10 repeats and no bootstrap, and"
    " the papers' ones use the Youden threshold."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TABLE --outcome COLUMN --out DIR [options]"
    add_table_arguments(parser, DevelopOptions, USUAL, remarks={RADIOMICS_HEADING: _OF_RADIOMICS})


def run(arguments: argparse.Namespace) -> int:
    return run_study(develop, arguments, DevelopOptions)
