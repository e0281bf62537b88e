"""Flags made from a study's options, so that each option is defined once."""

import argparse
from typing import Any, Literal, get_args, get_origin

from prebiopsy.cohort.options import Options


def add_model_flag(
    parser: argparse.ArgumentParser, description: str = "Repeat for several. Default: the whole catalogue."
) -> None:
    parser.add_argument("--model", action="append", metavar="M", help=f"A catalogue id or a model file. {description}")


def add_option_flags(parser: argparse.ArgumentParser, options: type[Options]) -> None:
    groups: dict[type, Any] = {}
    for name, field in options.model_fields.items():
        owner = next(base for base in reversed(options.__mro__) if name in getattr(base, "model_fields", {}))
        if owner not in groups:
            groups[owner] = parser.add_argument_group((owner.__doc__ or "").rstrip("."))
        kinds = [field.annotation, *get_args(field.annotation)]
        shown = (
            f" Default: {field.default}."
            if isinstance(field.default, int | float | str) and field.annotation is not bool
            else ""
        )
        flag: dict[str, Any] = {"help": f"{field.description}{shown}".replace("%", "%%"), "default": None}
        if field.annotation is bool:
            flag["action"] = "store_true"
        elif choices := next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), None):
            flag["choices"] = choices
        else:
            flag |= {
                "metavar": field.title,
                "action": "append" if get_origin(field.annotation) in (dict, tuple) else "store",
            }
        groups[owner].add_argument(f"--{name.replace('_', '-')}", **flag)


def given_options(arguments: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    return {
        name: options.as_mapping(name, value)
        for name in options.model_fields
        if (value := getattr(arguments, name)) is not None
    }
