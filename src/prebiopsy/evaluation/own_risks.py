"""The public functions of `evaluation`, for outcomes and risks from any source. Each checks, then delegates."""

from numpy.typing import ArrayLike

from prebiopsy.evaluation import calibration, discrimination
from prebiopsy.evaluation.calibration import Calibration
from prebiopsy.evaluation.discrimination import AucDifference, RocCurve
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.observations import as_events, as_log_odds, as_risks, as_scores, as_thresholds, check_paired
from prebiopsy.evaluation.thresholds import CURVE_THRESHOLDS, DecisionCurve, confusion_matrices


def auc(outcome: ArrayLike, score: ArrayLike) -> Estimate:
    """The area under the ROC curve, with DeLong's 95% interval.

    It is the chance that a man with the outcome scores higher than a man without it. Ties count half.

    Parameters
    ----------
    outcome : array_like
        1 or True for each man with the outcome, 0 or False for each without it.
    score : array_like
        A risk, or any marker in which higher means more likely. The direction is never guessed, so a marker that
        falls with risk has an area below 0.5 until you negate it.

    Returns
    -------
    Estimate
        The interval is cut off at 0 and 1. It is NaN unless two men have each outcome.

    Raises
    ------
    InputError
        If a value is missing, the outcome is not 0 and 1, or the arguments differ in length or index.

    References
    ----------
    DeLong ER, DeLong DM, Clarke-Pearson DL. Biometrics 1988;44:837–845.

    Examples
    --------
    Of the four pairs of a man with cancer and a man without, three are in the right order and one is tied.

    >>> auc([1, 0, 1, 0], [0.9, 0.6, 0.6, 0.1])
    Estimate(0.875, 95% CI 0.5285 to 1, DeLong)
    """
    check_paired(outcome=outcome, score=score)
    return discrimination.auc(as_events(outcome), as_scores(score, "score"))


def compare_aucs(outcome: ArrayLike, first: ArrayLike, second: ArrayLike) -> AucDifference:
    """DeLong's paired test of two scores of the same men.

    Parameters
    ----------
    outcome : array_like
        1 or True for each man with the outcome, 0 or False for each without it.
    first, second : array_like
        Risks, or any markers in which higher means more likely.

    Returns
    -------
    AucDifference
        The first AUC less the second, with its 95% interval and two-sided p. Scores that rank alike give p = 1.

    Raises
    ------
    InputError
        If a value is missing, the outcome is not 0 and 1, or the arguments differ in length or index.

    References
    ----------
    DeLong ER, DeLong DM, Clarke-Pearson DL. Biometrics 1988;44:837–845.

    Examples
    --------
    The first score orders all four pairs rightly, and the second three of them.

    >>> compare_aucs([1, 1, 0, 0], [4, 3, 2, 1], [4, 2, 3, 1])
    AucDifference(0.25, 95% CI -0.443 to 0.943, paired DeLong, p = 0.48)
    """
    check_paired(outcome=outcome, first=first, second=second)
    areas = discrimination.paired_aucs(as_events(outcome), as_scores(first, "first"), as_scores(second, "second"))
    return areas.first_minus_second


def roc_curve(outcome: ArrayLike, score: ArrayLike) -> RocCurve:
    """Sensitivity and specificity of calling a man positive at or above each distinct score.

    Parameters
    ----------
    outcome : array_like
        1 or True for each man with the outcome, 0 or False for each without it.
    score : array_like
        A risk, or any marker in which higher means more likely.

    Returns
    -------
    RocCurve
        The thresholds rise. The last is infinite, and calls no man positive.

    Raises
    ------
    InputError
        If a value is missing, the outcome is not 0 and 1, or the arguments differ in length or index.

    References
    ----------
    Fawcett T. Pattern Recognition Letters 2006;27:861–874. doi:10.1016/j.patrec.2005.10.010

    Examples
    --------
    >>> roc_curve([1, 0, 1, 0], [0.9, 0.6, 0.6, 0.1]).to_frame()
       threshold  sensitivity  specificity
    0        0.1          1.0          0.0
    1        0.6          1.0          0.5
    2        0.9          0.5          1.0
    3        inf          0.0          1.0
    """
    check_paired(outcome=outcome, score=score)
    return discrimination.roc_curve(as_events(outcome), as_scores(score, "score"))


