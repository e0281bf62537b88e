"""The options that every way of fitting a model shares."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import field_serializer, field_validator

from prebiopsy.clinical.grades import Outcome
from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.cohort.typed_policies import POLICY_HELP
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.evaluation.assessment import REFERENCE_THRESHOLD
from prebiopsy.files import PathLike, printable
from prebiopsy.fitting.procedure import ThresholdRule
from prebiopsy.model.format import ID_PATTERN
from prebiopsy.options import UNCHECKED, needs, option
from prebiopsy.radiomics.batch.readings import Readings

THRESHOLD_OPTIONS = ("threshold", "sensitivity", "youden")


class ResamplingOptions(OutcomeOptions):
    """Internal validation and the model file."""

    seed: int = option(1, "N", "One seed gives one answer.", ge=0, lt=2**63)
    folds: int = option(5, "N", "Folds of the cross-validation.", ge=2, le=100)
    repeats: int = option(500, "N", "Repeats of the cross-validation; 0 for none.", ge=0, le=100_000)
    bootstrap: int = option(1000, "N", "Bootstrap resamples; 0 for none.", ge=0, le=100_000)
    out_of_bag: bool = option(False, "", "Also judge each bootstrap model on the men left out of its sample.")
    jobs: int | None = option(None, "N", "Cores to use. Default, or -1: all, up to 8.", ge=-1, le=256)
    name: str | None = option(None, "ID", "The new model's id: letters, digits, _ and -.")
    title: str | None = option(None, "TEXT", "The new model's title.", min_length=1, max_length=200)
    mark: Mapping[str, str | float | bool] = option({}, "VARIABLE=VALUE", "A man to mark on the nomogram.")

    @field_validator("jobs")
    @classmethod
    def _all_cores_as_in_joblib(cls, jobs: int | None) -> int | None:
        return jobs if jobs and jobs > 0 else None

    @field_validator("name")
    @classmethod
    def _is_an_id(cls, name: str) -> str:
        if not re.fullmatch(ID_PATTERN, name):
            raise InputError("not a usable id.", remedy="Use only letters, digits, _ and -, and at most 80 of them.")
        return name

    def check(self) -> None:
        super().check()
        if self.out_of_bag and not self.bootstrap:
            raise needs("out_of_bag", "It needs bootstrap resamples, as with ", Setting("bootstrap", 1000), ".")


class FittingOptions(ResamplingOptions):
    """The model."""

    target: Outcome | None = option(None, "", "What to predict from a column of grades. Default: gg2_plus.")
    predictors: Sequence[str] = option(
        (),
        "A,B,C",
        'Columns or terms: age, log2(psa), psa/volume, "pirads>3", "rcs(age,4)", "factor(centre,A)", age:psa,'
        ' "model(pooled_mri)". Default: the clinical variables found.',
    )
    features: Sequence[str] = option(
        (),
        "A,B",
        'Which columns are image features, if their names do not tell: names, patterns such as "tex_*", or none.',
    )
    per: Literal["man", "lesion"] | None = option(
        None, "", "Whose risk the model gives. Default: a lesion's if image features are used, and else a man's."
    )
    threshold: float | None = option(None, "RISK", "Biopsy at this risk (0 to 1). Default: 0.1.", gt=0, lt=1)
    sensitivity: float | None = option(
        None, "SHARE", "Instead, learn the threshold that finds this share of cancers.", gt=0, le=1
    )
    youden: bool = option(False, "", "Instead, learn the threshold with the highest Youden index.")
    split: float | None = option(
        None, "SHARE", "Keep this random share of the men out of development, for validation.", ge=0, le=0.9
    )
    describe: Sequence[str] = option((), "A,B", "Further columns for the table of the men, such as the biopsy route.")
    policy: Sequence[str] = option((), "RULE", POLICY_HELP)
    centre: str | None = option(None, "COLUMN", "Also validate by leaving out one centre at a time.")

    def check(self) -> None:
        super().check()
        if self.policy and not self.repeats:
            raise needs(
                "policy", "Policies are compared with cross-validated risks, as with ", Setting("repeats", 10), "."
            )
        if len(given := [Setting(name) for name in THRESHOLD_OPTIONS if self.is_set(name)]) > 1:
            raise InputError(
                "The threshold is set in more than one way.", remedy=Advice.listing("Choose one of ", given)
            )

    @property
    def threshold_rule(self) -> ThresholdRule:
        if self.sensitivity:
            return ThresholdRule("sensitivity", self.sensitivity)
        return ThresholdRule("youden") if self.youden else ThresholdRule("fixed", self.threshold or REFERENCE_THRESHOLD)


class RobustnessOptions(FittingOptions):
    """Redrawn outlines."""

    min_icc: float | None = option(
        None, "ICC", "Keep only features with this ICC, such as 0.75, under extract's redrawn outlines.", gt=0, le=1
    )
    redrawn: Annotated[PathLike | Readings | None, UNCHECKED] = option(
        None, "FILE", "The file ending in _redrawn.npz that extract wrote, if it is not beside the table."
    )

    @field_serializer("redrawn")
    def _file_by_name(self, given: object) -> str | None:
        return printable(str(given)) if isinstance(given, str | os.PathLike) else None
