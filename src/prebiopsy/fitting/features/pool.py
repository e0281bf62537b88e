"""Choosing candidates from the headers of a table of features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from prebiopsy.cohort.columns.roles import (
    FEW_FEATURES,
    MANY_FEATURES,
    NO_FEATURES,
    Content,
    Role,
    columns_matching,
    is_pattern,
)
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.design.proposal import Candidate, Need, Proposal
from prebiopsy.formulas.terms import Formula, FormulaParser
from prebiopsy.model.inputs import Input
from prebiopsy.model.terms import Linear, QuantityTerm
from prebiopsy.radiomics.columns import MEAN_ADC
from prebiopsy.wording import quoted

MAX_FEATURES = 20_000
_PREDICTORS = Setting("predictors")
_MEASURED = (Role.CLINICAL, Role.IMAGE_FEATURE)
_NOT_PREDICTORS = (
    Content.RESULT,
    Content.IDENTIFIER,
    Content.EXAMINATION,
    Content.LESION,
    Content.EXTRACTION,
    Content.MANIFEST,
)


def feature_input(name: str) -> Input:
    return Input(name=name, kind="number", role=Role.IMAGE_FEATURE)


def expand_patterns(parser: FormulaParser, predictors: Sequence[str]) -> list[str]:
    """Replace each pattern by the clinical columns and features that it matches, for a method of few terms."""
    source, texts = parser.source, []
    for text in parser.several(predictors):
        keys = columns_matching(text, source.roles) if is_pattern(text, source.table) else []
        texts += [key for key in keys if source.roles[key] in _MEASURED] or [text]
    return texts


def has_clinical_columns(parser: FormulaParser) -> bool:
    return bool(parser.source.roles.holding(Content.VARIABLE))


def is_wide(parser: FormulaParser, predictors: Sequence[str]) -> bool:
    """Whether the predictors, or the table if none are named, are a wide set of features."""
    source, features = parser.source, parser.source.roles.features
    if texts := parser.several(predictors):
        patterns = [text for text in texts if is_pattern(text, source.table)]
        matched = {key for pattern in patterns for key in columns_matching(pattern, features)}
        return len(matched) >= FEW_FEATURES or len(set(texts).intersection(features)) >= MANY_FEATURES
    is_plain = len(source.roles.holding(Content.FEATURE)) >= FEW_FEATURES or not has_clinical_columns(parser)
    return len(features) >= (FEW_FEATURES if is_plain else MANY_FEATURES)


def presumed_feature_notes(parser: FormulaParser, candidates: Iterable[Candidate]) -> Iterator[Assumption]:
    """Yield a note if candidates count as image features only because there are many of them."""
    keys = parser.source.roles.holding(Content.PRESUMED_FEATURE)
    if not {entry.name for candidate in candidates for entry in candidate.inputs}.isdisjoint(keys):
        yield Assumption(
            f"The {len(keys):,} columns of measurements {quoted(keys[0])} to {quoted(keys[-1])} are taken to be image"
            " features.",
            remedy=Advice(
                "If some are not, name those that are, as in ",
                Setting("features", "tex_*"),
                ", or use ",
                Setting("features", NO_FEATURES),
                ".",
            ),
        )


class FeaturePool:
    """A builder of one method's proposal, from a table of features."""

    def __init__(self, parser: FormulaParser, *, any_term: bool = False) -> None:
        """`any_term` admits splines and categories, which have several columns each."""
        self._any_term = any_term
        self._parser, self._table, self._roles = parser, parser.source.table, parser.source.roles
        if len(self._table.columns) > MAX_FEATURES:
            raise InputError(
                f"{self._table.name} has more than {MAX_FEATURES:,} columns, the limit for a radiomics method."
            )
        self._candidates: dict[str, Candidate] = {}
        self._left_out: list[tuple[str, str]] = []
        self.notes: list[Note] = []

    def proposal(self) -> Proposal:
        candidates = tuple(self._candidates.values())
        notes = (*self.notes, *presumed_feature_notes(self._parser, candidates))
        return Proposal(candidates, left_out=tuple(self._left_out), notes=notes)

    def add_clinical(self, name: str, need: Need, term: QuantityTerm | None = None) -> None:
        self._add_input(Input(name=name), need, term)

    def add_feature(self, name: str, need: Need) -> None:
        self._add_input(feature_input(name), need)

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
        """Add every image feature. The mean ADC is not added twice."""
        taken = set(self._candidates)
        if MEAN_ADC in taken:
            taken.add(self._parser.chosen.get(MEAN_ADC) or self._table.key(MEAN_ADC))
        if not (keys := [key for key in self._roles.features if key not in taken]):
            raise InputError(
                f"{self._table.name} has no columns named like radiomic features, such as T2-original_glcm_Contrast or"
                " f1 to f99, and too few measurements under other names.",
                remedy=Advice(
                    "Give the table that extract or PyRadiomics wrote, or name the features, as in ",
                    Setting("features", "tex_*"),
                    ", or the whole pool, as in ",
                    Setting("predictors", "age,psa,tex_*"),
                    ".",
                ),
            )
        for key in keys:
            self.add_feature(key, "feature")
        if self._roles.holding(Content.PRESUMED_FEATURE):
            self._left_out += [(key, "not among the features") for key in self._roles.holding(Content.OTHER)]

    def add_named(self, predictors: Sequence[str]) -> None:
        """Add the user's predictors: columns, terms, and patterns such as "T2-*"."""
        for text in self._parser.several(predictors):
            if is_pattern(text, self._table):
                self._add_matching(text)
            elif "(" not in text and (key := self._table.find(text)) and self._roles[key] is Role.IMAGE_FEATURE:
                self.add_feature(key, "required")
            else:
                self._add_term(text, "required")

    def _add_matching(self, text: str) -> None:
        if not (keys := columns_matching(text, self._roles)):
            raise InputError(
                f"No column of {self._table.name} matches {quoted(text)}.", remedy=Advice("Correct ", _PREDICTORS, ".")
            )
        for key in keys:
            content = self._roles.contents[key]
            if content.role is Role.IMAGE_FEATURE:
                self.add_feature(key, "feature")
            elif content.role is Role.CLINICAL:
                try:
                    self._add_term(key, "required" if content is Content.VARIABLE else "feature")
                except InputError:
                    self._left_out.append((key, "not numbers"))
            else:
                self._left_out.append((key, content.value))

    def _add_term(self, text: str, need: Need) -> None:
        formula = self._parser.formula(text)
        has_several_columns = formula.knot_count or any(each.is_factor for each in (formula, *formula.parts))
        if has_several_columns and (need == "feature" or not self._any_term):
            cause = 'a radiomics pool takes numbers, yes/no and cuts such as "zone=PZ".'
            raise InputError(cause, place=quoted(text), about=_PREDICTORS)
        for name in formula.term.inputs:
            if (key := self._parser.chosen.get(name)) and (content := self._roles.contents[key]) in _NOT_PREDICTORS:
                cause = f"{quoted(key)} is {content}, so it cannot be a predictor."
                raise InputError(cause, remedy="Leave it out.", about=_PREDICTORS)
        if not has_several_columns:
            formula = replace(formula, text=formula.term.name, name=formula.term.name)
        self._candidates[formula.text] = Candidate(formula, need, self._parser.inputs_of(formula))
