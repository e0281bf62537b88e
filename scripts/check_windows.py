"""Check what users on Windows depend on. It takes some minutes, so it is not part of the tests.

    python scripts/check_windows.py WINDOWS_PYTHON

WINDOWS_PYTHON is a Windows Python that has prebiopsy[imaging] installed, or a program that runs one under Wine. It
follows the manual's two walks in a folder with Polish and Chinese letters, with output redirected and two workers.
"""

import argparse
import ctypes
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = "Łódź 前列腺 é"
WITH_WORKERS = ("develop", "update", "extract")
FEWER_RESAMPLES = ("--repeats", "1", "--search-repeats", "2", "--inner-repeats", "1")
GENERIC_READ, OPEN_EXISTING, SHARE_READ, SHARE_READ_AND_WRITE = 0x80000000, 3, 1, 3

Check = tuple[str, bool]


def prebiopsy(*words: str) -> tuple[int, str]:
    """The exit status and the text of a command whose output goes to a file."""
    with tempfile.TemporaryFile() as file:
        done = subprocess.run([sys.executable, "-m", "prebiopsy", *words], stdout=file, stderr=file, check=False)
        file.seek(0)
        return done.returncode, file.read().decode()


def walk_checks(page: str) -> Iterator[Check]:
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL):
        if language == "python":
            Path("example.py").write_text(block, encoding="utf-8")
            done = subprocess.run([sys.executable, "example.py"], stdout=subprocess.PIPE, check=False)
            yield f"the Python example of {page}", done.returncode == 0
        for line in block.splitlines() if language == "sh" else ():
            if line.startswith("prebiopsy ") and not line.startswith("prebiopsy scan "):  # it has no export to scan
                status, output = prebiopsy(*_as_run(shlex.split(line, comments=True)[1:]))
                if status:
                    print(ascii(output))
                yield line, status == 0


def _as_run(words: list[str]) -> list[str]:
    """With whole paths, so that every library meets their letters."""
    words = [str(Path(word).resolve()) if Path(word).is_file() else word for word in words]
    if words[0] == "develop" and "corsi_2022" in words:
        words += FEWER_RESAMPLES
    return [*words, "--jobs", "2"] if words[0] in WITH_WORKERS else words


def dicom_checks() -> Iterator[Check]:
    """The first step of the second walk, on a series of four blank slices."""
    import numpy as np
    from pydicom import Dataset, uid

    study, series = uid.generate_uid(), uid.generate_uid()
    Path("export").mkdir()
    for number in range(4):
        image = Dataset()
        image.update({"SOPClassUID": uid.MRImageStorage, "Modality": "MR", "SeriesDescription": "t2_tse_tra"})
        image.update({"PatientID": "1", "StudyInstanceUID": study, "SeriesInstanceUID": series})
        image.update({"ImagePositionPatient": [0, 0, 3 * number], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]})
        image.PixelSpacing = [0.5, 0.5]
        image.set_pixel_data(np.ones((32, 32), np.uint16), "MONOCHROME2", 16)
        image.save_as(f"export/ł{number}.dcm", enforce_file_format=True)
    status, _ = prebiopsy("scan", str(Path("export").resolve()), "--out", "lesions.csv")
    yield "scan finds a series", status == 0 and "export" in Path("lesions.csv").read_text(encoding="utf-8")


def redirection_checks() -> Iterator[Check]:
    yield "a redirected equation keeps its minus sign", "-7.8332" in prebiopsy("models", "warsaw_2025")[1]
    _, model = prebiopsy("models", "warsaw_2025", "--json")
    _, recipe = prebiopsy("extract", "--show-recipe", "corsi_2022")
    for shell, encoding in [("cmd", "utf-8"), ("PowerShell 5.1", "utf-16")]:
        # PowerShell decodes a program's output by the console's code page before it writes the file.
        Path("m.json").write_text(model.encode().decode("cp437"), encoding=encoding)
        status, again = prebiopsy("models", "m.json", "--json")
        yield f"a model redirected by {shell} opens", status == 0 and json.loads(again) == json.loads(model)
    Path("mine.yaml").write_text(recipe.encode().decode("cp437"), encoding="utf-16")
    manifest = "demo/synthetic-mri/simulated_manifest.csv"
    status, _ = prebiopsy("extract", manifest, "--recipe", "mine.yaml", "--out", "features.csv")
    yield "a recipe redirected by PowerShell 5.1 opens", status == 0


@contextmanager
def held_open(path: str, sharing: int) -> Iterator[None]:
    kernel = ctypes.WinDLL("kernel32")  # type: ignore[attr-defined]
    kernel.CreateFileW.restype = ctypes.c_void_p
    handle = kernel.CreateFileW(path, GENERIC_READ, sharing, None, OPEN_EXISTING, 0, None)
    try:
        yield
    finally:
        kernel.CloseHandle(ctypes.c_void_p(handle))


def open_file_checks() -> Iterator[Check]:
    """Word and Excel let others only read a file. A viewer may let them write it, but not rename it."""

    def contents() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in Path("held").rglob("*") if path.is_file()}

    table = "demo/simulated-cohort.csv"
    study = ["validate", table, "--model", "wu_2021", "--outcome", "ISUP grade group", "--out", "held"]
    score = ["score", table, "--out", "held/scored.xlsx"]
    for words, name in [(study, "held/report.docx"), (score, "held/scored.xlsx")]:
        prebiopsy(*words)
        before, changed = contents(), [*words, "--model", "pcptrc_2"]
        for sharing in (SHARE_READ, SHARE_READ_AND_WRITE):
            with held_open(name, sharing):
                status, output = prebiopsy(*changed)
            yield f"with {name} open nothing changes", status == 2 and "Close it" in output and contents() == before
        yield f"once closed, {name} is replaced", prebiopsy(*changed)[0] == 0 and contents() != before


def windows_checks() -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix=FOLDER, ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        yield from walk_checks("walk-spreadsheet.md")
        yield from open_file_checks()
        os.chdir(tempfile.mkdtemp(dir=folder))
        yield from dicom_checks()
        yield from walk_checks("walk-mri.md")
        yield from redirection_checks()
        os.chdir(ROOT)


def failures(checks: Iterator[Check]) -> int:
    count = 0
    for name, passed in checks:
        print("ok    " if passed else "FAILED", name, flush=True)
        count += not passed
    return count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python", metavar="WINDOWS_PYTHON")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        return int(failures(windows_checks()) > 0)
    script = str(Path(__file__).resolve().relative_to(ROOT))
    done = subprocess.run([arguments.python, script, "python", "--inside"], cwd=ROOT, check=False)
    return int(done.returncode != 0)


if __name__ == "__main__":
    raise SystemExit(main())
