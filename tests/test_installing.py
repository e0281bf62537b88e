"""The package and its tests install on every supported system without a compiler. This asks the package index."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PYTHONS = re.findall(r"Python :: (3\.\d+)", "\n".join(PROJECT["classifiers"]))
INTEL_MAC = "x86_64-apple-darwin"
PLATFORMS = ("x86_64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin", INTEL_MAC)
WHEELS_ONLY = ("--only-binary", ":all:", "--no-binary", "odfpy")  # odfpy has no wheel, but is pure Python


def uv(folder, *words):
    done = subprocess.run([sys.executable, "-m", "uv", *words], cwd=folder, capture_output=True, text=True, check=False)
    if "Failed to fetch" in done.stderr:
        pytest.skip("the package index cannot be reached")
    return done


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """The resolution that `uv sync` makes for all systems at once. Like pip's, it takes the newest releases."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "src/prebiopsy").mkdir(parents=True)
    for name in ("pyproject.toml", "README.md", "src/prebiopsy/__init__.py", "src/prebiopsy/_version.py"):
        shutil.copy(ROOT / name, folder / name)
    for words in (["-o", "pylock.plain.toml"], ["-o", "pylock.all.toml", "--all-extras"]):
        done = uv(folder, "export", "--python", sys.executable, "--no-emit-project", *words)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_every_dependency_has_a_wheel(locked, python, platform):
    has_numba = platform != INTEL_MAC or python in ("3.11", "3.12", "3.13")  # its last release for them ends there
    lock = "pylock.all.toml" if has_numba else "pylock.plain.toml"
    target = ("--python", sys.executable, "--python-version", python, "--python-platform", platform)
    done = uv(locked, "pip", "install", "--dry-run", "--target", "unused", "-r", lock, *target, *WHEELS_ONLY)
    assert done.returncode == 0 and "+ numpy" in done.stderr, done.stderr
