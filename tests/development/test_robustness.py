"""On simulated readings, in which the steady and the fragile features are known."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import prebiopsy
from prebiopsy.radiomics.batch.agreement import agreement
from prebiopsy.radiomics.batch.provenance import recipe_cells
from prebiopsy.radiomics.batch.readings import Readings, read_readings
from prebiopsy.radiomics.recipes import load_recipe
from prebiopsy.report.development.development import document
from prebiopsy.report.document.blocks import Paragraph, TableBlock
from prebiopsy.report.validation import validation

LESIONS = 60
RECIPE = load_recipe("hectors_2021")
NAMES = RECIPE.feature_names
STEADY = set(NAMES[:9])  # the tenth is fragile only for the second reader, and the rest for both
QUICK = {"outcome": "cspca", "repeats": 0, "jobs": 1}


def simulated(seed=0):
    random = np.random.default_rng(seed)
    event = np.arange(LESIONS) % 3 == 0
    first = random.normal(size=(LESIONS, 20)) + 0.8 * event[:, None] + 5
    perturbed = first[:, None] + random.normal(size=(LESIONS, 4, 20)) * np.repeat([0.15, 1.5], 10)
    second = first[:, None] + random.normal(size=(LESIONS, 1, 20)) * np.repeat([0.15, 3], [9, 11])
    second[30:] = np.nan
    keys = tuple(f"sha-{seed}{row:03}" for row in range(LESIONS))
    redrawn = {"second_reader": second, "perturbations": perturbed}
    frame = pd.DataFrame(first, columns=NAMES).assign(
        cspca=event.astype(int), age=random.integers(50, 80, LESIONS), diagnostics_redrawn=keys, **recipe_cells(RECIPE)
    )
    return frame, Readings(features=NAMES, keys=keys, first=first, redrawn=redrawn, seed=1)


@pytest.fixture
def table(tmp_path):
    frame, readings = simulated()
    frame.to_csv(tmp_path / "features.csv", index=False)
    (tmp_path / "features_redrawn.npz").write_bytes(readings.to_bytes())
    return tmp_path / "features.csv"


def notes(result):
    return json.dumps(result.to_dict()["input"])


@pytest.mark.parametrize("method", ["penalised", "corsi_2022", "hectors_2021", "logistic"])
def test_only_features_that_survive_both_redrawings_are_candidates(table, method):
    own = {
        "corsi_2022": {"search_repeats": 2, "pool_size": 1},
        "logistic": {"penalty": "lasso", "predictors": "T2-*", "bootstrap": 0},
    }
    result = prebiopsy.develop(table, method=method, min_icc=0.75, **QUICK, **own.get(method, {}))
    assert set(result.data.candidates.names) - {"age"} == STEADY
    assert "not reaching an ICC of 0.75" in notes(result)
    assert result.to_dict()["robustness"]["kept"] == 9


def test_the_risk_s_movement_equals_scoring_each_redrawn_outline_by_hand(table):
    frame, readings = simulated()
    predictors = ["age", NAMES[0], NAMES[15]]
    result = prebiopsy.develop(table, method="logistic", predictors=predictors, threshold=0.3, bootstrap=0, **QUICK)
    intercept, *slopes = [result.model.equation.intercept, *(term.coefficient for term in result.model.equation.terms)]

    def risk(features):
        return expit(intercept + slopes[0] * frame["age"].to_numpy() + features[:, [0, 15]] @ slopes[1:])

    drawn = risk(readings.first)
    redrawn = np.array([risk(outline) for outline in readings.redrawn["perturbations"].swapaxes(0, 1)])
    crosses = (redrawn >= 0.3) != (drawn >= 0.3)
    content = result.to_dict()["robustness"]
    assert crosses.any() and content["second_reader"]["risk"]["lesions"] == 30
    assert content["perturbations"]["risk"] == pytest.approx(
        {
            "lesions": LESIONS,
            "redrawings": 4,
            "median_change": np.median(np.abs(redrawn - drawn)),
            "change_95th_centile": np.quantile(np.abs(redrawn - drawn), 0.95),
            "threshold": 0.3,
            "share_crossing": crosses.mean(),
            "lesions_crossing": crosses.any(axis=0).sum(),
        }
    )


def test_a_renamed_sorted_and_filtered_copy_from_r_finds_its_own_readings_among_others(table, tmp_path):
    frame, readings = simulated()
    (tmp_path / "another_redrawn.npz").write_bytes(simulated(seed=1)[1].to_bytes())
    copy = frame[:45][::-1].rename(columns=lambda name: name.replace("-", "."))
    copy.to_csv(tmp_path / "mine.csv", index=False, float_format="%.6g")
    found = prebiopsy.develop(tmp_path / "mine.csv", min_icc=0.75, **QUICK).robustness
    expected = agreement(readings.first[:45], *readings.redrawn["perturbations"][:45].swapaxes(0, 1))
    assert found.path.name == "features_redrawn.npz"
    np.testing.assert_allclose(found.agreements["perturbations"].icc, expected.icc)


def test_a_validation_set_takes_no_part_in_the_iccs():
    frame, readings = simulated()
    result = prebiopsy.develop(frame, redrawn=readings, min_icc=0.75, split=0.25, **QUICK)
    assert result.robustness.agreements["perturbations"].lesions == len(result.data.event) == 45
    assert json.loads(result.to_json())["options"]["redrawn"] is None


def of_another_extraction(table):
    table.with_name("features_redrawn.npz").write_bytes(simulated(seed=1)[1].to_bytes())


def lost(table):
    table.with_name("features_redrawn.npz").unlink()


def cut_short(table):
    table.with_name("features_redrawn.npz").write_bytes(simulated()[1].to_bytes()[:5000])


def harmonised(table):
    frame = pd.read_csv(table)
    frame.assign(**{NAMES[3]: frame[NAMES[3]] * 1.1}).to_csv(table, index=False)


def stacked(table):
    pd.concat([simulated()[0], simulated(seed=1)[0]]).to_csv(table, index=False)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (of_another_extraction, "No file ending in _redrawn.npz"),
        (lost, "No file ending in _redrawn.npz"),
        (cut_short, "it is damaged"),
        (harmonised, "was changed after extraction"),
        (stacked, "is of another extraction than rows 62"),
    ],
)
def test_readings_that_are_not_the_table_s_are_never_used_or_dropped_in_silence(table, mishap, cause):
    mishap(table)
    with pytest.raises(prebiopsy.InputError, match=cause):
        prebiopsy.develop(table, min_icc=0.75, **QUICK)
    result = prebiopsy.develop(table, **QUICK)
    assert result.robustness is None and cause in notes(result)


def test_a_stored_file_of_readings_opens():
    """Of three simulated lesions, at version 1. Never write it again."""
    readings = read_readings(Path(__file__).parents[1] / "stored" / "simulated_redrawn.npz")
    assert (readings.features, readings.keys, readings.seed) == (("mean_adc",), ("sha-a", "sha-b", "sha-c"), 7)
    assert readings.covered("second_reader").tolist() == [True, False, False]
    assert readings.agreements()["perturbations"].icc == pytest.approx([2 / 3])  # variances of 1 and 0.5, by hand


def test_a_floor_that_nothing_can_meet_is_refused():
    frame, readings = simulated()
    with pytest.raises(prebiopsy.InputError, match=r"The highest is 0\.9\d\d\."):
        prebiopsy.develop(frame, redrawn=readings, min_icc=0.999, **QUICK)
    with pytest.raises(prebiopsy.InputError, match="could not be tested"):
        prebiopsy.develop(frame, redrawn=readings, min_icc=0.75, predictors=NAMES[0], added=NAMES[15], **QUICK)
    with pytest.raises(prebiopsy.InputError, match="perturb=20"):
        prebiopsy.develop(frame.drop(columns="diagnostics_redrawn"), min_icc=0.75, **QUICK)


def test_a_feature_that_was_not_measured_again_cannot_pass_the_floor():
    frame, readings = simulated()
    fewer = replace(readings, features=("T2-original_glcm_Other", *NAMES[1:]))
    result = prebiopsy.develop(frame, redrawn=fewer, min_icc=0.75, **QUICK)
    assert NAMES[0] not in result.data.candidates.names and "not measured under redrawn" in notes(result)


def test_a_validation_s_methods_give_the_recipe_of_the_model_s_features(table):
    model = prebiopsy.develop(table, predictors=NAMES[4], bootstrap=0, **QUICK).model
    blocks = validation.document(prebiopsy.validate(table, model, outcome="cspca")).blocks
    text = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    assert "gave 1 feature for each lesion" in text and "resampled to 0.5 mm × 0.5 mm × 0.5 mm" in text


def test_the_report_gives_the_recipe_the_floor_and_every_item_of_clear(table):
    blocks = document(prebiopsy.develop(table, min_icc=0.75, **QUICK)).blocks
    text = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    assert "only the 9 with an ICC of at least 0.75" in text and "a fixed number of 64 bins" in text
    (clear,) = [block for block in blocks if isinstance(block, TableBlock) and "CLEAR" in block.caption]
    spans = [span.split("–") for row in clear.rows for span in row[0].split(", ")]
    assert sorted(item for span in spans for item in range(int(span[0]), int(span[-1]) + 1)) == list(range(1, 59))
