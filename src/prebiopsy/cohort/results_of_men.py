"""A model of men is judged once for each man, against his highest biopsy result, in whichever row it stands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.column import Column
from prebiopsy.cohort.doubts import few_men
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.matching import PIRADS
from prebiopsy.cohort.outcome import BiopsyResults
from prebiopsy.cohort.patients import highest_in_examination
from prebiopsy.cohort.variable_reader import VariableReader
from prebiopsy.errors import InputError
from prebiopsy.model.format import Model
from prebiopsy.wording import listed, men, quoted


def results_for(
    models: Sequence[Model], risks: Sequence[Variable], reader: VariableReader, biopsy: BiopsyResults
) -> BiopsyResults:
    """The results against which these models and columns of risks are judged."""
    of_men = list(filter(_is_of_men, models))
    if not of_men:
        return biopsy
    examination = reader.examination
    lowest, highest = (highest_in_examination(grade, examination) for grade in (biopsy.lowest, biopsy.highest))
    is_same = (lowest == biopsy.lowest) & (highest == biopsy.highest)
    raised = ~is_same & ~np.isnan(lowest) & (biopsy.fault == 0)
    uses_mri = [PIRADS.name in model.variables for model in of_men]
    if any(uses_mri):
        is_lesser = reader.lesser_lesions()
        _refuse_bare_highest_lesions(reader, is_lesser)
        if all(uses_mri):  # no model scores those rows
            raised &= ~is_lesser
    if not raised.any():
        return biopsy
    of_lesions = [model.title for model in models if not _is_of_men(model)]
    for risk in risks:
        values = reader.read(risk).values
        if (values < highest_in_examination(values, examination)).any():
            of_lesions.append(quoted(reader.source.key_of(risk) or risk.name))
    if of_lesions:
        raise InputError(
            f"some men's rows differ in their results, so {listed(of_lesions)} needs each row's own result, and a model"
            " of men needs each man's highest.",
            place=reader.source.table.name,
            remedy="Validate the two kinds of model in separate runs.",
        )
    whose = men(len(np.unique(examination[raised])))
    reader.draft.note(Assumption(f"Where a man's rows differ in their biopsy results, the highest counts ({whose})."))
    return replace(
        biopsy, lowest=np.where(raised, lowest, biopsy.lowest), highest=np.where(raised, highest, biopsy.highest)
    )


def further_rows(
    models: Sequence[Model], reader: VariableReader, columns: Mapping[Variable, Column], biopsy: BiopsyResults
) -> dict[str, Bools]:
    """For each model of men, the rows that would count a man again. Men with several lesions have more cancer.

    Of an examination's rows that agree in all that the study reads but PI-RADS, the first with the highest stays.
    """
    of_men = list(filter(_is_of_men, models))
    if not of_men or np.bincount(reader.examination).max() == 1:
        return {}
    others = [column.values for variable, column in columns.items() if variable != PIRADS]
    content = np.column_stack([reader.examination, biopsy.lowest, biopsy.highest, biopsy.fault, *others])
    order = np.argsort(-reader.read_if_clear(PIRADS), kind="stable")
    _, first = np.unique(np.nan_to_num(content[order], nan=np.inf), axis=0, return_index=True)
    repeats = np.ones(len(order), bool)
    repeats[order[first]] = False
    return {
        model.id: repeats | reader.lesser_lesions() if PIRADS.name in model.variables else repeats for model in of_men
    }


def _refuse_bare_highest_lesions(reader: VariableReader, is_lesser: Bools) -> None:
    """Where only a man's first row is filled in, a study would lose just the men whose later lesion is worse."""
    if not is_lesser.any():
        return
    has_psa, examination = ~np.isnan(reader.read_if_clear(VARIABLES["psa"])), reader.examination
    lost = np.setdiff1d(examination[has_psa], examination[has_psa & ~is_lesser])
    table = reader.source.table
    if len(lost) > few_men(len(table)):
        rows = np.flatnonzero(np.isin(examination, lost) & ~is_lesser)
        raise InputError(
            f"for {men(len(lost))}, the row with the highest PI-RADS lacks the PSA that another of his rows has"
            f" ({table.rows_named(rows)}).",
            place=table.name,
            remedy="Fill in all of a man's rows, or give him one row, with his lesions as a list such as 3,5.",
        )


def _is_of_men(model: Model) -> bool:
    """A model of features without PI-RADS scores every lesion, even if it was fitted on one of each man."""
    return model.unit == "man" and (PIRADS.name in model.variables or model.variables.keys() <= VARIABLES.keys())
