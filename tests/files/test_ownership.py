"""A rerun tells an earlier run's files from the user's, wherever that run was killed."""

import hashlib
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from prebiopsy import InputError
from prebiopsy.files.ownership import apply_changes, write_with_companions
from prebiopsy.files.staging import write_together
from prebiopsy.output.folder import study_folder


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save_studies(folder, text):
    """Two studies that change together, as the demo's do. Each run has a figure that the others lack."""
    files = dict.fromkeys(["report.html", "figures/roc.svg", f"figures/{text}.svg"], text.encode())
    inner, outer = study_folder(folder / "developed", "develop"), study_folder(folder, "demo")
    apply_changes(inner.changes(files, {"run": text}), outer.changes(files, {"run": text}))


def save_features(folder, text):
    companions = {folder / "f_quality.html": text.encode(), folder / "f_icc.csv": b"icc" if text == "first" else None}
    write_with_companions(folder / "f.csv", text.encode(), companions, overwrite=False)


def states_during(save, folder, text, monkeypatch):
    """Copies of the folder after each rename, which is what a kill at that moment would leave."""
    replace, states = Path.replace, []

    def replace_and_copy(source, target):
        replace(source, target)
        states.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(states)}")))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_copy)
        save(folder, text)
    return states


@pytest.mark.parametrize("save", [save_studies, save_features])
@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_rerun_needs_no_overwrite_after_a_kill_at_any_rename(tmp_path, monkeypatch, save, earlier_run):
    monkeypatch.setattr(psutil, "pid_exists", lambda pid: False)
    save(tmp_path / "clean", "third")
    if earlier_run:
        save(tmp_path / "out", "first")
    states = states_during(save, tmp_path / "out", "second", monkeypatch)
    assert len(states) >= 3
    for state in states:
        write_together({state / "scored.csv": b"another command's"})
        (state / "scored.csv").unlink()
        save(state, "third")
        assert contents(state) == contents(tmp_path / "clean")


KILLED_AT_THE_LAST_RENAME = """
import os, pathlib, signal, sys
from prebiopsy.files.ownership import Destination, apply_changes
replace = pathlib.Path.replace
pathlib.Path.replace = lambda source, target: (
    os.kill(os.getpid(), signal.SIGKILL) if target.name == "results.json" else replace(source, target)
)
folder = Destination(pathlib.Path(sys.argv[1], "results.json"), "validate", [], "")
apply_changes(folder.changes({"report.html": b"second", "report.docx": b"second"}, {}))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_after_kill_9_only_an_edited_file_is_refused(tmp_path):
    folder, names = study_folder(tmp_path, "validate"), ["report.html", "report.docx"]
    apply_changes(folder.changes(dict.fromkeys(names, b"first"), {}))
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_LAST_RENAME, tmp_path], check=False)
    assert killed.returncode == -signal.SIGKILL
    (tmp_path / "report.docx").write_text("my edits")
    with pytest.raises(InputError, match=r"replace report\.docx, which"):
        folder.check()
    (tmp_path / "report.docx").unlink()
    apply_changes(folder.changes(dict.fromkeys(names, b"third"), {}))
    assert sorted(contents(tmp_path)) == ["report.docx", "report.html", "results.json"]


def test_the_record_is_the_one_that_earlier_runs_stored(tmp_path):
    content = {"n": 3, "files": ["report.html"], "written_by": "validate"}
    stored = {"report.html": b"report", "results.json": json.dumps(content).encode()}
    digests = {name: hashlib.sha256(each).hexdigest() for name, each in stored.items()}
    apply_changes(study_folder(tmp_path, "validate").changes({"report.html": b"report"}, {"n": 3}))
    assert json.loads((tmp_path / "results.json").read_text()) == content | {"digests": digests}


def test_a_record_cannot_have_other_files_deleted(tmp_path):
    folder = study_folder(tmp_path / "out", "validate")
    names = ["notes.txt", "../thesis.docx", "figures/../../slide.png", "model.json"]
    apply_changes(folder.changes(dict.fromkeys(names, b"mine"), {}))
    apply_changes(folder.changes({"report.html": b"report"}, {}))
    assert [(tmp_path / "out" / name).read_text() for name in names] == ["mine"] * 4


def test_the_named_table_is_always_replaced_and_its_companions_only_if_unedited(tmp_path):
    table, page, icc = (tmp_path / name for name in ("f.csv", "f_quality.html", "f_icc.csv"))
    save_features(tmp_path, "first")
    table.write_text("edited")
    save_features(tmp_path, "second")
    assert (table.read_text(), icc.exists()) == ("second", False)
    icc.write_text("my own")
    page.write_text("edited")
    with pytest.raises(InputError, match=r"f_quality\.html and f_icc\.csv"):
        save_features(tmp_path, "third")
    write_with_companions(table, b"third", {page: b"third", icc: None}, overwrite=True)
    assert [path.read_text() for path in (table, page, icc)] == ["third", "third", "my own"]
