"""One man's prediction in words: the lead first, the usual policies, and then the other models."""

import math
from collections.abc import Iterator, Sequence

from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.model.conditions import BOUNDARY_SLACK
from prebiopsy.model.format import MOST_FEATURES_LISTED
from prebiopsy.model.policies import density_limits
from prebiopsy.prediction.one_man import Risk
from prebiopsy.report.brief import evidence_sentence
from prebiopsy.report.document.blocks import Block, Callout, Heading, Paragraph, TableBlock
from prebiopsy.report.sections.estimates import risk_percent
from prebiopsy.studies.predict import Prediction
from prebiopsy.wording import listed, percent, significant, threshold_percent

POLICY_ANSWERS = {True: "biopsy", False: "no biopsy", None: "cannot say"}
LOWERED_DENSITY = "which his treatment lowers"

_STRONGEST = 12


def summary(result: Prediction) -> list[Block]:
    lead = result.lead
    blocks: list[Block] = [_risk_callout(lead, result)] if lead else []
    if needs := list(_missing_input_sentences(result)):
        blocks.append(Paragraph(" ".join(needs)))
    blocks += _policies(result)
    if lead:
        blocks.append(_contributions(lead))
    others = [risk for risk in result.models.values() if risk.status == "ok" and not risk.lead]
    blocks += _models_under_heading(
        "Other models that use the MRI", [risk for risk in others if risk.model.uses_mri], result
    )
    blocks += _models_under_heading(
        "Models that do not use the MRI", [risk for risk in others if not risk.model.uses_mri], result
    )
    if rows := [
        (each.model.display_name, " ".join(each.notes)) for each in result.models.values() if each.status != "ok"
    ]:
        blocks.append(TableBlock("No risk given", ("Model", "Why"), rows, numbers=False))
    return [*blocks, *map(Paragraph, result.derived), Paragraph("A research tool, not a medical device.")]


def _models_under_heading(heading: str, risks: Sequence[Risk], result: Prediction) -> list[Block]:
    return [Heading(heading, 3), *(_risk_callout(risk, result) for risk in risks)] if risks else []


def _risk_callout(risk: Risk, result: Prediction) -> Callout:
    model = risk.model
    title = f"{model.display_name}: {risk_percent(risk.risk, model.threshold, 0)} risk of {model.outcome_name}"
    return Callout(title, list(_risk_sentences(risk, result)), "warning" if risk.cautions else "summary")


def _risk_sentences(risk: Risk, result: Prediction) -> Iterator[str]:
    model = risk.model
    yield from risk.cautions
    if risk.range_across_hospitals:
        low, high = map(percent, risk.range_across_hospitals)
        yield f"Eight hospitals in ten would see {low} to {high}."
    if model.threshold and (risk.reaches_threshold or not risk.cautions):  # under a caution, "below" would reassure
        place = "at or above" if risk.reaches_threshold else "below"
        yield f"That risk is {place} the model's threshold of {threshold_percent(model.threshold)}."
    if risk.unused:
        yield f"It did not use his {listed((result.phrase_of(name) for name in risk.unused), most=40, last='or')}."
    yield from risk.notes
    yield from filter(None, [evidence_sentence(model), model.caveat])


def _missing_input_sentences(result: Prediction) -> Iterator[str]:
    """Say why the preferred model gives no risk, and the fewest values that would give one."""
    preferred = result[result.order[0]]
    if preferred.status == "ineligible" and len(result.models) > 1:
        yield f"{preferred.model.display_name} is not for him. {preferred.notes[0]}"
    for risk in result.nearest:
        wanted = "For a risk that uses the MRI" if risk.model.uses_mri else "For a risk"
        yield f"{wanted}, also give {listed(map(result.phrase_of, risk.missing))} ({risk.model.title})."


def density_text(density: float) -> str:
    """Format a PSA density, never rounding it up to a policy's limit that it does not reach.

    >>> density_text(0.1357), density_text(0.1496)
    ('0.14', '0.1496')
    """
    digits = 2
    unreached = [limit for limit in density_limits() if density < limit * (1 - BOUNDARY_SLACK)]
    while digits < 6 and any(limit <= round(density, digits) for limit in unreached):
        digits += 1
    return f"{density:.{digits}f}"


def _policies(result: Prediction) -> list[Block]:
    density = ""
    if not math.isnan(result.psa_density):
        density = f"His PSA density is {density_text(result.psa_density)} {VARIABLES['psa_density'].unit}"
        density += f", {LOWERED_DENSITY}." if result.psa_is_lowered else "."
    if not result.policies:
        return [Paragraph(density)] if density else []
    rows = [(label, POLICY_ANSWERS[biopsy]) for label, biopsy in result.policies.items()]
    note = f"{density} {result.policy_caution}".strip()
    return [TableBlock("", ("Usual policy", "For him"), rows, note, numbers=False)]


def _contributions(risk: Risk) -> TableBlock:
    """Tabulate each input's odds ratio, the strongest first, whichever way it points."""
    changes = sorted(risk.contributions, key=lambda change: -max(change.odds_ratio, 1 / (change.odds_ratio or 1e-300)))
    rows = [
        (change.label, change.value, f"× {significant(change.odds_ratio, 2)}", change.reference) for change in changes
    ]
    header = ("Input", "His value", "Odds", "Compared with")
    note = ""
    if len(rows) > MOST_FEATURES_LISTED:
        rows, note = rows[:_STRONGEST], f"The strongest {_STRONGEST} of {len(rows):,} are shown."
    return TableBlock(f"{risk.model.display_name}: what each input does", header, rows, note)
