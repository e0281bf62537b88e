"""Reading the variable labels of SPSS and Stata, whose short names make users write the rest of a header there."""

import re
from collections.abc import Mapping
from dataclasses import replace

from prebiopsy.clinical.grades import is_history, names_absence, outcome_named_by
from prebiopsy.clinical.headers import known_variable, means_opposite, parse_header
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, as_code, tidy
from prebiopsy.tables.layout import OTHER_SUBJECTS
from prebiopsy.tables.table import Table
from prebiopsy.wording import quoted

_SERIAL_NAME = re.compile(r"(?:var|v|q|x)_?\d+", re.IGNORECASE)


def with_variable_labels(table: Table, labels: Mapping[str, str]) -> Table:
    """The table with the units and codings in these labels, and with a label as header where the name would mislead."""
    units, legends, headers = {}, dict(table.legends), {}
    for key, label in labels.items():
        said, variable = parse_header(label), known_variable(key) or known_variable(label)
        if variable and said.unit in variable.factors:
            units[key] = said.unit
        if said.legend and not legends.get(key):
            legends[key] = said.legend
        if _outranks_name(label, key) or _names_the_result(label, key, table):
            headers[key] = label
    notes = [
        f"{quoted(key)} is read by its label, {quoted(label)}."
        for key, label in headers.items()
        if not _SERIAL_NAME.fullmatch(key)
    ]
    return replace(
        table,
        headers={**table.headers, **headers},
        labelled=frozenset(headers),
        units=units,
        legends=legends,
        notes=(*table.notes, *notes),
    )


def _outranks_name(label: str, name: str) -> bool:
    """Whether a label should replace a name as the header.

    A label may also say less than the name: "lesion_vol" is not the prostate's for being labelled "Volume".
    """
    named, labelled = known_variable(name), known_variable(label)
    if _SERIAL_NAME.fullmatch(name):
        return True
    if labelled and means_opposite(label, labelled):
        return not means_opposite(name, labelled)
    if named is None or named.kind != "number" or OTHER_SUBJECTS.search(named.name):
        return False
    if labelled is None:  # "volume", labelled "Lesion volume"
        return bool(OTHER_SUBJECTS.search(tidy(label)))
    return labelled != named and named.name in labelled.name  # "psa", labelled "Free PSA"


def _names_the_result(label: str, key: str, table: Table) -> bool:
    """Whether only the label says of which outcome a column is the yes or no."""
    if not outcome_named_by(label) or is_history(key) or outcome_named_by(key) or names_absence(key):
        return False
    return set(map(as_code, table.distinct(key)[1])) <= YES_WORDS | NO_WORDS | UNKNOWN_WORDS | {"2"}
