"""Every command gives a latent cohort's figures in every layout, or asks a question whose first answer gives them.

PREBIOPSY_LAYOUTS sets the number of cases.
"""

import os
from functools import lru_cache

import numpy as np
import pytest
from asking import answered, with_setting
from cohort.latent import MRI_NEGATIVE, auc, counts, latent_cohort, plain_table
from cohort.layouts import examinations_in, random_layout, written

import prebiopsy

CASES = int(os.environ.get("PREBIOPSY_LAYOUTS", 20))
# Rarer kinds: numbered lesion rows, pasted forms, a volume of 99, readers' blanks and cores that are typed once.
RARE = (54, 84, 117, 224, 363, 1293)
CASES_PER_COHORT = 10
RISK = "pooled_mri.risk_gg2_plus"
QUICK = {"repeats": 1, "bootstrap": 0}
FITTED = ("coefficients", "cross_validation")
OF_THE_MAN = ("age", "psa", "prostate_volume", "pirads", "prior_negative_biopsy", "marker")
OF_LESIONS = ("psa", "pirads", "lesion_size", "peripheral_zone")

cohort_of = lru_cache(1)(latent_cohort)


@lru_cache(16)
def risks_of(examinations):
    return prebiopsy.score(plain_table(examinations).drop(columns="patient_id"), "pooled_mri").table[RISK].to_numpy()


@lru_cache(16)
def updated_on(examinations):
    return prebiopsy.update(plain_table(examinations), "pooled_mri", outcome="isup", method="slope", **QUICK).to_dict()


@lru_cache(16)
def developed_on(examinations, predictors, per, result):
    table = plain_table(examinations, per=per, result=result)
    fitted = prebiopsy.develop(table, outcome="isup", predictors=predictors, per=per, **QUICK).to_dict()
    return counts(table, predictors), fitted


class Case:
    def __init__(self, seed, folder):
        self.random, cohort = np.random.default_rng([1, seed]), cohort_of(seed // CASES_PER_COHORT)
        self.layout = layout = random_layout(self.random)
        self.table, self.owners = written(layout, cohort, self.random, folder)
        self.listed = tuple(examinations_in(layout, cohort))
        self.analysed = tuple(each for each in self.listed if each.status == "analysed")
        self.counts = counts(plain_table(self.analysed))

    def harmless(self, *names):
        """Some of these options, none of which changes who is counted."""
        header = self.layout.header
        choices = {
            "by": [header("centre"), "age>=65", "lesion_size>=15", *([header("reader")] * self.layout.readers)],
            "policy": ["pirads>=4", "lesion_size>=15", f"{header('marker')}>30"],
            "include": ["age>=40", "psa<100", "volume>5"],
        }
        return {name: str(self.random.choice(choices[name])) for name in names if self.random.random() < 0.4}

    def run(self, study, *harmless, **options):
        result, asked = answered(study, self.table, outcome=self.layout.outcome, **options, **self.harmless(*harmless))
        return result.to_dict(), asked


def check_validate(case):
    result, asked = case.run(prebiopsy.validate, "by", "policy", "include", model="pooled_mri")
    found, risk = result["models"]["pooled_mri"], risks_of(case.analysed)
    assert (found["n"], found["events"], found["men"]) == case.counts
    assert found["auc"]["value"] == pytest.approx(auc(risk, np.array([each.grade >= 2 for each in case.analysed])))
    assert found["mean_risk"] == pytest.approx(risk.mean())
    assert found["n"] + sum(step["count"] for step in found["flow"]["exclusions"]) == len(case.owners)
    return asked


def check_score(case, answers=()):
    """Each of an examination's rows gets its risk, or in REDCap one. `answers` are those that a study was given."""
    layout, options = case.layout, case.harmless("include")
    for setting in answers:
        if setting.option not in ("outcome", "no_biopsy"):
            options = with_setting(options, setting)
    risks = answered(prebiopsy.score, case.table, "pooled_mri", **options)[0].table[RISK]
    given = {each: [] for each in case.listed}
    for each, risk in zip(case.owners, risks, strict=True):
        given[each] += [] if np.isnan(risk) else [risk]
    for each, risk in zip(case.listed, risks_of(case.listed), strict=True):
        scores = [score for lesion in each.lesions for score in lesion.readings.values()]
        has_blank = MRI_NEGATIVE in (scores if layout.readers else [each.pirads]) and layout.blank_pirads == "alone"
        if has_blank and not answers:
            continue  # without results nothing shows what a blank means, so it stays unknown
        rows = 0 if answers and each.status == "excluded" else 1 if layout.redcap else case.owners.count(each)
        assert given[each] == pytest.approx([risk] * rows)


def check_update(case):
    found, _ = case.run(prebiopsy.update, "include", model="pooled_mri", method="slope", **QUICK)
    assert (found["n"], found["events"], found["before"]["men"]) == case.counts
    for key in FITTED:
        assert found[key] == updated_on(case.analysed)[key]


def check_develop(case, per=None):
    layout = case.layout
    # Which of an examination's lesions are suspicious, and so give it its zone, depends on the reader.
    predictors = OF_THE_MAN if layout.readers or case.random.random() < 0.6 else OF_LESIONS
    result = "targeted" if per and layout.two_results else "grade"
    expected, plain = developed_on(case.analysed, predictors, per or "man", result)
    found, _ = case.run(prebiopsy.develop, "policy", "include", predictors=predictors, per=per, **QUICK)
    assert (found["n"], found["events"], found["men"]) == expected
    for key in FITTED:
        assert list(found[key].values()) == list(plain[key].values())


@pytest.mark.parametrize("seed", sorted({*range(CASES), *RARE}))
def test_every_command_finds_the_latent_cohort(seed, tmp_path):
    case = Case(seed, tmp_path)
    print(case.layout)  # shown if it fails
    answers = check_validate(case)
    check_score(case)
    if answers:
        check_score(case, answers)
    check_update(case)
    check_develop(case)
    if case.layout.holds_lesions:
        check_develop(case, per="lesion")
