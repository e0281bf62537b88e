"""The names of the files in a study's folder."""

from collections.abc import Sequence
from pathlib import Path

from prebiopsy.files.ownership import Destination
from prebiopsy.files.reading import PathLike
from prebiopsy.files.staging import RECORD_NAME
from prebiopsy.studies.demo import COHORT_FILE

REPORT, WORD_REPORT, MODEL, CALCULATOR = "report.html", "report.docx", "model.json", "calculator.html"

_BESIDE_THE_REPORTS = {
    "validate": (),
    "update": (MODEL, CALCULATOR),
    "develop": (MODEL, CALCULATOR),
    "demo": (COHORT_FILE,),
}
_DISPOSABLE = r"calculator\.html|figures/[\w-]+\.(?:svg|png)"  # never a model or a cohort


def study_folder(
    path: Path, command: str, inputs: Sequence[PathLike | None] = (), overwrite: bool = False
) -> Destination:
    """Describe the folder in which a command writes a study. Its record is results.json."""
    reserved = (REPORT, WORD_REPORT, *_BESIDE_THE_REPORTS[command])
    return Destination(path / RECORD_NAME, command, reserved, _DISPOSABLE, inputs, overwrite)
