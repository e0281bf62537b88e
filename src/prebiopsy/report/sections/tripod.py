"""Which items of TRIPOD+AI a report covers. Collins et al. 2024, doi:10.1136/bmj-2023-078378."""

import re

from prebiopsy.report.document.blocks import TableBlock

FOR_THE_AUTHORS = "For the authors"

_IN_EVERY_REPORT = (
    ("1–4", "Title, abstract, background, objectives", FOR_THE_AUTHORS),
    ("5a–6a", "Data sources, dates, setting", FOR_THE_AUTHORS),
    ("6c", "Treatments received", FOR_THE_AUTHORS),
    ("7", "Data preparation", "How the table was read"),
    ("8b–c", "Outcome assessors and blinding", FOR_THE_AUTHORS),
    ("9c", "Predictor assessors", FOR_THE_AUTHORS),
    ("11", "Missing data", "Patients; Methods"),
    ("12e", "Measures of performance", "Methods"),
    ("17–18e, 19", "Ethics, funding, protocol, data sharing, patient involvement", FOR_THE_AUTHORS),
    ("18f", "Code sharing", "Partly: results.json holds the options, seed and versions"),
    ("20a–b, 21", "Participants, their characteristics and numbers", "Patients"),
    ("25–27c", "Interpretation, limitations, usability", FOR_THE_AUTHORS),
)


def where(done: object, place: str, otherwise: str = "Not done") -> str:
    return place if done else otherwise


def of_fitted_model(
    *, validated: bool, updated: bool = False, centres: bool = False, oversampled: bool = False
) -> TableBlock:
    """Tabulate the items that apply to a developed or updated model."""
    building = where(validated, "Methods", "Partly: no internal validation")
    return _table(
        ("6b", "Eligibility", "Patients; The model"),
        ("8a", "Outcome", "Partly: Methods. How and when it was assessed is for the authors"),
        (
            "9a–b",
            "Choice and definition of predictors",
            "Partly: Methods. Why and how they were measured is for the authors",
        ),
        ("10", "Sample size", where(not updated, "The opening; Methods", FOR_THE_AUTHORS)),
        ("12a–c", "Use of data, predictors, model building, internal validation", building),
        ("12d, 23b", "Heterogeneity across centres", where(centres, "Leaving one centre out")),
        ("12f, 24", "Model updating", where(updated, "The update; Methods", "Not applicable")),
        ("12g, 22", "Calculating predictions; the full model", "The model; model.json"),
        ("13", "Class imbalance", where(oversampled, "Methods", "No correction was used")),
        ("14", "Fairness", FOR_THE_AUTHORS),
        ("15", "Model output and threshold", "Methods"),
        ("16, 20c", "Development against evaluation data", FOR_THE_AUTHORS),
        ("23a", "Performance with confidence intervals", "Performance"),
    )


def of_validation(*, centres: bool, subgroups: bool, known_model: bool) -> TableBlock:
    """Tabulate the items that apply to an existing model.

    `known_model` is false for a column of risks, which tells nothing about its model.
    """
    about = "; About this model" if known_model else ""
    return _table(
        ("6b", "Eligibility", f"Patients{about}"),
        ("8a", "Outcome", "Partly: the opening. How and when it was assessed is for the authors"),
        ("9b", "Measurement of predictors", FOR_THE_AUTHORS),
        ("10", "Sample size", "Performance; Methods"),
        ("12d, 23b", "Heterogeneity across centres", where(centres, "Centres; By centre")),
        ("12f, 24", "Model updating", "Not done"),
        ("12g", "Calculating predictions", f"Methods{about}"),
        ("14", "Fairness", where(subgroups, "Partly: the subgroups", FOR_THE_AUTHORS)),
        ("15", "Model output and threshold", "Consequences"),
        ("16, 20c", "Development against evaluation data", f"Partly: Patients{about}"),
        ("23a", "Performance with confidence intervals", "Performance; Models and policies"),
    )


def _table(*own_rows: tuple[str, str, str]) -> TableBlock:
    def first_item(row: tuple[str, str, str]) -> tuple[int, str]:
        number, letter = re.findall(r"(\d+)([a-z]?)", row[0])[0]
        return int(number), letter

    return TableBlock(
        "TRIPOD+AI items and where this report covers them",
        ("Item", "Topic", "Covered in"),
        sorted((*_IN_EVERY_REPORT, *own_rows), key=first_item),
        "Collins et al. 2024, doi:10.1136/bmj-2023-078378.",
        numbers=False,
    )
