"""The `models` command."""

import argparse

from prebiopsy.cli import SUCCESS
from prebiopsy.cli.terminal import say, say_json, show
from prebiopsy.errors import InputError
from prebiopsy.model.loading import load_model, load_models
from prebiopsy.report import brief


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="A catalogue id or a model file.")
    parser.add_argument("--json", action="store_true", help="Print the model file, to copy and edit.")
    parser.add_argument("--nomogram", metavar="FILE", help="Draw the model's nomogram as .svg or .png.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.name is None:
        if arguments.json or arguments.nomogram:
            raise InputError("Name a model, as in: prebiopsy models warsaw_2025 --json")
        show(brief.catalogue(load_models(None)))
        say("For one model's source, population and equation: prebiopsy models NAME")
    elif arguments.nomogram:
        from prebiopsy.report.sections.fitted import save_nomogram

        save_nomogram(load_model(arguments.name), None, arguments.nomogram)
        say(f"Nomogram: {arguments.nomogram}")
    elif arguments.json:
        say_json(load_model(arguments.name).to_json())
    else:
        show(brief.description(load_model(arguments.name)))
    return SUCCESS
