"""The demonstration: a validation and a development on a simulated cohort."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from prebiopsy.cohort.simulated import simulated_cohort
from prebiopsy.progress import Progress, silent
from prebiopsy.result import Result
from prebiopsy.studies.develop import Development, develop
from prebiopsy.studies.validate import Validation, validate
from prebiopsy.tables.reading import read_table

if TYPE_CHECKING:
    import pandas as pd

COHORT_FILE = "simulated-cohort.csv"


@dataclass(frozen=True, repr=False)
class Demo(Result):
    """What `demo` made.

    Attributes
    ----------
    cohort : pandas.DataFrame
        The simulated men. `to_frame()` gives them too.
    validation : Validation
    development : Development
    """

    cohort: "pd.DataFrame"
    validation: Validation
    development: Development

    def to_frame(self) -> "pd.DataFrame":
        """The simulated men."""
        return self.cohort

    def _content(self) -> Mapping[str, object]:
        return {"simulated": True, "validation": self.validation, "development": self.development}


def demo(*, seed: int = 2025, progress: Progress = silent) -> Demo:
    """Validate the catalogue on a simulated cohort, and develop a nomogram on it by the Warsaw procedure.

    Parameters
    ----------
    seed : int, default 2025
        Of the simulation.
    progress : callable
        Called with the step's name, how much of it is done and its total.

    Returns
    -------
    Demo

    References
    ----------
    The source of the model `warsaw_2025`: see `models`.

    Examples
    --------
    >>> demo().development.model.id
    'simulated_demo'
    """
    cohort, outcome = simulated_cohort(seed=seed), "ISUP grade group"
    table = replace(read_table(cohort), name=COHORT_FILE)
    validation = validate(table, outcome=outcome, progress=progress)
    development = develop(
        table,
        outcome=outcome,
        method="warsaw_2025",
        name="simulated_demo",
        title="Nomogram of simulated men",
        progress=progress,
    )
    return Demo(cohort, validation, development)
