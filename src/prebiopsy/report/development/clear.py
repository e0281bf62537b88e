"""Which items of CLEAR a report on radiomics covers. Kocak et al. 2023, doi:10.1186/s13244-023-01415-8."""

from prebiopsy.fitting.comparison import CLINICAL, PIRADS, PSA_DENSITY
from prebiopsy.report.development import robustness
from prebiopsy.report.document.blocks import TableBlock
from prebiopsy.report.sections.tripod import FOR_THE_AUTHORS, where
from prebiopsy.studies.develop import Development


def clear_table(result: Development, *, recipe_described: bool) -> TableBlock:
    recipe = where(recipe_described, "Methods", FOR_THE_AUTHORS)
    validated = result.validation.schemes
    against_clinical = result.comparison.keys() & {CLINICAL, PIRADS, PSA_DENSITY}
    rows = [
        ("1–6", "Title, abstract, keywords, introduction", FOR_THE_AUTHORS),
        ("7", "Use of checklists", "This table and the one before it"),
        ("8, 10, 12", "Ethics, kind of study, diagram of the pipeline", FOR_THE_AUTHORS),
        ("9", "Sample size", "The opening; Methods"),
        ("11, 44, 45", "Eligibility, flow and characteristics of the patients", "Patients"),
        ("13, 14, 16", "Origin and earlier use of the data, and how the scans were acquired", FOR_THE_AUTHORS),
        ("15, 38", "Splitting the data and testing the model", where(validated or result.validation_set, "Methods")),
        ("17, 18", "Clinical predictors and the outcome", "Partly: Methods. How they were assessed is for the authors"),
        ("19, 20", "How the lesions were outlined, and by whom", FOR_THE_AUTHORS),
        ("21–24", "Preparing the images: correction, resampling, grey levels, filters", recipe),
        ("25–28", "Software, families and number of the features, and other settings", recipe),
        ("29", "Missing values", "Patients; Methods"),
        ("30", "Balance of the outcomes", where(result.fit.oversampled, "Methods", "Patients. No correction was used")),
        ("31", "Reliability of the outlines", where(result.robustness, f"{robustness.SECTION}; Methods")),
        ("32–35, 37", "Scaling, reducing the features, the algorithm, its tuning and choice", "Methods"),
        ("36", "Confounders", where(result.shortcuts, "Partly: Shortcuts", FOR_THE_AUTHORS)),
        ("39, 40, 47", "Performance and its uncertainty", "Performance; Methods"),
        ("41", "Statistical comparison of models", where(len(result.comparison) > 1, "Performance; Methods")),
        ("42, 48", "Comparison with models without the images", where(against_clinical, "Performance")),
        ("43, 46", "What the model rests on, and statistics of the features", "The model; Features"),
        ("49–52", "Discussion", FOR_THE_AUTHORS),
        ("53, 54", "Sharing images, outlines and features", FOR_THE_AUTHORS),
        ("55", "Sharing the settings of extraction", where(result.model.recipe, "model.json", FOR_THE_AUTHORS)),
        ("56", "Sharing the code of the analysis", "Partly: results.json holds the options, seed and versions"),
        ("57, 58", "Sharing the model, ready for use", "model.json"),
    ]
    return TableBlock(
        "CLEAR items and where this report covers them",
        ("Item", "Topic", "Covered in"),
        rows,
        "Kocak et al. 2023, doi:10.1186/s13244-023-01415-8.",
        numbers=False,
    )
