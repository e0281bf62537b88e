"""The options of logistic regression, and which of them go together."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.logistic.procedure import PenaltyChoice, Select
from prebiopsy.fitting.logistic.selection import Direction
from prebiopsy.options import Options, needs, option


class RegressionOptions(Options):
    """Logistic regression."""

    added: Sequence[str] = option((), "A,B", "Terms, such as a new marker, to fit and test on top of the predictors.")
    select: Select = option("none", "", "screen: univariable tests, then elimination. aic, p: stepwise.")
    direction: Direction | None = option(
        None, "", "Of stepwise selection; both starts from the full model. Default: backward."
    )
    alpha: float = option(0.05, "P", "The significance level of selection.", gt=0, lt=1)
    rival: Sequence[str] = option(
        (), "A,B", "Give two or more sets of predictors; the one with the highest AUC joins the others."
    )
    penalty: PenaltyChoice = option(
        "none", "", "Firth's method against separation; ridge or lasso against overfitting."
    )
    strength: float | None = option(
        None, "LAMBDA", "Of ridge or lasso, on glmnet's scale. Default: by cross-validation.", gt=0, le=1e6
    )
    missing: Literal["exclude", "impute"] = option("exclude", "", "Complete cases, or multiple imputation.")
    imputations: int = option(20, "N", "Imputed copies for the final model.", ge=2, le=200)
    centre_intercepts: bool = option(
        False, "", "Fit common slopes, pool the centres' intercepts, and give each risk its range across hospitals."
    )
    centre: str | None = Field(default=None, exclude=True)  # every method's option, which `check` reads

    @property
    def shrinks(self) -> bool:
        return self.penalty in ("ridge", "lasso")

    def check(self) -> None:
        if self.shrinks and (self.select != "none" or self.rival):
            other = Setting("rival" if self.rival else "select")
            raise InputError(
                "ridge and lasso take the place of selection and of rivals.",
                place=Setting("penalty"),
                remedy=Advice("Use either it or ", other, "."),
            )
        if self.strength and not self.shrinks:
            raise needs("strength", "It needs ", Setting("penalty", "ridge"), " or ", Setting("penalty", "lasso"), ".")
        if self.added and (self.shrinks or self.select != "none" or self.rival):
            other = Setting(next(filter(self.is_set, ("select", "rival", "penalty"))))
            raise InputError(
                "is tested against a fixed base, which selection or shrinkage would change.",
                place=Setting("added"),
                remedy=Advice("Use either it or ", other, "."),
            )
        screens_backward = self.select == "screen" and self.direction == "backward"
        if self.direction and self.select not in ("aic", "p") and not screens_backward:
            raise needs("direction", "It needs ", Setting("select", "aic"), " or ", Setting("select", "p"), ".")
        if self.centre_intercepts and not self.centre:
            raise needs("centre_intercepts", "It needs the column of centres, as ", Setting("centre", "COLUMN"), ".")
        if self.centre_intercepts and self.shrinks:
            raise InputError(
                "does not go with ridge or lasso.",
                place=Setting("centre_intercepts"),
                remedy=Advice("Use either it or ", Setting("penalty", self.penalty), "."),
            )
        if len(self.rival) == 1:
            raise needs("rival", "Give it at least twice, once for each set.")
