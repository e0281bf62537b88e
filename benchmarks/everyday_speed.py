"""Time every path through the command line and Python, at a usual size and at ten times it.

    python benchmarks/everyday_speed.py [python] [command] [imaging]

Prints a Markdown table. PREBIOPSY_TEST_DATA names the public test data.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import PREBIOPSY, best_seconds, process_seconds

import prebiopsy

Row = tuple[str, str, float, float]
CLINICAL = "age,PSA,PV,PIRADS"
DEVELOP = {
    "default": {},
    "splines": {"predictors": "rcs(age),rcs(log(PSA)),log(PV),factor(PIRADS)"},
    "stepwise": {"select": "aic"},
    "screening and rivals": {"predictors": "age,PIRADS", "select": "screen", "rival": ["PSA,PV", "PSA/PV"]},
    "Firth": {"penalty": "firth"},
    "lasso": {"penalty": "lasso"},
    "ridge": {"penalty": "ridge"},
}


def real_men(rows: int, noise_columns: int = 0) -> pd.DataFrame:
    men = pd.read_csv(Path(os.environ["PREBIOPSY_TEST_DATA"], "data/cohorts/multicentre/cohorts.csv"))
    men = men[men.cohort != "Finland"].sample(rows, replace=rows > len(men) - 75, random_state=1, ignore_index=True)
    noise = np.random.default_rng(0).normal(size=(rows, noise_columns)).round(4)
    return men.join(pd.DataFrame(noise).add_prefix("x"))


def python_rows(folder: Path) -> Iterator[Row]:
    small, large = real_men(490), real_men(4900)

    def both(work, first=small, second=large) -> tuple[float, float]:
        return best_seconds(partial(work, first), 2), best_seconds(partial(work, second), 1)

    def develop(men, **options):
        return prebiopsy.develop(men, outcome="sig_cancer", **{"predictors": CLINICAL} | options)

    def with_gaps(men):
        return men.assign(PV=men.PV.mask(men.index % 7 == 0), PSA=men.PSA.mask(men.index % 11 == 0))

    def of_noise(men, **options):
        return develop(men, predictors=[*CLINICAL.split(","), *men.filter(regex="^x")], **options)

    update = partial(prebiopsy.update, model="pbcg_extended_2022", outcome="sig_cancer")
    yield "`score()`", "490 men", *both(prebiopsy.score)
    yield "`validate()` by centre", "490 men", *both(partial(prebiopsy.validate, outcome="sig_cancer", by="cohort"))
    yield "`update()`", "490 men", *both(update)
    for name, options in DEVELOP.items():
        yield f"`develop()`, {name}", "490 men", *both(partial(develop, **options))
    yield "`develop()`, imputation", "490 men", *both(lambda men: develop(with_gaps(men), missing="impute"))
    narrow, wide = real_men(1000, 1), real_men(1000, 46)
    yield "`develop()`, 1,000 men", "5 terms", *both(of_noise, narrow, wide)
    yield "`develop()`, 1,000 men, stepwise", "5 terms", *both(partial(of_noise, select="aic"), narrow, wide)
    yield (
        "`save()`: HTML, Word, figures",
        "490 men",
        *both(partial(prebiopsy.save, out=folder / "out"), develop(small), develop(large)),
    )


def command_rows(folder: Path) -> Iterator[Row]:
    def both(suffix: str, sizes: list[tuple[int, int]], command: str, *words: object) -> list[float]:
        seconds = []
        for size in sizes:
            table, men = folder / f"men.{suffix}", real_men(*size)
            men.to_csv(table, index=False) if suffix == "csv" else men.to_excel(table, index=False)
            seconds.append(process_seconds(PREBIOPSY, command, table, *words, runs=2))
        return seconds

    study, usual = ("--outcome", "sig_cancer", "--overwrite", "--out", folder / "out"), [(490, 0), (4900, 0)]
    for suffix in ("csv", "xlsx"):
        out = ("--out", folder / f"scored.{suffix}")
        yield f"`score`, {suffix} in and out", "10,000 rows", *both(suffix, [(10_000, 0), (100_000, 0)], "score", *out)
        yield f"`score`, {suffix}, 1,000 rows", "100 columns", *both(suffix, [(1000, 93), (1000, 993)], "score", *out)
    yield "`validate`, xlsx", "490 men", *both("xlsx", usual, "validate", *study)
    yield "`update`, xlsx", "490 men", *both("xlsx", usual, "update", "--model", "pbcg_extended_2022", *study)
    yield "`develop`, xlsx", "490 men", *both("xlsx", usual, "develop", "--predictors", CLINICAL, *study)
    for words in (
        ["--help"],
        ["models"],
        ["calculator", "--out", folder / "page.html"],
        ["demo", "--out", folder / "demo"],
    ):
        yield f"`{words[0]}`", "", process_seconds(PREBIOPSY, *words, runs=2), np.nan


def imaging_rows(folder: Path) -> Iterator[Row]:
    import SimpleITK as sitk

    from prebiopsy.imaging.simulation import simulate_mri_cohort

    study = Path(os.environ["PREBIOPSY_TEST_DATA"], "data/mri/cohort/ProstateX-0031")
    image, gland = sitk.ReadImage(study / "t2.nii.gz", sitk.sitkFloat64), sitk.ReadImage(study / "gland_ai.nii.gz")
    features, fields = [], []
    for finer in (1, 10 ** (1 / 3)):
        spacing = [size / finer for size in (0.8, 0.8, 1.6)]
        params = {
            "setting": {"resampledPixelSpacing": spacing, "binCount": 32},
            "imageType": {"Original": {}, "Wavelet": {}},
        }
        features.append(best_seconds(partial(prebiopsy.radiomics.measure, image, gland, params), 2))
    for factors in ([1, 1, 1], [2, 1, 5]):
        fields.append(best_seconds(partial(prebiopsy.imaging.log_bias_field, sitk.Expand(image, factors), shrink=2), 2))
    yield "`radiomics.features()`, 851 features", "a gland at 1 mm³ a voxel", *features
    yield "`imaging.log_bias_field()`", "0.5 million voxels", *fields

    lesions = pd.read_csv(simulate_mri_cohort(folder, men=300)).drop(columns="second_mask")
    extracting, developing = [], []
    for count in (30, 300):
        lesions[:count].to_csv(folder / "lesions.csv", index=False)
        words = (
            "extract",
            folder / "lesions.csv",
            "--recipe",
            "corsi_2022",
            "--no-cache",
            "--out",
            folder / "features.csv",
        )
        extracting.append(process_seconds(PREBIOPSY, *words, runs=1))
        words = (
            "develop",
            folder / "features.csv",
            "--outcome",
            "cspca",
            "--method",
            "corsi_2022",
            "--out",
            folder / "corsi",
        )
        developing.append(process_seconds(PREBIOPSY, *words, runs=1))
    yield "`extract --recipe corsi_2022`", "30 synthetic men", *extracting
    yield "`develop --method corsi_2022`", "30 synthetic men", *developing


def main() -> None:
    print("| Work | Usual size | Seconds | At ten times the size |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (python_rows, command_rows, imaging_rows):
            if rows.__name__.startswith(tuple(sys.argv[1:]) or ""):
                for what, size, usual, tenfold in rows(Path(folder)):
                    print(
                        f"| {what} | {size} | {usual:.2g} | {'' if np.isnan(tenfold) else f'{tenfold:.2g}'} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
