"""Flags made from a command's options, so that each option is defined once."""

import argparse
from typing import Any

from pydantic.fields import FieldInfo

from prebiopsy.options import Options, choices_of, shape_of
from prebiopsy.shell import flag_name


def add_model_flag(
    parser: argparse.ArgumentParser, description: str = "Repeat for several. Default: the whole catalogue."
) -> None:
    parser.add_argument("--model", action="append", metavar="M", help=f"A catalogue id or a model file. {description}")


def add_out_flags(parser: argparse.ArgumentParser, **out: Any) -> None:
    """`out` is as for `add_argument`."""
    parser.add_argument("--out", **out)
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="Replace files that would be refused: those that you edited or put there, and another command's results.",
    )


def add_table_arguments(parser: argparse.ArgumentParser, options: type[Options]) -> None:
    """Of a command that reads a cohort."""
    parser.add_argument("table", metavar="TABLE", help=options.model_fields["table"].description)
    parser.add_argument("--study", metavar="FILE", help=options.model_fields["study"].description)
    add_option_flags(parser, options)


def add_option_flags(parser: argparse.ArgumentParser, options: type[Options]) -> None:
    """The flags are grouped under the docstring of the class that defines each."""
    groups: dict[type, Any] = {}
    for name, field in options.settable().items():
        owner = next(base for base in reversed(options.__mro__) if name in getattr(base, "model_fields", {}))
        if owner not in groups:
            groups[owner] = parser.add_argument_group((owner.__doc__ or "").rstrip("."))
        groups[owner].add_argument(flag_name(name), default=None, help=_help(field), **_how_given(field))


def _help(field: FieldInfo) -> str:
    text = str(field.description)
    if isinstance(field.default, int | float | str) and field.default != "" and shape_of(field) != "switch":
        text += f" Default: {field.default}."
    return text.replace("%", "%%")


def _how_given(field: FieldInfo) -> dict[str, Any]:
    match shape_of(field):
        case "switch":
            return {"action": "store_true"}
        case "choice":
            return {"choices": choices_of(field)}
        case "list" | "mapping":
            return {"action": "append", "metavar": field.title}
        case "value":
            return {"metavar": field.title}


def given_options(arguments: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    return {name: value for name in options.settable() if (value := getattr(arguments, name)) is not None}
