"""From what the user names to a cohort: the table, what is joined to it, and the features that models measure."""

from collections.abc import Iterable, Sequence

from prebiopsy.clinical.variables import PATIENT_ID, Variable
from prebiopsy.cohort import TableSource, read_table
from prebiopsy.cohort.cohort import Cohort
from prebiopsy.cohort.matching import UnclearColumn
from prebiopsy.cohort.options import TableOptions
from prebiopsy.errors import InputError
from prebiopsy.model.format import Model
from prebiopsy.progress import Progress, silent
from prebiopsy.studies.applying import model_variables
from prebiopsy.studies.joining import joined, key_columns
from prebiopsy.studies.radiomics.images import with_features


def open_cohort(
    table: TableSource,
    options: TableOptions,
    models: Sequence[Model] = (),
    *,
    others: Iterable[Variable] = (),
    same_recipe: bool = False,
    progress: Progress = silent,
) -> Cohort:
    """`others` are further variables that --column may name."""
    source, warnings, keys = read_table(table, options.sheet), list[str](), list[str]()
    if options.join is not None:
        other = read_table(options.join)
        keys, theirs = key_columns(source, other, options.key)
        source, warnings = joined(source, other, keys, theirs, getattr(options, "outcome", ""))
    elif options.key:
        raise InputError("--key names the column that links two tables. Give the second with --join.")
    source, caveats = with_features(source, models, same_recipe=same_recipe, progress=progress)
    cohort = Cohort(source, options, [*model_variables(models), *others])
    cohort.assumptions |= dict.fromkeys([*warnings, *caveats])
    if keys:
        presume_patient_column(cohort, keys[0])
    return cohort


def presume_patient_column(cohort: Cohort, key: str) -> None:
    """Where no column names the men, rows that share this one are one man's."""
    try:
        if cohort.key_of(PATIENT_ID) is None:
            cohort.chosen.setdefault(PATIENT_ID.name, key)
    except UnclearColumn:
        return  # whatever needs the men's identity asks the user to choose
