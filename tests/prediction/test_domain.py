import numpy as np
import pandas as pd
import pytest

import prebiopsy

STATUS = "local_model.status"


@pytest.fixture(scope="module")
def lesions(plain):
    """With the long tails and the correlation of real features."""
    table = plain.simulated_table(0, features=40, men=1120, effect=1.2, correlation=0.7)
    features = table.filter(like="Simulated").columns
    table[features[::2]] = np.exp(table[features[::2]])
    return table.assign(diagnostics_vendor="Siemens", diagnostics_field_strength_t=3)


@pytest.fixture(scope="module", params=["penalised", "corsi_2022"])
def model(request, lesions):
    search = {"search_repeats": 2, "jobs": 1} if request.param == "corsi_2022" else {}
    return prebiopsy.develop(lesions[:120], outcome="cspca", method=request.param, repeats=0, **search).model


def in_other_units(table):
    return table.assign(**{name: 1000 * table[name] for name in table.filter(like="Simulated")})


def typed(row, model):
    return row[["age", "psa", "prostate_volume", *(entry.name for entry in model.features)]].to_dict()


def test_lesions_of_the_same_population_get_their_risks(lesions, model):
    assert (prebiopsy.score(lesions[120:], model).table[STATUS] == "ok").mean() >= 0.99


def test_lesions_far_outside_get_none_unless_asked(lesions, model):
    far = in_other_units(lesions[120:220])
    assert (prebiopsy.score(far, model).table[STATUS] == "ineligible").all()
    allowed = prebiopsy.score(far, model, allow_ineligible=True).table
    assert allowed["local_model.notes"].str.contains("Outside the model's population").all()
    man = typed(far.iloc[0], model)
    assert prebiopsy.predict(model, man)[model.id].status == "ineligible"
    assert prebiopsy.predict(model, typed(lesions.iloc[120], model))[model.id].status == "ok"


def test_validation_counts_them_out(lesions, model):
    mixed = pd.concat([lesions[120:200], in_other_units(lesions[200:220])])
    assert prebiopsy.validate(mixed, model, outcome="cspca").to_dict()["models"][model.id]["n"] == 80


def test_another_scanner_is_outside_and_an_unknown_one_is_assumed(lesions, model):
    scanners = {
        "diagnostics_vendor": ["SIEMENS", "GE", "Siemens", ""],
        "diagnostics_field_strength_t": [2.89, 3, 1.5, 3],
    }
    scored = prebiopsy.score(lesions[120:124].assign(**scanners), model).table
    assert scored[STATUS].tolist() == ["ok", "ineligible", "ineligible", "ok"]
    assert "Assumed: a scanner vendor" in scored["local_model.notes"].iloc[3]
