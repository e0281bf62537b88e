"""Multiple imputation for a validation. All models and policies share the copies, so comparisons stay paired."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.grades import Outcome
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.imputation.chained_equations import can_be_imputed, impute

_ALWAYS_USED = ("age", "psa", "prostate_volume", "pirads")


@dataclass(frozen=True)
class ImputedInputs:
    copies: dict[Variable, Floats] = field(default_factory=dict)  # (copies, rows), of variables that had gaps
    too_sparse: dict[Variable, int] = field(default_factory=dict)  # with the number of rows in which each is known
    rows: int = 0  # that took part

    @property
    def by_name(self) -> dict[str, Floats]:
        return {variable.name: copies for variable, copies in self.copies.items()}


def imputed_inputs(
    cohort: BiopsyCohort, inputs: Iterable[Variable], outcomes: list[Outcome], rows: Bools, *, count: int, seed: int
) -> ImputedInputs:
    """Fill the gaps of `inputs` in these rows from each other, the usual variables, the centre and the outcomes.

    Without the outcome, imputed values would be unrelated to it, and every model would look worse than it is.
    With a `count` of 0 a known value stands in for the imputed ones, which is enough to count the men.
    """
    columns = {VARIABLES[name]: cohort.characteristics[VARIABLES[name]] for name in _ALWAYS_USED}
    columns |= {variable: cohort.columns[variable].values for variable in inputs}
    known = {variable: int((~np.isnan(values[rows])).sum()) for variable, values in columns.items()}
    size = int(rows.sum())
    usable = [variable for variable in columns if known[variable] == size or can_be_imputed(known[variable], size)]
    sparse = {variable: known[variable] for variable in columns if variable not in usable}
    incomplete = [variable for variable in usable if known[variable] < size]
    if not incomplete:
        return ImputedInputs(too_sparse=sparse, rows=size)

    given = {variable: columns[variable][rows] for variable in usable}
    for outcome in outcomes:
        given[Variable(outcome, outcome, "yes_no")] = cohort.biopsy.events(outcome).values[rows]
    if centres := cohort.grouping:
        given[Variable("centre", "Centre", "category", levels=tuple(centres.names))] = centres.codes[rows].astype(float)
    # Numbered, since two models may give one name to different variables.
    variables = {str(number): variable for number, variable in enumerate(given)}
    values = {number: given[variable] for number, variable in variables.items()}
    if count:
        filled = impute(values, variables, np.ones((count, size)), None, np.random.default_rng([seed, *b"imputation"]))
    else:
        filled = {number: np.nanmin(column, keepdims=True) for number, column in values.items()}

    copies = {}
    for number, variable in variables.items():
        if variable in incomplete:
            gaps = rows & np.isnan(columns[variable])
            copies[variable] = np.tile(columns[variable], (count or 1, 1))
            copies[variable][:, gaps] = np.where(cohort.refused(variable)[gaps], np.nan, filled[number])
    return ImputedInputs(copies, sparse, size)
