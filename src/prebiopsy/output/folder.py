"""A study's folder: its files, and which of those that lie there it may replace."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prebiopsy.errors import InputError
from prebiopsy.files.ownership import OVERWRITE_OR_MOVE, check_replaceable, is_unedited, refuse_overwriting
from prebiopsy.files.reading import PathLike, read_settings, sha256
from prebiopsy.files.staging import write_together
from prebiopsy.result import indented_json
from prebiopsy.studies.demo import COHORT_FILE

RESULTS, REPORT, MODEL, CALCULATOR = "results.json", "report.html", "model.json", "calculator.html"
KEPT_FOLDER = "earlier-run"

_REPORTS = (REPORT, "report.docx", RESULTS)
_FIXED_NAMES = {
    "validate": _REPORTS,
    "update": (*_REPORTS, MODEL, CALCULATOR),
    "develop": (*_REPORTS, MODEL, CALCULATOR),
    "demo": (*_REPORTS, COHORT_FILE),
}
_FIGURE_FILE = re.compile(r"figures/[\w-]+\.(?:svg|png)")


def with_results(files: Mapping[str, bytes], results: Mapping[str, object], command: str) -> dict[str, bytes]:
    """The files and then results.json, which lists them with the digests by which a later run knows them unedited."""
    content = {**results, "files": list(files), "written_by": command}
    digests = {name: sha256(each) for name, each in files.items()} | {RESULTS: _digest(content)}
    return {**files, RESULTS: indented_json(content | {"digests": digests})}


def _digest(results: Mapping[str, object]) -> str:
    return sha256(json.dumps(results, allow_nan=False).encode())


@dataclass(frozen=True)
class _EarlierRun:
    command: object = None
    listed: tuple[Path, ...] = ()
    unedited: frozenset[Path] = frozenset()
    has_digests: bool = True


def _earlier_run(folder: Path) -> _EarlierRun:
    record = folder / RESULTS
    with suppress(InputError, TypeError, ValueError, KeyError, AttributeError):  # then it is a file of the user's
        results = read_settings(record)
        known = {name for names in _FIXED_NAMES.values() for name in names}
        names = [name for name in results["files"] if name in known or _FIGURE_FILE.fullmatch(name)]
        if "digests" not in results:
            return _run_without_digests(folder, results, names)
        digests = results.pop("digests")
        unedited = {folder / name for name in names if is_unedited(folder / name, digests.get(name))}
        if _digest(results) == digests[RESULTS]:
            unedited.add(record)
        return _EarlierRun(results["written_by"], (*(folder / name for name in names), record), frozenset(unedited))
    return _EarlierRun()


def _run_without_digests(folder: Path, results: Mapping[str, Any], names: list[str]) -> _EarlierRun:
    """Release 0.1.0 wrote results.json last, so a file that is newer has been edited."""
    is_demo = results["input"]["file"] == COHORT_FILE and (folder / COHORT_FILE).exists()
    listed = tuple(folder / name for name in (*names, *([COHORT_FILE] if is_demo else []), RESULTS))
    written_at = (folder / RESULTS).stat().st_mtime_ns
    unedited = frozenset(path for path in listed if path.is_file() and path.stat().st_mtime_ns <= written_at)
    return _EarlierRun("demo" if is_demo else results["command"], listed, unedited, has_digests=False)


@dataclass(frozen=True)
class Folder:
    """Where one command writes one study."""

    path: Path
    command: str
    inputs: Sequence[PathLike | None] = ()
    overwrite: bool = False

    def check(self) -> None:
        """Refuse before the work what `changes` would refuse after it, by the names that every run has."""
        self._replaceable_run(_FIXED_NAMES[self.command])

    def _replaceable_run(self, names: Iterable[str]) -> _EarlierRun:
        """The run that lies here now, unless writing these files would destroy something."""
        targets = [self.path / name for name in names]
        for target in targets:
            refuse_overwriting(target, self.inputs)
        earlier = _earlier_run(self.path)
        if earlier.command not in (None, self.command) and not self.overwrite:
            cause = f"it holds the results of {earlier.command}, which this would replace."
            raise InputError(cause, place=str(self.path), remedy=OVERWRITE_OR_MOVE)
        check_replaceable([*targets, *earlier.listed], earlier.unedited, overwrite=self.overwrite)
        return earlier

    def changes(self, files: Mapping[str, bytes]) -> tuple[dict[Path, bytes], list[Path]]:
        """What to write, and what to remove because it would pass for this run's. A model is never removed."""
        earlier = self._replaceable_run(files)  # read anew, as a report may be edited during a long study
        written = {self.path / name: content for name, content in files.items()}
        stale = [path for path in earlier.unedited if path not in written and path.name not in (MODEL, COHORT_FILE)]
        if earlier.has_digests or self.overwrite:
            return written, stale
        # Copying a folder can hide an edit from the dates, so what has no digest is kept.
        kept = {self.path / KEPT_FOLDER / path.relative_to(self.path): path.read_bytes() for path in earlier.unedited}
        check_replaceable(kept, (), overwrite=False)
        return kept | written, stale


def write_folders(*studies: tuple[Folder, Mapping[str, bytes]]) -> None:
    """Every file of these studies, or none."""
    changes = [folder.changes(files) for folder, files in studies]
    write_together(
        {path: content for written, _ in changes for path, content in written.items()},
        removing=[path for _, stale in changes for path in stale],
    )
