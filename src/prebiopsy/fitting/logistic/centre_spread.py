"""What a fit with an intercept for each centre adds to the model file, the results and the Methods."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prebiopsy.fitting.method import Fit
from prebiopsy.model.equations import risk_from
from prebiopsy.model.format import CentreSpread
from prebiopsy.wording import decimal, percent

_FEW_CENTRES = 5
_EXAMPLE_RISK = 0.3


def with_centre_spread(fit: Fit, names: Sequence[str]) -> Fit:
    """Add the spread between centres to a fit, with its sentences for the report."""
    regression = fit.regression
    assert regression and regression.centres
    sd = math.sqrt(regression.centres.between_variance.mean())
    spread = CentreSpread(sd=sd, centres=len(names)) if sd else None
    intercepts = regression.equation.intercept + regression.centres.departures.mean(axis=0)
    details = {"tau": sd, "intercepts": dict(zip(names, intercepts.tolist(), strict=True))}

    account = (
        f"{fit.whole_procedure.account} The slopes were common to the {len(names)} centres, and each centre had its own"
        " intercept. With the slopes as an offset, those intercepts were pooled by restricted maximum likelihood, and"
        " their mean is the model's intercept. The range across hospitals is the risk at that mean ± 1.28 standard"
        " deviations between centres."
    )
    if regression.selects:
        account += " The predictors were chosen before that, without regard to the centres."
    if regression.procedure.imputes:
        account += " The imputation did not use the centres."
    cautions = list(fit.cautions)
    if len(names) < _FEW_CENTRES:
        cautions.append(f"The spread between hospitals rests on only {len(names)} centres, and may be far wider.")
    return replace(
        fit,
        centre_spread=spread,
        whole_procedure=replace(fit.whole_procedure, account=account),
        repeated_steps=(*fit.repeated_steps, "the pooling of the centres' intercepts"),
        findings=(*fit.findings, _finding(spread)),
        cautions=tuple(cautions),
        details={**fit.details, "centre_intercepts": details},
    )


def _finding(spread: CentreSpread | None) -> str:
    if spread is None:
        return "The centres' intercepts differ no more than chance explains, so it gives no range across hospitals."
    log_odds = math.log(_EXAMPLE_RISK / (1 - _EXAMPLE_RISK))
    low, high = risk_from(log_odds + np.array([-spread.margin, spread.margin]))
    return (
        f"The intercepts of its {spread.centres} centres have a standard deviation of {decimal(spread.sd)}: where it"
        f" says {percent(_EXAMPLE_RISK)}, eight hospitals in ten would see {percent(low)} to {percent(high)}."
    )
