"""Whatever happens to a run, the table is that of an undisturbed one."""

import os
import shutil
import subprocess
import sys
from contextlib import closing

import pandas as pd
import psutil
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import slices, write

from prebiopsy.errors import InputError
from prebiopsy.radiomics.batch import workers
from prebiopsy.studies.extract import extract

KILLED_HALFWAY = """
import sys, psutil
from prebiopsy.studies.extract import extract

def kill_halfway(step, done, total):
    if step == "Lesions" and done >= total / 2:
        print(*(p.pid for p in psutil.Process().children() if "tracker" not in str(p.cmdline())), flush=True)
        psutil.Process().kill()

extract(sys.argv[1], recipe="corsi_2022", cache=sys.argv[2], jobs=2, progress=kill_halfway)
"""


def test_a_run_killed_halfway_resumes_and_leaves_no_worker(run, manifest, tmp_path):
    command = ("extract", path := manifest(6), "--recipe", "corsi_2022", "--jobs", 1)
    run(*command, "--out", tmp_path / "undisturbed.csv", "--no-cache")
    # The pipe closes only when the workers, which hold it too, have ended.
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_HALFWAY, path, tmp_path / "f.csv.cache"],
        capture_output=True,
        timeout=300,
    )
    assert killed.returncode and len(killed.stdout.split()) == 2
    assert "(3 kept from an earlier run)" in run(*command, "--out", tmp_path / "f.csv").out
    for suffix in (".csv", "_quality.html"):
        assert (tmp_path / f"f{suffix}").read_bytes() == (tmp_path / f"undisturbed{suffix}").read_bytes()


def test_only_what_changed_is_redone(manifest, tmp_path):
    path, cache = manifest(4, {3: {"t2": "dicom"}}), tmp_path / "cache"
    t2 = sitk.ReadImage(tmp_path / "man 3/t2.mha")
    write(tmp_path / "dicom", slices(t2))

    def reused(recipe="hectors_2021"):
        result = extract(path, recipe=recipe, cache=cache, jobs=1)
        pd.testing.assert_frame_equal(result.to_frame(), extract(path, recipe=recipe, jobs=1).to_frame())
        return result.reused

    assert (reused(), reused()) == (0, 4)
    shutil.copy(tmp_path / "man 0/t2.mha", tmp_path / "man 1/t2.mha")  # now the same as a finished row
    write(tmp_path / "dicom", slices(t2 + 7))
    assert reused() == 3
    assert len(list(cache.iterdir())) == 3
    for file in cache.iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert (reused(), reused("jin_2022")) == (0, 0)


def test_files_that_are_offline_do_not_empty_the_cache(manifest, tmp_path):
    options = {"manifest": manifest(1), "recipe": "jin_2022", "cache": tmp_path / "cache"}
    extract(**options)
    (tmp_path / "man 0").rename(tmp_path / "away")
    assert extract(**options).failed == 1
    (tmp_path / "away").rename(tmp_path / "man 0")
    assert extract(**options).reused == 1


def test_a_case_that_kills_its_worker_fails_alone():
    def task(group):
        return os._exit(1) if "fatal" in group else list(group)

    with closing(workers.run_locally(task, [["a"], ["b", "fatal"], ["c"]], jobs=2)) as running:
        found = {case: outcome for group, outcomes in running for case, outcome in zip(group, outcomes, strict=True)}
    assert "worker died" in found.pop("fatal").status
    assert found == {"a": "a", "b": "b", "c": "c"}


def test_a_cluster_that_loses_a_worker(manifest, monkeypatch):
    from distributed import Client, LocalCluster

    path, killed = manifest(10), []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        with Client(cluster) as client:
            pids = client.run(os.getpid)

        def kill_a_busy_worker(step, done, total):
            if step == "Lesions" and done and not killed:
                busiest = max(pids, key=lambda address: len(cluster.scheduler.workers[address].processing))
                killed.append(len(cluster.scheduler.workers[busiest].processing))
                psutil.Process(pids[busiest]).kill()

        address = cluster.scheduler_address
        result = extract(path, recipe="corsi_2022", scheduler=address, progress=kill_a_busy_worker)
        monkeypatch.setattr(workers, "PACKAGE", "not-installed")
        with pytest.raises(InputError, match=r"scheduler at .* has no prebiopsy.*Install"):
            extract(path, recipe="corsi_2022", scheduler=address)
    assert killed[0] > 0
    pd.testing.assert_frame_equal(
        result.to_frame(), extract(path, recipe="corsi_2022", jobs=1).to_frame(), check_exact=True
    )

    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        extract(path, recipe="corsi_2022", scheduler=address)
