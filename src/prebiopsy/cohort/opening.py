"""From what the user names to a source: the table, what is joined to it, and what he says about its columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from typing import TypeVar

from prebiopsy.arrays import Ints
from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.joining import joined, key_columns, matched_rows
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.options import OutcomeOptions, TableArguments, TableOptions
from prebiopsy.cohort.source import Source, declared
from prebiopsy.cohort.structure.identifiers import shared_images
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.tables.decoding import mention_guessed_encoding
from prebiopsy.tables.formats.redcap import one_row_per_record
from prebiopsy.tables.reading import TableSource, read_table
from prebiopsy.tables.table import Table

OwnOptions = TypeVar("OwnOptions", bound=TableArguments)
Returned = TypeVar("Returned")

Completion = Callable[[Table], tuple[Table, list[str]]]
"""Adds columns to a table, such as features measured on its images, and says what it assumed."""


def reads_table(study: Callable[[OwnOptions], Returned]) -> Callable[[OwnOptions], Returned]:
    """Read a study's table before it starts, so that all its refusals can say if the encoding was guessed."""

    @wraps(study)
    def on_table(options: OwnOptions) -> Returned:
        assert isinstance(options, TableOptions)
        table = read_table(options.table, options.sheet, options.encoding)
        with mention_guessed_encoding(table.guessed_encoding):
            return study(options.model_copy(update={"table": table}))

    return on_table


def open_source(
    given: TableSource, options: TableOptions, variables: Iterable[Variable] = (), complete: Completion | None = None
) -> Source:
    """Read a table, join the second to it and apply the options, which may name these `variables` too."""
    table = read_table(given, options.sheet, options.encoding)
    assumptions: list[str] = []
    links: dict[str, Ints] = {}
    if options.join is not None:
        other = _joined_table(options.join, options.join_encoding)
        with mention_guessed_encoding(other.guessed_encoding, "join_encoding"):
            keys, their_keys = key_columns(table, other, options.key)
            rows = matched_rows(table, other, keys, their_keys)
        links = dict.fromkeys(keys, rows)
        outcome = options.outcome if isinstance(options, OutcomeOptions) else ()
        table, assumptions = joined(table, other, rows, keys, their_keys, outcome)
    elif options.key:
        raise InputError(
            "names the column that links two tables, and there is only one.",
            place=Setting("key"),
            remedy=Advice("Give the second with ", Setting("join"), "."),
        )
    if complete:
        table, caveats = complete(table)
        assumptions += caveats
    source = declared(table, options, variables).with_notes(map(Assumption, assumptions))
    return replace(source, links=links | shared_images(source))


def _joined_table(given: TableSource, encoding: str | None) -> Table:
    try:
        return one_row_per_record(read_table(given, encoding=encoding))
    except InputError as error:
        raise as_second_table(error) from None


def as_second_table(error: InputError) -> InputError:
    """Restate an error for the joined table, which has its own option for the encoding and none for the sheet."""
    if error.option == "encoding":
        return InputError(error.cause, place=Setting("join_encoding"), remedy=error.remedy)
    if error.option != "sheet":
        return error
    return InputError(error.cause, place=error.place, remedy="Save one as a file of its own.", about=Setting("join"))
