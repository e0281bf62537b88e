"""Which lesions of a table lie outside what a model of features was trained on."""

from collections.abc import Iterator

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.text import as_code, is_number
from prebiopsy.model.data import Values
from prebiopsy.model.domain import SCANNER_COLUMNS, distance_outside
from prebiopsy.model.format import Model
from prebiopsy.tables.table import Table
from prebiopsy.wording import listed


def scanner_names(table: Table, column: str) -> list[str]:
    """Each row's vendor or field strength, and "" where it is not recorded. Scanners write 3 T as 2.89362 too."""
    if (key := table.find(column)) is None:
        return [""] * len(table)
    texts = (text.replace(",", ".") if is_number(text.replace(",", ".")) else text for text in table.texts(key))
    return [f"{round(2 * float(text)) / 2:g}" if is_number(text) else text for text in texts]


def domain_checks(model: Model, table: Table, values: Values) -> Iterator[tuple[str, Bools, Bools]]:
    """Yield each requirement in words, the rows that fail it, and those for which it can only be assumed."""
    if not (domain := model.domain):
        return
    if features := [(values[entry.name], entry.range) for entry in model.features if entry.range]:
        far = distance_outside(features) > domain.distance_limit
        yield "features in or near the ranges that the model was trained on", far, np.zeros(len(far), bool)
    for column, known in domain.scanners.items():
        codes = np.array([as_code(name) for name in scanner_names(table, column)])
        phrase = f"a {SCANNER_COLUMNS.get(column, column)} that the model was trained on ({listed(known, last='or')})"
        yield phrase, (codes != "") & ~np.isin(codes, [as_code(name) for name in known]), codes == ""
