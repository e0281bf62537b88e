"""Compare every value with the live PyRadiomics, on simulated images with random masks and settings.

    python benchmarks/radiomics_agreement.py PEERS [--cases 1000] [--record]

PEERS is the folder made by benchmarks/peers/build_environments.py. `--record` also rewrites the PyRadiomics
values that the tests use. Exits with 1 if a value differs.
"""

import argparse
import json
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from radiomics_speed import run_tool

TESTS = Path(__file__).parents[1] / "tests" / "radiomics"
sys.path.append(str(TESTS))
from simulated_cases import disagreements, random_case  # noqa: E402

RECORDED_CASES = 60


def saved_case(seed: int, folder: Path) -> dict:
    image, mask, params = random_case(seed)
    paths = {"image": str(folder / f"{seed}-image.mha"), "mask": str(folder / f"{seed}-mask.mha")}
    sitk.WriteImage(image, paths["image"])  # MetaImage keeps every digit of the geometry
    sitk.WriteImage(mask, paths["mask"])
    return paths | {"params": params, "repeats": 0, "as_float64": False}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", type=Path)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = [saved_case(seed, Path(folder)) for seed in range(options.cases)]
        results = [run_tool(options.peers, tool, cases) for tool in ("prebiopsy", "pyradiomics")]

    tally, recorded = Counter(), {}
    for seed, (ours, theirs) in enumerate(zip(*results, strict=True)):
        if "error" in ours or "error" in theirs:
            who = " and ".join(name for name, one in (("prebiopsy", ours), ("PyRadiomics", theirs)) if "error" in one)
            tally[f"cases refused by {who}"] += 1
            print(f"Case {seed}: {ours.get('error', 'computed')} | PyRadiomics: {theirs.get('error', 'computed')}")
            continue
        defined = {name: value for name, value in theirs["features"].items() if not math.isnan(value)}
        wrong = disagreements(ours["features"], defined)
        tally.update({"cases compared": 1, "values compared": len(defined), "values that differ": len(wrong)})
        tally["values that are NaN in PyRadiomics"] += len(theirs["features"]) - len(defined)
        if wrong:
            print(f"Case {seed}: {len(wrong)} differ, such as {list(wrong.items())[:3]}, under {cases[seed]['params']}")
        if seed < RECORDED_CASES:
            recorded[str(seed)] = np.array([theirs["features"][name] for name in ours["features"]], np.float32)
    print(json.dumps(tally, indent=1))
    if options.record:
        np.savez_compressed(TESTS / "pyradiomics_on_simulated_cases.npz", **recorded)
    return int(tally["values that differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
