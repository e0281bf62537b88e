from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

import prebiopsy

CLEAN = pd.read_csv(Path(__file__).parent / "saved_files" / "simulated-clean.csv")
MEN = CLEAN.set_axis(["id", "age", "psa", "volume", "pirads", "dre", "prior_negative_biopsy", "isup"], axis=1)
MODEL = "ucla_pcrc_mri"
IS_NORMAL = (MEN["dre"] == "normal").astype(int)


@pytest.fixture(params=["sav", "dta"])
def saved(request, tmp_path):
    def save(frame, labels):
        path = tmp_path / f"men.{request.param}"
        getattr(pyreadstat, f"write_{request.param}")(frame, str(path), column_labels=labels)
        return path

    return save


@pytest.mark.parametrize(
    ("frame", "labels"),
    [
        (MEN.assign(dre=IS_NORMAL), {"dre": "Finding at the first visit (1 = normal, 0 = abnormal)"}),
        (MEN.assign(dre=IS_NORMAL), {"dre": "Normal DRE"}),
        (MEN.assign(dre=IS_NORMAL).rename(columns={"dre": "dre_normal"}), {"dre_normal": "DRE"}),
        (MEN.assign(volume=MEN["volume"] * 1000), {"volume": "Prostate volume (mm3)"}),
        (MEN.assign(vol=2.5), {"vol": "Lesion volume (mL)"}),
        (MEN.assign(lesion_vol=2.5), {"lesion_vol": "Volume", "psa": "PSA in the last 2 years"}),
        (MEN.assign(tpsa=MEN["psa"], psa=0.4), {"psa": "Free PSA"}),
        (MEN, {"pirads": "Score of the worst lesion", "id": "Number in the prostate cancer registry"}),
        (MEN.set_axis([f"VAR0000{number}" for number in range(8)], axis=1), list(CLEAN)),
    ],
)
def test_a_label_completes_its_name(saved, frame, labels):
    table, risk = prebiopsy.score(saved(frame, labels), MODEL).table, f"{MODEL}.risk_gg2_plus"
    assert table[risk].tolist() == pytest.approx(prebiopsy.score(CLEAN, MODEL).table[risk].tolist())
    assert list(table)[: frame.shape[1]] == list(frame)


def test_a_label_says_what_the_outcome_is(saved):
    path = saved(MEN.assign(result=(MEN["isup"] > 0).astype(int)), {"result": "Any prostate cancer"})
    with pytest.raises(prebiopsy.InputError, match="records any"):
        prebiopsy.validate(path, MODEL, outcome="result")
