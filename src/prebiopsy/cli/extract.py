"""The `extract` command."""

import argparse

from prebiopsy.cli import SOME_FAILED, SUCCESS
from prebiopsy.cli.arguments import add_option_flags, add_out_flags, given_options
from prebiopsy.cli.terminal import progress_bars, say, show
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.files.ownership import refuse_overwriting, table_destination
from prebiopsy.report.extraction import extraction_files, save_extraction, summary
from prebiopsy.studies.extract import ExtractOptions, extract
from prebiopsy.wording import suggestion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "manifest", nargs="?", metavar="MANIFEST", help=ExtractOptions.model_fields["manifest"].description
    )
    add_out_flags(parser, metavar="FILE", help="The table to write: .csv, .tsv or .xlsx.")
    parser.add_argument("--show-recipe", metavar="NAME", help="Print a published recipe, to copy and edit.")
    parser.add_argument(
        "--no-cache", action="store_true", help="Keep no finished rows. Otherwise they are kept in FILE.cache or DIR."
    )
    add_option_flags(parser, ExtractOptions)


def run(arguments: argparse.Namespace) -> int:
    if arguments.show_recipe:
        return _show_recipe(arguments.show_recipe)
    if not arguments.manifest or not arguments.out:
        raise InputError(
            "The manifest or the table to write is not named.",
            remedy=Advice("Give the manifest and ", Setting("out", "features.csv"), "."),
        )
    options = given_options(arguments, ExtractOptions)
    if arguments.no_cache and arguments.cache:
        raise InputError(
            "names a cache, but none is to be used.",
            place=Setting("cache"),
            remedy=Advice("Leave it out, or else ", Setting("no_cache"), "."),
        )
    if not arguments.no_cache:
        options.setdefault("cache", f"{arguments.out}.cache")
    table, page, *others = extraction_files(arguments.out)
    for file in (table, page, *others):
        refuse_overwriting(file, [arguments.manifest, arguments.recipe, arguments.params])
    table_destination(table, [page, *others], overwrite=arguments.overwrite).check()
    with progress_bars() as progress:
        result = extract(arguments.manifest, progress=progress, **options)
    table, page, *written = save_extraction(result, arguments.out, overwrite=arguments.overwrite)

    show(summary(result))
    say(f"Features: {table}")
    say(f"Outlines to check: {page}")
    for file, what in zip(others, ("Each feature's ICC", "For develop, to keep beside the features"), strict=True):
        if file in written:
            say(f"{what}: {file}")
    return SOME_FAILED if result.failed else SUCCESS


def _show_recipe(name: str) -> int:
    from prebiopsy.radiomics.recipes import published_recipes

    if name not in (published := published_recipes()):
        raise InputError(f'"{name}" is not a published recipe.', remedy=suggestion(name, published))
    say(published[name].read_text(encoding="utf-8").rstrip())
    return SUCCESS
