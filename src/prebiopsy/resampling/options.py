"""The options of internal validation, which `develop` and `update` share."""

import re
from collections.abc import Mapping

from pydantic import field_validator

from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.errors import InputError, Setting
from prebiopsy.model.format import ID_PATTERN
from prebiopsy.options import needs, option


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
