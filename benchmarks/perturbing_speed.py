"""Time a lesion with 20 perturbations beside PyRadiomics measuring it once, in one run.

    python benchmarks/perturbing_speed.py PEERS

PEERS is the folder made by benchmarks/peers/build_environments.py, and PREBIOPSY_TEST_DATA names the public
test data. Exits with 1 if we are not the faster.
"""

import argparse
import os
import sys
from pathlib import Path

from imaging_agreement import run_peer
from measuring import best_seconds, judged
from radiomics_speed import case, run_tool
from threadpoolctl import threadpool_limits

from prebiopsy.radiomics.perturbation_settings import PerturbationSettings
from prebiopsy.radiomics.recipes import load_recipe, recipe_from_parameters
from prebiopsy.radiomics.recipes.examination import check_and_measure
from prebiopsy.radiomics.recipes.inputs import parse_lesion
from prebiopsy.radiomics.recipes.lesion_files import LesionFiles
from prebiopsy.radiomics.recipes.perturbing import perturbed_features

PATIENT, MASK = "full/ProstateX-0000", "cspca_expert"
TWENTY = PerturbationSettings(count=20)


def our_seconds(recipe, cells: dict, *, from_files: bool) -> float:
    """The checks, the lesion as drawn and its 20 perturbations, as a worker of `extract` does them."""
    lesion = parse_lesion(recipe, {column: str(cell) for column, cell in cells.items()}, Path())
    kept = LesionFiles(recipe, Path())

    def measure() -> None:
        files = LesionFiles(recipe, Path()) if from_files else kept
        check_and_measure(files, lesion)
        perturbed_features(files, lesion, TWENTY)

    with threadpool_limits(1):
        measure()
        return best_seconds(measure)


def in_memory(peers: Path, data: Path) -> bool:
    """The features alone: both tools have read the images beforehand, and neither corrects them."""
    cases = [case(data, PATIENT, MASK, name, 3) for name in ("corsi_t2", "corsi_adc")]
    theirs = sum(result["seconds"] for result in run_tool(peers, "pyradiomics", cases))
    ours = sum(
        our_seconds(
            recipe_from_parameters(each["params"]), {"image": each["image"], "mask": each["mask"]}, from_files=False
        )
        for each in cases
    )
    return judged(f"1,702 features in memory, {theirs:.2f} s over {ours:.2f} s", theirs / ours, at_least=1)


def from_files(peers: Path, data: Path) -> bool:
    """The recipe corsi_2022, against SimpleITK's N4 and PyRadiomics."""
    names = {"t2": "t2", "adc": "adc", "mask": MASK, "reference": "zones_ai"}
    cells = {column: data / "data" / "mri" / PATIENT / f"{name}.nii.gz" for column, name in names.items()}
    cells["reference_label"] = 1
    theirs = run_peer(peers, [cells | {"recipe": "corsi_2022", "n4": True}])[0]["seconds"]
    ours = our_seconds(load_recipe("corsi_2022"), cells, from_files=True)
    return judged(f"958 features from files, with N4, {theirs:.2f} s over {ours:.2f} s", theirs / ours, at_least=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", type=Path)
    peers = parser.parse_args().peers
    if not os.environ.get("PREBIOPSY_TEST_DATA"):
        parser.error("set PREBIOPSY_TEST_DATA to the folder of public test data")
    data = Path(os.environ["PREBIOPSY_TEST_DATA"]).resolve()
    return int(not all([in_memory(peers, data), from_files(peers, data)]))


if __name__ == "__main__":
    sys.exit(main())
