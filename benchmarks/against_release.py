"""Time today's code beside release 0.1.0, in one run and with the same libraries.

python benchmarks/against_release.py [lasso] [imputation] [stepwise] [workbench] [demo]

PREBIOPSY_TEST_DATA names the public test data.
"""

import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
from measuring import best_seconds, judged, process_seconds

HERE = Path(__file__).parent
CLINICAL = "age,PSA,PV,PIRADS"
RELEASE = "7705198"
TARGETS = {"lasso": 4, "imputation": 4, "stepwise": 4, "workbench": 3, "demo": 2}


def real_men(rows: int, noise_columns: int = 0) -> pd.DataFrame:
    men = pd.read_csv(Path(os.environ["PREBIOPSY_TEST_DATA"], "data/cohorts/multicentre/cohorts.csv"))
    men = men[men.cohort != "Finland"].sample(rows, replace=rows > len(men) - 75, random_state=1, ignore_index=True)
    noise = np.random.default_rng(0).normal(size=(rows, noise_columns)).round(4)
    return men.join(pd.DataFrame(noise).add_prefix("x"))


def workbench_seconds(folder: Path) -> float:
    """Validating the catalogue, by the requests that the page of either release makes."""
    from prebiopsy.studies.demo import simulated_cohort  # its own module differs between the releases
    from prebiopsy.web.server import serving

    def ask(path: str, body: bytes | None = None) -> dict:
        with build_opener(ProxyHandler({})).open(address + path, body) as answer:
            return json.load(answer)

    def validate() -> None:
        key = ask("runs", form)["key"]
        while (run := ask(f"runs/{key}")["run"])["state"] in ("waiting", "running"):
            time.sleep(0.02)
        if run["state"] != "done":
            raise RuntimeError(run)

    simulated_cohort(600).to_excel(folder / "men.xlsx", index=False)
    with serving() as address:
        table = ask("tables?name=men.xlsx", (folder / "men.xlsx").read_bytes())["key"]
        form = json.dumps({"table": table, "task": "validate", "options": {"outcome": "ISUP grade group"}}).encode()
        return best_seconds(validate, 3)


def seconds_of(work: str, folder: Path) -> float:
    """With whichever prebiopsy this process imports."""
    import prebiopsy

    develop = partial(prebiopsy.develop, outcome="sig_cancer", predictors=CLINICAL)
    men = real_men(4900, 46 if work == "stepwise" else 0)
    match work:
        case "lasso":
            return best_seconds(partial(develop, men, penalty="lasso"), 1)
        case "imputation":
            gaps = men.assign(PV=men.PV.mask(men.index % 7 == 0), PSA=men.PSA.mask(men.index % 11 == 0))
            return best_seconds(partial(develop, gaps, missing="impute"), 1)
        case "stepwise":
            predictors = [*CLINICAL.split(","), *men.filter(regex="^x")]
            return best_seconds(partial(develop, men, predictors=predictors, select="aic"), 1)
        case "workbench":
            return workbench_seconds(folder)
    return process_seconds(sys.executable, "-m", "prebiopsy", "demo", "--out", folder / "demo", runs=2)


def seconds_in(tree: Path, work: str) -> float:
    call = "from against_release import *; print(seconds_of(sys.argv[1], Path(sys.argv[2])))"
    search_path = os.pathsep.join(map(str, (tree / "src", HERE)))
    with tempfile.TemporaryDirectory() as folder:
        words, environment = [sys.executable, "-c", call, work, folder], os.environ | {"PYTHONPATH": search_path}
        return float(subprocess.check_output(words, env=environment, cwd=folder))


def main(*chosen: str) -> int:
    met = []
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=HERE.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(earlier, filter="data")
        for tree in (Path(earlier), HERE.parent):
            compileall.compile_dir(tree / "src", quiet=1)
        for work in chosen or TARGETS:
            before, now = seconds_in(Path(earlier), work), seconds_in(HERE.parent, work)
            met.append(judged(f"{work}: {before:.2f} s over {now:.2f} s", before / now, at_least=TARGETS[work]))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