def assess_calibration(outcome: ArrayLike, risk: ArrayLike) -> Calibration:
    """Whether risks are right on average, spread rightly, and right at each level.

    Parameters
    ----------
    outcome : array_like
        1 or True for each man with the outcome, 0 or False for each without it.
    risk : array_like
        Probabilities above 0 and below 1.

    Returns
    -------
    Calibration
        Observed over expected, the calibration intercept and slope, the Brier score and a smooth curve.

    Raises
    ------
    InputError
        If a value is missing, the outcome is not 0 and 1, a risk is not strictly between 0 and 1, or the arguments
        differ in length or index.

    Notes
    -----
    The intercept is fitted with the slope held at 1. The intercept of rms's ``val.prob`` is fitted together with the
    slope, so it differs.

    References
    ----------
    Cox DR. The Analysis of Binary Data. London: Methuen, 1970, section 4.4.
    Miller ME, Hui SL, Tierney WM. Stat Med 1991;10:1213–1226.

    Examples
    --------
    Men given 10% and 90% had cancer in 25% and 75%. The risks are right on average but too extreme: the slope is
    ln(3) / ln(9).

    >>> found = assess_calibration([1, 0, 0, 0, 1, 1, 1, 0], [0.1] * 4 + [0.9] * 4)
    >>> round(found.observed_to_expected.value, 6), round(found.slope.value, 6), round(found.brier.value, 6)
    (1.0, 0.5, 0.21)
    """
    check_paired(outcome=outcome, risk=risk)
    event, risks = as_events(outcome), as_risks(risk)
    log_odds = as_log_odds(risks)
    return Calibration(
        observed_to_expected=calibration.observed_to_expected(event, risks),
        intercept=calibration.intercept(event, log_odds),
        slope=calibration.slope(event, log_odds),
        brier=calibration.brier_score(event, risks),
        curve=calibration.Smoother(event, log_odds).curve(event, log_odds),
    )


def net_benefit(outcome: ArrayLike, risk: ArrayLike, *, threshold: float) -> float:
    """Net true positives per man, if men are biopsied at or above a risk.

    It is (true positives − false positives × threshold / (1 − threshold)) / men.

    Parameters
    ----------
    outcome : array_like
        1 or True for each man with the outcome, 0 or False for each without it.
    risk : array_like
        Probabilities from 0 to 1. A yes/no rule, such as ``pirads >= 4``, may be given as it is.
    threshold : float
        The risk at which a biopsy is just worth having, above 0 and below 1.

    Returns
    -------
    float

    Raises
    ------
    InputError
        If a value is missing, the outcome is not 0 and 1, a risk or the threshold is no probability, or the arguments
        differ in length or index.

    References
    ----------
    Vickers AJ, Elkin EB. Med Decis Making 2006;26(6):565–574. doi:10.1177/0272989X06295361

    Examples
    --------
    Three of four men are biopsied, and two of them have cancer: (2 − 1 × 0.5 / 0.5) / 4.

    >>> net_benefit([1, 0, 1, 0], [0.9, 0.6, 0.7, 0.1], threshold=0.5)
    0.25
    """
    curve = decision_curve(outcome, risk, thresholds=as_thresholds([threshold], "threshold"))
    return curve.confusion_matrices[0].net_benefit


def decision_curve(outcome: ArrayLike, risk: ArrayLike, *, thresholds: ArrayLike | None = None) -> DecisionCurve:
    """Net benefit over a range of thresholds, beside that of biopsy for all. That of biopsy for none is 0.

    Parameters
    ----------
    outcome : array_like
        1 or True for each man with the outcome, 0 or False for each without it.
    risk : array_like
        Probabilities from 0 to 1. A yes/no rule, such as ``pirads >= 4``, may be given as it is.
    thresholds : array_like, optional
        Risks above 0 and below 1, at or above which a man is biopsied. By default 0.01 to 0.5 in steps of 0.005.

    Returns
    -------
    DecisionCurve

    Raises
    ------
    InputError
        If a value is missing, the outcome is not 0 and 1, a risk or a threshold is no probability, or the arguments
        differ in length or index.

    References
    ----------
    Vickers AJ, Elkin EB. Med Decis Making 2006;26(6):565–574. doi:10.1177/0272989X06295361

    Examples
    --------
    At 0.2 a needless biopsy costs a quarter of a cancer found: (2 − 1 / 4) / 4, against (2 − 2 / 4) / 4 for all.

    >>> curve = decision_curve([1, 0, 1, 0], [0.9, 0.6, 0.7, 0.1], thresholds=[0.2, 0.5])
    >>> curve.to_frame()[["threshold", "net_benefit", "net_benefit_of_all"]]
       threshold  net_benefit  net_benefit_of_all
    0        0.2       0.4375               0.375
    1        0.5       0.2500               0.000
    """
    check_paired(outcome=outcome, risk=risk)
    cuts = CURVE_THRESHOLDS if thresholds is None else as_thresholds(thresholds, "thresholds")
    return DecisionCurve(confusion_matrices(as_events(outcome), as_risks(risk), cuts))
