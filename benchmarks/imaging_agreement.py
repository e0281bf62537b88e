"""Compare the recipes with the live PyRadiomics on the 31 public findings, with N4 off and its tie rule.

    python benchmarks/imaging_agreement.py PEERS [--quick] [--record]

PEERS is the folder made by benchmarks/peers/build_environments.py, and PREBIOPSY_TEST_DATA names the public
test data. `--record` also rewrites the values for a simulated man that the tests use. Exits with 1 if a value
differs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from peers.build_environments import python_of

from prebiopsy.radiomics.recipes import measure_lesion, published_recipes

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
from radiomics.lesions import as_pyradiomics, differing, public_findings, simulated_man  # noqa: E402


def run_peer(peers: Path, lesions: list[dict]) -> list[dict]:
    command = [python_of(peers.resolve(), "pyradiomics"), Path(__file__).with_name("imaging_peer.py")]
    return json.loads(subprocess.check_output(command, input=json.dumps(lesions, default=str), text=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    lesions = public_findings(Path(os.environ["PREBIOPSY_TEST_DATA"]))[: 2 if options.quick else None]
    failed, recorded = False, {}
    for name in published_recipes():
        recipe, job = as_pyradiomics(name), {"recipe": name, "n4": False}
        compared = wrong = 0
        for lesion, peer in zip(lesions, run_peer(options.peers, [one | job for one in lesions]), strict=True):
            ours = measure_lesion(recipe, **lesion).features
            found = differing(ours, peer["features"])
            compared, wrong = compared + len(ours), wrong + len(found)
            if found:
                print(f"{name}, {lesion['mask']}: {len(found)} differ, such as {list(found.items())[:3]}")
        print(f"{name}: {len(lesions)} lesions, {compared:,} values, {wrong} differ")
        failed |= bool(wrong)
        if options.record:
            with tempfile.TemporaryDirectory() as folder:
                (peer,) = run_peer(options.peers, [simulated_man(Path(folder)) | job])
            recorded[name] = [float(f"{peer['features'][key]:.9g}") for key in sorted(recipe.feature_names)]
    if options.record:
        (TESTS / "radiomics" / "recipes" / "pyradiomics_values.json").write_text(json.dumps(recorded) + "\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
