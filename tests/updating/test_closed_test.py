import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import prebiopsy


def test_closed_testing_equals_likelihood_ratio_tests(simulated, typed_model):
    terms = simulated[["age", "psa", "volume"]].assign(high=simulated.pirads > 3).to_numpy(float)
    score, event = terms @ [0.06, 0.2, -0.02, 1.5] - 6, simulated.cspca

    def deviance(columns):
        fit = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(columns, event)
        return 2 * log_loss(event, fit.predict_proba(columns), normalize=False)

    none, slope, refit = 2 * log_loss(event, expit(score), normalize=False), deviance(score[:, None]), deviance(terms)
    tests = prebiopsy.update(
        simulated, typed_model, outcome="cspca", method="slope", repeats=0, bootstrap=0
    ).choice.tests
    expected = chi2.logsf([none - refit, slope - refit], [5, 3])
    assert np.log([tests["none"], tests["slope"]]) == pytest.approx(expected)
