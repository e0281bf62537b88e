"""How the catalogue's models did on public cohorts, and the order in which models may lead."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from prebiopsy.files.reading import read_settings
from prebiopsy.model.data import Data
from prebiopsy.model.format import Model
from prebiopsy.model.loading import CATALOGUE, load_model

EVIDENCE_FILE = Path(__file__).with_name("evidence.json")  # scripts/record_evidence.py writes it
LEAD_RULE = (
    "The lead is a model of significant cancer, one that uses the MRI if any can, and of those the one tested on the"
    " most men outside its fit."
)


class Evidence(Data):
    """One model on one cohort. Biopsies and cancers are counted at a threshold of 10%."""

    cohort: str
    fitted_on: bool  # the model was fitted on these men, so they are no test of it
    men: int
    events: int
    auc: float
    auc_low: float
    auc_high: float
    observed_to_expected: float
    calibration_slope: float
    biopsies_avoided: int
    cancers_missed: int


@cache
def _recorded() -> dict[str, tuple[Evidence, ...]]:
    return {name: tuple(map(Evidence.model_validate, rows)) for name, rows in read_settings(EVIDENCE_FILE).items()}


def evidence_for(model: Model) -> tuple[Evidence, ...]:
    """Look up a catalogue model's results. A model that merely bears its id, such as an edited copy, has none."""
    if model.id not in CATALOGUE:
        return ()
    published = load_model(model.id)
    return _recorded().get(model.id, ()) if model is published or model.to_dict() == published.to_dict() else ()


def lead_order(models: Sequence[Model], *, named: bool) -> list[Model]:
    """Order the models that may lead, as the user named them or else by `LEAD_RULE`. The first that gives a risk does.

    >>> from prebiopsy.model.loading import load_models
    >>> [model.id for model in lead_order(load_models(["pbcg_2018", "wu_2021", "warsaw_2025"]), named=False)]
    ['warsaw_2025', 'pbcg_2018']
    """
    if named:
        return list(models)

    def merit(model: Model) -> tuple[bool, int]:
        return model.uses_mri, sum(each.men for each in evidence_for(model) if not each.fitted_on)

    return sorted((model for model in models if model.outcome == "gg2_plus"), key=merit, reverse=True)
