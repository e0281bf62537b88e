"""Build one environment for each radiomics peer, outside the project.

    python benchmarks/peers/build_environments.py FOLDER [--python311 PATH] [--python312 PATH]

Needs uv and, for PyRadiomics, a C compiler. Pictologics then compiles itself for about five minutes.
"""

import argparse
import subprocess
import sys
from pathlib import Path

FLASH_NEEDS = "numpy h5py SimpleITK pykwalify PyWavelets scipy scikit-image scikit-learn trimesh pyyaml"


def python_of(folder: Path, peer: str) -> Path:
    return folder / peer / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def build(folder: Path, peer: str, base_python: str, *installs: str) -> None:
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", base_python, folder / peer], check=True)
    for packages in installs:
        subprocess.run([*uv, "pip", "install", "-p", python_of(folder, peer), *packages.split()], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python311", default="3.11", help="for PyRadiomics and Flash-Radiomics")
    parser.add_argument("--python312", default="3.12", help="for Pictologics; any later Python will do")
    options = parser.parse_args()
    build(
        options.folder,
        "pyradiomics",
        options.python311,
        "numpy<2 setuptools wheel versioneer scipy",
        "--no-build-isolation numpy<2 pyradiomics==3.0.1",
    )
    build(options.folder, "flash", options.python311, f"flash-radiomics==1.0.* {FLASH_NEEDS}")
    build(options.folder, "pictologics", options.python312, "pictologics==0.9.* SimpleITK pyyaml")
    subprocess.run([python_of(options.folder, "pictologics"), "-c", "import pictologics"], check=True)


if __name__ == "__main__":
    main()
