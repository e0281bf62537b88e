"""Turning formulas into predictors, given the categories that the men analysed have."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import Variable
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.design.predictors import Predictor
from prebiopsy.formulas.terms import Formula, typed_value
from prebiopsy.model.inputs import Criterion, Input
from prebiopsy.model.terms import Comparison, Product, Values
from prebiopsy.resampling.procedure import men_of_rarer_outcome
from prebiopsy.wording import listed, quoted

LEAST_IN_GROUP = 5  # men of each outcome; with fewer, many resamples would have none and could not be fitted
_PREDICTORS = Setting("predictors")


class PredictorBuilder:
    def __init__(self, inputs: Mapping[str, Input], values: Values, event: Bools, patient: Ints) -> None:
        self._variables = {name: entry.variable for name, entry in inputs.items()}
        self._inputs, self._values, self._event, self._patient = inputs, values, event, patient
        self.unseen_categories: list[Criterion] = []  # exclude the categories that no man here has

    def predictor(self, formula: Formula) -> Predictor:
        if formula.parts:
            return self._product(formula)
        variable = self._variables[formula.term.inputs[0]]
        if formula.is_grouped and (grouped := self._grouped_pirads(formula, variable)):
            return grouped
        if formula.is_factor and not formula.is_grouped and variable.kind != "yes_no":
            return self._factor(formula, variable)
        return Predictor(
            name=formula.text,
            label=formula.term.describe(self._variables),
            terms=(formula.term,),
            term_names=tuple(formula.name + "'" * piece for piece in range(max(1, formula.knot_count - 1))),
            knot_count=formula.knot_count,
        )

    def _product(self, formula: Formula) -> Predictor:
        first, second = map(self.predictor, formula.parts)
        return Predictor(
            name=formula.text,
            label=f"{first.label} × {second.label}",
            terms=tuple(Product(of=pair) for pair in product(first.terms, second.terms)),
            term_names=tuple(":".join(pair) for pair in product(first.term_names, second.term_names)),
            parts=(first.inputs, second.inputs),
        )

    def _observed_levels(self, variable: Variable) -> list[float]:
        values = self._values[variable.name]
        levels: list[float] = np.unique(values[~np.isnan(values)]).tolist()
        return levels

    def _exclude_levels(self, variable: Variable, levels: list[int]) -> None:
        for level in levels:
            self.unseen_categories.append(
                Criterion(input=variable.name, op="!=", value=_stored_level(variable, level), strict=True)
            )

    def _factor(self, formula: Formula, variable: Variable) -> Predictor:
        """Build a term for each category but the reference."""
        seen = self._observed_levels(variable)
        if len(seen) < 2:
            raise InputError(
                f"{quoted(formula.name)} is the same for every man analysed, so it cannot predict.",
                remedy=Advice("Leave it out of ", _PREDICTORS, "."),
            )
        if self._inputs[variable.name].kind:
            self._check_category_sizes(variable, seen)
        reference = seen[0] if formula.reference is None else typed_value(formula.reference, variable, formula.text)
        if reference not in seen:
            raise InputError(
                "no man analysed is in that reference.",
                place=quoted(formula.text),
                remedy=f"Choose {listed(map(variable.show, seen), last='or')}.",
                about=_PREDICTORS,
            )
        possible = range(len(variable.levels)) if variable.levels else range(1, 6)  # else it is PI-RADS
        self._exclude_levels(variable, [level for level in possible if level not in seen])
        others = [level for level in seen if level != reference]
        return Predictor(
            name=formula.text,
            label=variable.label,
            terms=tuple(
                Comparison(input=variable.name, op="=", value=_stored_level(variable, level)) for level in others
            ),
            term_names=tuple(f"{formula.name}={variable.show(level)}" for level in others),
            reference=variable.show(reference),
        )

    def _check_category_sizes(self, variable: Variable, seen: list[float]) -> None:
        for level in seen:
            if len(set(self._patient[self._values[variable.name] == level].tolist())) < 2:
                raise InputError(
                    f"only one of the men analysed has {quoted(variable.show(level))}. One man cannot be estimated, and"
                    " the report would show his result.",
                    place=quoted(variable.label),
                    remedy=Advice("Merge it into another category with ", Setting("recode"), "."),
                )

    def _grouped_pirads(self, formula: Formula, variable: Variable) -> Predictor | None:
        """Build a term for each group of PI-RADS scores but the lowest.

        Returns None if the men do not fill groups that keep 3 apart from 4. One slope then serves better.
        """
        groups = _pirads_groups(self._values[variable.name], self._event, self._patient)
        if len(groups) < 2 or any(group[0] <= 3 < group[-1] for group in groups):
            return None
        self._exclude_levels(variable, [score for score in range(1, 6) if not any(score in group for group in groups)])
        terms = tuple(
            Comparison(input=variable.name, op="=" if len(group) == 1 else ">=", value=float(group[0]))
            for group in groups[1:]
        )
        lowest = groups[0]
        return Predictor(
            name=formula.text,
            label=variable.label,
            terms=terms,
            term_names=tuple(
                f"{formula.name}{term.op}{group[0]}" for term, group in zip(terms, groups[1:], strict=True)
            ),
            reference=str(lowest[0]) if len(lowest) == 1 else f"{lowest[0]}–{lowest[-1]}",
            remark=f"1 counts as 2, and a score with under {LEAST_IN_GROUP} men of either outcome joins its neighbour",
        )


def _stored_level(variable: Variable, level: float) -> str | float:
    return variable.levels[int(level)] if variable.levels else float(level)


def _pirads_groups(scores: Floats, event: Bools, patient: Ints) -> list[list[int]]:
    """Merge scores into runs with enough men of both outcomes. Only the first and the last can hold several."""

    def is_sparse(group: list[int]) -> bool:
        rows = np.isin(scores, group)
        return men_of_rarer_outcome(event[rows], patient[rows]) < LEAST_IN_GROUP

    groups = [group for group in ([1, 2], [3], [4], [5]) if np.isin(scores, group).any()]
    while len(groups) > 1 and (sparse := [index for index, group in enumerate(groups) if is_sparse(group)]):
        # A sparse group joins the nearer end: 3 goes with 1–2, and 4 with 5.
        lower = 0 if sparse[0] == 0 or (sparse[0] == 1 and groups[1] == [3]) else len(groups) - 2
        groups[lower : lower + 2] = [groups[lower] + groups[lower + 1]]
    return groups
