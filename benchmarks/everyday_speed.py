"""Time each kind of work through Python and the command line, at a usual size and at ten times it.

    python benchmarks/everyday_speed.py [studies] [scoring] [imaging]

Prints Markdown tables. PREBIOPSY_TEST_DATA names the public test data.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from measuring import PREBIOPSY, best_seconds, process_seconds
from simulated_tables import CENTRES, cohort, write_tables

import prebiopsy

CLINICAL = "age,psa,volume,pirads"
POOLED = {"model": "pooled_mri"}
# What is timed, its table, its command and its options.
STUDIES = (
    ("Validate the catalogue", "men.xlsx", "validate", {}),
    (
        f"The same in {CENTRES} centres, with policies",
        "men.xlsx",
        "validate",
        {"centre": "Centre", "policy": "pirads=5 or psa_density>=0.2"},
    ),
    ("The same with imputation", "gaps.xlsx", "validate", {"missing": "impute"}),
    ("Validate a column of risks", "men.xlsx", "validate", {"risk_column": "Outside risk (%)"}),
    ("Update a model", "men.xlsx", "update", POOLED),
    ("Refit a model", "men.xlsx", "update", POOLED | {"method": "refit"}),
    ("Develop a model", "men.xlsx", "develop", {}),
    (
        "With splines and a product",
        "men.xlsx",
        "develop",
        {"predictors": "age,rcs(log(psa)),log(volume),factor(pirads),age:log(volume)"},
    ),
    ("With an intercept for each centre", "men.xlsx", "develop", {"centre": "Centre", "centre_intercepts": True}),
    ("With the lasso", "men.xlsx", "develop", {"predictors": CLINICAL, "penalty": "lasso"}),
    ("With imputation", "gaps.xlsx", "develop", {"predictors": CLINICAL, "missing": "impute"}),
    (
        "Stepwise, with two rows for each man",
        "two_rows_each.xlsx",
        "develop",
        {"predictors": CLINICAL, "select": "aic"},
    ),
    ("Test an added marker", "men.xlsx", "develop", {"predictors": "model(pooled_mri)", "added": "Marker"}),
    ("Develop a penalised model of 959 features", "features.csv", "develop", {}),
)


def as_words(options: dict[str, object]) -> list[str]:
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def studies(folder: Path) -> Iterator[tuple]:
    yield "Work", "Python", "×10", "Command", "×10"
    sizes = write_tables(folder / "usual", 1), write_tables(folder / "tenfold", 10)
    for what, name, command, given in STUDIES:
        options = given | {"outcome": "cspca" if name == "features.csv" else "ISUP grade group"}
        words, tables = (*as_words(options), "--overwrite", "--out", folder / "out"), [size / name for size in sizes]
        calls = [best_seconds(partial(getattr(prebiopsy, command), table, **options), 2) for table in tables]
        yield what, *calls, *(process_seconds(PREBIOPSY, command, table, *words, runs=1) for table in tables)


def scoring(folder: Path) -> Iterator[tuple]:
    yield "Work", "Usual size", "Seconds", "×10"
    cohorts = cohort(10_000), cohort(100_000)
    yield "`score()` of a DataFrame", "10,000 men", *(best_seconds(partial(prebiopsy.score, men), 2) for men in cohorts)
    for suffix, write in (("csv", pd.DataFrame.to_csv), ("xlsx", pd.DataFrame.to_excel)):
        table, seconds = folder / f"men.{suffix}", []
        for men in cohorts:
            write(men, table, index=False)
            seconds.append(process_seconds(PREBIOPSY, "score", table, "--out", folder / f"scored.{suffix}", runs=2))
        yield f"`score`, {suffix} in and out", "10,000 men", *seconds


def imaging(folder: Path) -> Iterator[tuple]:
    import SimpleITK as sitk

    from prebiopsy.imaging.simulation import simulate_mri_cohort

    yield "Work", "Usual size", "Seconds", "×10"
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
    manifest, table = folder / "lesions.csv", folder / "features.csv"
    extract = ("extract", manifest, "--recipe", "corsi_2022", "--no-cache", "--overwrite", "--out", table)
    develop = ("develop", table, "--outcome", "cspca", "--overwrite", "--out", folder / "model")
    commands = {
        "`extract --recipe corsi_2022`": extract,
        "`develop --method corsi_2022`": (*develop, "--method", "corsi_2022"),
        "`extract --perturb 20`": (*extract, "--perturb", 20),
        "`develop --min-icc 0.75`": (*develop, "--min-icc", 0.75),
    }
    seconds = {what: [] for what in commands}
    for count in (30, 300):
        lesions[:count].to_csv(manifest, index=False)
        for what, words in commands.items():
            seconds[what].append(process_seconds(PREBIOPSY, *words, runs=1))
    for what, both in seconds.items():
        yield what, "30 simulated men", *both


def print_row(cells: tuple) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.2g}" for cell in cells), "|", flush=True)


def main(*chosen: str) -> None:
    for part in (studies, scoring, imaging):
        if part.__name__ in chosen or not chosen:
            with tempfile.TemporaryDirectory() as folder:
                rows = part(Path(folder))
                print_row(header := next(rows))
                print_row(("---",) * len(header))
                for row in rows:
                    print_row(row)
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])
