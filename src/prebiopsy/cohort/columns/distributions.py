"""Checks of columns whose cells can be read, but whose distribution is unlike that of any men before a biopsy."""

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.cells import Reading
from prebiopsy.clinical.headers import mentions
from prebiopsy.clinical.text import YES_WORDS, as_code, plain_number
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.columns.matching import UnclearColumn
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.errors import Advice, Setting
from prebiopsy.wording import men, quoted

FEWEST_MEN = 20  # fewer may be unusual by chance
MEASUREMENTS = ("age", "psa", "prostate_volume")
TREATMENTS = ("active_surveillance", "hormonal_therapy", "prior_prostate_surgery")
_MOST_CODES = 4  # distinct impossible numbers, such as 0 and -99, that may stand for missing values
_MOST_ABNORMAL_DRES = 0.6
_SIGNIFICANCE_LEVEL = 0.001
_MIN_IMPUTED_ROWS = 10


def refuse_other_scale(variable: Variable, source: Source, key: str, reading: Reading, codes: Ints) -> None:
    """Raise if a measurement's column holds logarithms, centred or standardised values, or another unit or quantity."""
    if variable.name not in MEASUREMENTS or variable.name in source.units:
        return
    numbers = reading.values.copy()
    if len(reading.impossible) > _MOST_CODES:
        numbers[list(reading.impossible)] = list(reading.impossible.values())
    counts = np.bincount(codes, minlength=len(numbers))
    known = np.isfinite(numbers)
    if counts[known].sum() < FEWEST_MEN:
        return
    median, top = np.quantile(numbers[known], [0.5, 0.95], weights=counts[known], method="inverted_cdf")
    # PSA is low in a screened population too, but there it keeps the long tail that a logarithm takes away.
    lacks_tail = variable.name == "psa" and median < 3.5 and median < top < 2.5 * median
    low, high = variable.usual
    if lacks_tail or not low <= median <= high:
        confirm = Setting("unit", variable.unit, key=variable.name)
        raise UnclearColumn(
            f"its values, with a median of {plain_number(float(f'{median:.3g}'))}, are unlike {variable.phrase} in"
            f" {variable.unit}. They may be logarithms, centred or standardised, or of another unit or quantity.",
            variable=variable,
            place=source.place(key),
            remedy=Advice("Give the values as they were measured, or confirm that these are with ", confirm, "."),
        )


def detect_mean_imputation(source: Source, key: str, codes: Ints, values: Floats) -> Assumption | None:
    """Detect a mean or median imputed for missing measurements, which is far commoner than any round number.

    `values` are those of the column's distinct texts, and `codes` each row's place among them.
    """
    counts = np.where(np.isnan(values), 0, np.bincount(codes, minlength=len(values)))
    commonest = int(counts.argmax())
    count, counts[commonest] = int(counts[commonest]), 0
    if counts.sum() < FEWEST_MEN or count < max(_MIN_IMPUTED_ROWS, 3 * counts.max()):
        return None
    others = np.repeat(values, counts)
    if not np.isclose(values[commonest], [others.mean(), np.median(others)], rtol=0.05).any():
        return None
    text = source.table.distinct(key)[1][commonest]
    if as_code(text) in source.recodings.get(key, {}):
        return None
    return Assumption(
        f"In {quoted(key)}, {count:,} rows share one value near the average. It is taken as measured, although it may"
        " have been filled into gaps.",
        remedy=Advice("If it fills gaps, use ", recoding(key, text, "unknown"), "."),
    )


def refuse_ranks_as_pirads(source: Source, key: str, scores: Floats) -> None:
    """Raise if scores have many ones and stop short of 4, as counts of lesions and categories numbered from 1 do."""
    known = scores[~np.isnan(scores)]
    if "pirads" not in source.chosen and len(known) >= FEWEST_MEN and known.max() < 4 and (known == 1).mean() > 0.25:
        as_scores, as_codes = Setting("column", key, key="pirads"), recoding(key, "1", "3")
        raise UnclearColumn(
            "it has many ones and no 4 or 5, so it may count lesions or number categories.",
            variable=VARIABLES["pirads"],
            place=source.place(key),
            remedy=Advice("If these are scores, use ", as_scores, "; if codes, give each, as in ", as_codes, "."),
        )


def bare_yes_of_dre(source: Source, key: str, texts: list[str]) -> Bools:
    """Which of a column's distinct texts say yes, under a header that does not say to what."""
    if mentions(source.table.headers[key], "dre_abnormal.yes", "dre_abnormal.no", "positive", "negative"):
        return np.zeros(len(texts), bool)
    return np.array([as_code(text) in YES_WORDS - {"+"} for text in texts])


def refuse_dre_done(source: Source, key: str, says_yes: Bools, values: Floats) -> None:
    """Raise if most DREs say yes, which may mean "done": most men have a DRE, and in most of them it is normal."""
    yes, known = int(says_yes.sum()), int((~np.isnan(values)).sum())
    if known >= FEWEST_MEN and yes > _MOST_ABNORMAL_DRES * known:
        codes, texts = source.table.distinct(key)
        abnormal = recoding(key, texts[codes[says_yes.argmax()]], "abnormal")
        findings = Setting("column", "HEADER", key="dre_abnormal")
        raise UnclearColumn(
            f"it says yes for {yes:,} of {men(known)}, which may mean that the DRE was done, or normal.",
            variable=VARIABLES["dre_abnormal"],
            place=source.place(key),
            remedy=Advice("If it means abnormal, use ", abnormal, "; if not, name the findings with ", findings, "."),
        )


def refuse_later_treatment(variable: Variable, source: Source, key: str, values: Floats, grades: Floats) -> None:
    """Raise if a treatment follows this biopsy's result, as one chosen after it does.

    `grades` are 0 where it is negative.
    """
    if variable.name in source.chosen or mentions(source.table.headers[key], "header.history"):
        return
    known = ~np.isnan(grades)
    has_cancer, treated = grades[known] > 0, values[known] == 1
    if not treated.any() or len(set(has_cancer[treated].tolist())) > 1:
        return
    if np.mean(has_cancer == has_cancer[treated][0]) ** treated.sum() < _SIGNIFICANCE_LEVEL:
        later, earlier = Setting("column", "", key=variable.name), Setting("column", key, key=variable.name)
        found = "positive" if has_cancer[treated][0] else "negative"
        raise UnclearColumn(
            f"all {men(int(treated.sum()))} with yes have a {found} result, so it may be the treatment that followed"
            " this biopsy. Taken as their history, it would exclude them or give their result away.",
            variable=variable,
            place=source.place(key),
            remedy=Advice("If it came later, use ", later, "; if before the biopsy, ", earlier, "."),
        )
