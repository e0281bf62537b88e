"""Whatever stops a run, no half-written file takes a final name and an earlier result stays whole."""

import errno
import os
import stat
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest

import prebiopsy
from prebiopsy.cohort.simulated import simulated_cohort
from prebiopsy.files.staging import write_file, write_together


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "wyniki żółć (2)"
    folder.mkdir()
    simulated_cohort(3000).to_csv(folder / "mężczyźni 2024.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_study_that_stops_while_writing_keeps_the_earlier_one(folder, run, monkeypatch, fault, status):
    words = (
        "validate",
        folder / "mężczyźni 2024.csv",
        "--model",
        "warsaw_2025",
        "--outcome",
        "ISUP grade group",
        "--out",
        folder,
    )
    assert run(*words).status == 0
    before, write, written = contents(folder), Path.write_bytes, []

    def stop_at_the_fifth(path, content):
        written.append(path)
        write(path, content[: len(content) // 2 if len(written) == 5 else None])
        if len(written) == 5:
            raise fault

    monkeypatch.setattr(Path, "write_bytes", stop_at_the_fifth)
    assert run(*words, "--threshold", "15%").status == status
    assert contents(folder) == before


# A limit on file size fails a write halfway, as a full disk does. Left fatal, its signal is a kill in mid-write.
LIMITED = """
import resource, signal, sys
from prebiopsy.cli import main
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot limit the size of a file")
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("killed", [False, True])
def test_a_table_that_stops_while_writing_keeps_the_earlier_one(folder, suffix, killed):
    out = folder / f"scored.{suffix}"
    out.write_text("an earlier result")
    words = ["SIG_DFL" if killed else "SIG_IGN", "score", folder / "mężczyźni 2024.csv", "--out", out]
    done = subprocess.run([sys.executable, "-B", "-c", LIMITED, *words], capture_output=True, text=True, check=False)
    assert out.read_text() == "an earlier result"
    if killed:
        assert done.returncode < 0 and list(folder.glob(".partial-*"))
        of_a_live_run = folder / f".partial-{os.getppid()}-other.csv"
        of_a_live_run.touch()
        prebiopsy.save(prebiopsy.score(simulated_cohort(50)), folder / "next.csv")
        assert list(folder.glob(".*")) == [of_a_live_run]
    else:
        assert done.returncode == 2 and "cannot be written" in done.stderr and "Traceback" not in done.stderr
        assert len(contents(folder)) == 2


def test_a_study_never_replaces_the_model_that_it_updates(folder):
    parent = prebiopsy.save(prebiopsy.models("warsaw_2025"), folder / "model.json")
    result = prebiopsy.update(folder / "mężczyźni 2024.csv", parent, outcome="ISUP grade group", repeats=0, bootstrap=0)
    before = contents(folder)
    with pytest.raises(prebiopsy.InputError, match="never overwritten"):
        prebiopsy.save(result, folder)
    assert contents(folder) == before


posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_replaced_files_keep_their_modes(tmp_path, mode):
    scored, report, new, usual = (tmp_path / name for name in ("scored.csv", "report.html", "new.svg", "usual"))
    for path in (scored, report):
        path.write_text("old")
        path.chmod(mode)
        os.utime(path, (0, 0))
    prebiopsy.save(prebiopsy.score(simulated_cohort(20)), scored)
    write_together({report: b"new", new: b"new"})
    usual.touch()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (scored, report)] == [mode, mode]
    assert new.stat().st_mode == usual.stat().st_mode
    assert min(scored.stat().st_mtime, report.stat().st_mtime) > 0


@posix_only
def test_a_replacement_is_private_while_it_is_written_and_keeps_the_group(tmp_path):
    path, modes = tmp_path / "scored.csv", []
    path.write_text("old")
    group = 4321 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(path, -1, group)
    write_file(path, lambda staged: modes.append(stat.S_IMODE(staged.stat().st_mode)))
    assert (modes, path.stat().st_gid) == ([0o600], group)


@pytest.mark.parametrize("held", [".partial-*-b", "b"])
@pytest.mark.parametrize(("seconds", "expected"), [(5, b"new"), (60, b"old")])
def test_a_virus_scanners_brief_hold_is_waited_out(tmp_path, monkeypatch, held, seconds, expected):
    """Windows refuses to rename a file that a scanner has open. The clock here is simulated."""
    paths, replace, waited = [tmp_path / name for name in "abc"], Path.replace, []
    write_together(dict.fromkeys(paths, b"old"))

    def replace_unless_held(source, target):
        if source.match(held) and sum(waited) < seconds:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)
    monkeypatch.setattr(time, "sleep", waited.append)
    with pytest.raises(prebiopsy.InputError, match="Close it") if expected == b"old" else nullcontext():
        write_together(dict.fromkeys(paths, b"new"))
    assert contents(tmp_path) == {Path(name): expected for name in "abc"}
