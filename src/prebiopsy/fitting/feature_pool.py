"""Choosing candidates from the headers of a table of features."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from prebiopsy.clinical.headers import known_variable
from prebiopsy.clinical.variables import PATIENT_ID, VARIABLES
from prebiopsy.cohort.formulas import Formula, FormulaParser
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.proposal import Candidate, Need, Proposal
from prebiopsy.model.inputs import Input
from prebiopsy.model.terms import Linear, QuantityTerm
from prebiopsy.radiomics.columns import MEAN_ADC, barred_by_name, is_feature, is_measurement, numbered_series
from prebiopsy.wording import quoted

MAX_FEATURES = 20_000
_FEW, _MANY, _MANY_AMONG_CLINICAL = 10, 50, 100  # columns; the plainer the sign of features, the fewer are needed
_PREDICTORS = Setting("predictors")


def is_pattern(parser: FormulaParser, text: str) -> bool:
    return "*" in text and text not in parser.source.table.columns


def _matching(parser: FormulaParser, text: str) -> list[str]:
    pattern = text.lower().replace("[", "[[]")
    return [key for key in parser.source.table.columns if fnmatchcase(key.lower(), pattern)]


def _free_columns(parser: FormulaParser) -> list[str]:
    source = parser.source
    taken = {*parser.outcome_keys, *source.links, *source.chosen.values()}
    return [key for key in source.table.columns if key not in taken]


def _own_columns(parser: FormulaParser) -> list[str]:
    """Those that are no clinical variable, identifier, biopsy result or record of the extraction."""
    return [key for key in _free_columns(parser) if is_feature(key) or not (known_variable(key) or barred_by_name(key))]


def with_patterns_spelt_out(parser: FormulaParser, predictors: Sequence[str]) -> list[str]:
    """For a method of few terms, which then needs every column that a pattern matches."""
    own = set(_own_columns(parser)) if any("*" in text for text in predictors) else set()
    texts = []
    for text in parser.several(predictors):
        keys = _matching(parser, text) if is_pattern(parser, text) else []
        texts += [key for key in keys if key in own or known_variable(key)] or [text]
    return texts


def has_clinical_columns(parser: FormulaParser) -> bool:
    source = parser.source
    named = (known_variable(key) for key in source.table.columns if not is_feature(key))
    return any(name in VARIABLES for name in source.chosen) or any(named)


def table_features(parser: FormulaParser) -> tuple[list[str], str]:
    """The table's features, and what to call them unless PyRadiomics's naming leaves no doubt.

    No column is taken on less evidence, since one that was recorded after the biopsy would flatter the model.
    """
    own, columns = _own_columns(parser), parser.source.table.columns
    named = [key for key in own if is_feature(key)]
    numbered = [] if named else numbered_series(_free_columns(parser))
    by_name = set(named or numbered)
    others = [key for key in own if key not in by_name and is_measurement(columns[key])]
    if len(others) >= max(len(by_name), _MANY_AMONG_CLINICAL if has_clinical_columns(parser) else _FEW):
        wanted = {*by_name, *others}
        return [key for key in columns if key in wanted], "columns of measurements"
    return (named, "") if named else (numbered, "numbered columns")


def is_wide(parser: FormulaParser, predictors: Sequence[str]) -> bool:
    """Whether the predictors, or the table if none are named, are a wide set of features."""
    table, texts = parser.source.table, parser.several(predictors)
    if texts:
        matched = {key for text in texts if is_pattern(parser, text) for key in _matching(parser, text)}
        named = [text for text in texts if text in table.columns and is_measurement(table.columns[text])]
        return len(matched) >= _FEW or len(named) >= _MANY
    keys, naming = table_features(parser)
    if not naming or not has_clinical_columns(parser):
        return len(keys) >= _FEW
    return sum(is_measurement(table.columns[key]) for key in keys) >= _MANY


class FeaturePool:
    """Collects one method's proposal."""

    def __init__(self, parser: FormulaParser, *, any_term: bool = False) -> None:
        """`any_term` admits splines and categories, which have several columns each."""
        self._any_term = any_term
        self._parser, self._table = parser, parser.source.table
        if len(self._table.columns) > MAX_FEATURES:
            raise InputError(
                f"{self._table.name} has more than {MAX_FEATURES:,} columns, the limit for a radiomics method."
            )
        self._candidates: dict[str, Candidate] = {}
        self._left_out: list[tuple[str, str]] = []
        self.notes: list[Note] = []

    def proposal(self) -> Proposal:
        return Proposal(tuple(self._candidates.values()), left_out=tuple(self._left_out), notes=tuple(self.notes))

    def add_clinical(self, name: str, need: Need, term: QuantityTerm | None = None) -> None:
        self._add_input(Input(name=name), need, term)

    def add_feature(self, name: str, need: Need) -> None:
        self._add_input(Input(name=name, kind="number"), need)

    def _add_input(self, entry: Input, need: Need, term: QuantityTerm | None = None) -> None:
        formula = Formula(text=entry.name, term=term or Linear(input=entry.name), name=entry.name)
        self._candidates[entry.name] = Candidate(formula, need, (entry,))

    def add_mean_adc(self, *, noted_if_absent: bool = True) -> None:
        if self._parser.chosen.get(MEAN_ADC) or self._table.find(MEAN_ADC):
            self.add_feature(MEAN_ADC, "feature")
        elif key := self._table.find("adc_mean"):
            self.add_feature(key, "feature")
        elif noted_if_absent:
            self._left_out.append(("mean ADC", "absent"))

    def add_every_feature(self) -> None:
        """Columns under other names are taken only where they are most of the table, and are then listed."""
        parser, table = self._parser, self._table
        keys, naming = table_features(parser)
        if not keys:
            raise InputError(
                f"{table.name} has no columns named like radiomic features, such as T2-original_glcm_Contrast or f1"
                " to f99, and too few measurements under other names.",
                remedy=Advice(
                    "Give the table that extract or PyRadiomics wrote, or name the pool, as in ",
                    Setting("predictors", "age,psa,tex_*"),
                    ".",
                ),
            )
        for key in keys:
            self.add_feature(key, "feature")
        if naming:
            text = f"The {len(keys):,} {naming} {quoted(keys[0])} to {quoted(keys[-1])} are taken to be the features."
            self.notes.append(Assumption(text, option="predictors"))
            taken = {*self._candidates, table.find(MEAN_ADC)}
            self._left_out += [(key, f"not among the {naming}") for key in _own_columns(parser) if key not in taken]

    def add_named(self, predictors: Sequence[str]) -> None:
        """Columns, terms, and patterns such as "T2-*"."""
        for text in self._parser.several(predictors):
            if is_pattern(self._parser, text):
                self._add_matching(text)
            elif "(" not in text and (key := self._table.find(text)) and is_feature(key):
                self.add_feature(key, "required")
            else:
                self._add_term(text, "required")

    def _add_matching(self, text: str) -> None:
        if not (keys := _matching(self._parser, text)):
            raise InputError(
                f"No column of {self._table.name} matches {quoted(text)}.", remedy=Advice("Correct ", _PREDICTORS, ".")
            )
        for key in keys:
            if reason := self._why_barred(key):
                self._left_out.append((key, reason))
            elif is_feature(key) or (not known_variable(key) and is_measurement(self._table.columns[key])):
                self.add_feature(key, "feature")
            else:
                try:
                    self._add_term(key, "required" if known_variable(key) else "feature")
                except InputError:
                    self._left_out.append((key, "not numbers"))

    def _add_term(self, text: str, need: Need) -> None:
        formula = self._parser.formula(text)
        has_several_columns = formula.knot_count or any(each.is_factor for each in (formula, *formula.parts))
        if has_several_columns and (need == "feature" or not self._any_term):
            cause = 'a radiomics pool takes numbers, yes/no and cuts such as "zone=PZ".'
            raise InputError(cause, place=quoted(text), about=_PREDICTORS)
        for name in formula.term.inputs:
            if (key := self._parser.chosen.get(name)) and (reason := self._why_barred(key)):
                cause = f"{quoted(key)} is {reason}, so it cannot be a predictor."
                raise InputError(cause, remedy="Leave it out.", about=_PREDICTORS)
        if not has_several_columns:
            formula = replace(formula, text=formula.term.name, name=formula.term.name)
        self._candidates[formula.text] = Candidate(formula, need, self._parser.inputs_of(formula))

    def _why_barred(self, key: str) -> str | None:
        if key in self._parser.outcome_keys:
            return "a biopsy result"
        if key == self._parser.chosen.get(PATIENT_ID.name):
            return "an identifier"
        return barred_by_name(key) or ("an identifier" if key in self._parser.source.links else None)
