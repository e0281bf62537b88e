"""Which files a run may replace: only those that an earlier run wrote, and that nobody has edited since.

A run's record is a JSON file with its command (`written_by`), its `files` and their SHA-256 `digests`. A study's
results.json holds these keys; a table with companion files has them in a hidden file beside it.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.files.reading import PathLike, read_settings, sha256
from prebiopsy.files.staging import RECORD_NAME, explain_write_errors, leftovers_of, retry_if_locked, write_together
from prebiopsy.result import indented_json
from prebiopsy.wording import listed

ANOTHER_OUT = Advice("Choose another ", Setting("out"), ".")
OVERWRITE_OR_MOVE = Advice("Choose another ", Setting("out"), ", or allow it with ", Setting("overwrite", True), ".")


@dataclass(frozen=True)
class Changes:
    """The files that saving a run writes, in order, and those that it deletes."""

    written: Mapping[Path, bytes]
    deleted: Collection[Path]


@dataclass
class _EarlierRun:
    command: object = None
    listed: list[Path] = field(default_factory=list)
    unedited: set[Path] = field(default_factory=set)


@dataclass(frozen=True)
class Destination:
    """Where one command writes its files. They are named relative to the record's folder."""

    record: Path
    command: str
    reserved: Sequence[str]
    """The names that are checked whether or not this run writes them."""
    disposable: str
    """A regular expression for an earlier run's files that are deleted, lest they pass for this run's."""
    inputs: Sequence[PathLike | None] = ()
    overwrite: bool = False
    named_by_user: Collection[Path] = ()
    """These are replaced whoever wrote them."""

    def check(self) -> None:
        """Refuse, before the work, a destination that `changes` would refuse after it."""
        self._check(())

    def changes(self, files: Mapping[str, bytes], results: Mapping[str, object]) -> Changes:
        """Plan the writing of `files`, and last of the record, which also holds `results`."""
        earlier = self._check(files)  # again, as a report may be edited during a long study
        content = {**results, "files": list(files), "written_by": self.command}
        digests = {name: sha256(each) for name, each in files.items()} | {self.record.name: _json_digest(content)}
        written = {self.record.parent / name: each for name, each in files.items()}
        written[self.record] = indented_json(content | {"digests": digests})
        relative = {path: path.relative_to(self.record.parent).as_posix() for path in earlier.unedited - set(written)}
        return Changes(written, [path for path, name in relative.items() if re.fullmatch(self.disposable, name)])

    def _check(self, names: Iterable[str]) -> _EarlierRun:
        """Refuse if writing these files would destroy something. Return the run that they replace."""
        names = [*names, *self.reserved]
        targets = [*(self.record.parent / name for name in names), self.record]
        for target in targets:
            refuse_overwriting(target, self.inputs)
        earlier = self._read_records(names)
        if earlier.command not in (None, self.command) and not self.overwrite:
            cause = f"it holds the results of {earlier.command}, which this would replace."
            raise InputError(cause, place=str(self.record.parent), remedy=OVERWRITE_OR_MOVE)
        replaceable = {*earlier.unedited, *self.named_by_user}
        _check_replaceable([*targets, *earlier.listed], replaceable, overwrite=self.overwrite)
        return earlier

    def _read_records(self, names: Collection[str]) -> _EarlierRun:
        """Read the record and its hidden copies: a run that was killed while renaming left old and new files."""
        earlier = _EarlierRun()
        for path in (self.record, *leftovers_of(self.record)):
            with suppress(InputError, TypeError, ValueError, KeyError, AttributeError):  # then it is no record
                content = read_settings(path)
                digests = content.pop("digests")
                earlier.command = earlier.command or content["written_by"]
                for name in content["files"]:
                    if name in names or re.fullmatch(self.disposable, name):  # so a record cannot reach other files
                        earlier.listed.append(file := self.record.parent / name)
                        if _has_digest(file, digests[name]):
                            earlier.unedited.add(file)
                if _json_digest(content) == digests[self.record.name] and path == self.record:
                    earlier.unedited.add(path)
        return earlier


def apply_changes(*changes: Changes) -> None:
    """Make all these changes, or none."""
    write_together(
        {path: content for each in changes for path, content in each.written.items()},
        removing=[path for each in changes for path in each.deleted],
    )


def table_destination(table: Path, companions: Iterable[Path], *, overwrite: bool) -> Destination:
    """Describe a table that the user named, and the companion files beside it that he did not."""
    names = [path.name for path in companions]
    return Destination(
        record=table.with_name(f".{table.stem}_{RECORD_NAME}"),
        command="extract",
        reserved=[table.name, *names],
        disposable="|".join(map(re.escape, names)),
        overwrite=overwrite,
        named_by_user=[table],
    )


def write_with_companions(
    table: Path, content: bytes, companions: Mapping[Path, bytes | None], *, overwrite: bool
) -> None:
    """Write a table and its companions together. Where a companion is None, an earlier run's is deleted."""
    files = {path.name: each for path, each in {**companions, table: content}.items() if each is not None}
    apply_changes(table_destination(table, companions, overwrite=overwrite).changes(files, {}))


def copy_folder(source: Path, target: Path, *, overwrite: bool) -> None:
    """Copy files that are the same at every run. They need no record: one that differs at the target is the user's."""
    files = {target / path.relative_to(source): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    unedited = {path for path, content in files.items() if _has_digest(path, sha256(content))}
    _check_replaceable(files, unedited, overwrite=overwrite)
    write_together(files)


def refuse_overwriting(target: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Stop before an output replaces one of the files that it was made from."""
    for source in inputs:
        if source and Path(target).exists() and Path(source).exists() and Path(target).samefile(source):
            raise InputError("is an input of this run and is never overwritten.", place=str(target), remedy=ANOTHER_OUT)


def check_write_access(path: Path) -> None:
    """Refuse a path that cannot be written, so that no work is done in vain."""
    with explain_write_errors(path):
        folder = next((parent for parent in path.absolute().parents if parent.exists()), None)
        if folder is None or not folder.is_dir():
            cause = "there is no such drive." if folder is None else f"{folder} is a file, where a folder is needed."
            raise InputError(cause, place=str(path.parent), remedy=ANOTHER_OUT)
        if not os.access(folder, os.W_OK):
            raise InputError("you may not write in this folder.", place=str(folder), remedy=ANOTHER_OUT)
        if path.exists():  # opening fails for a folder, and on Windows for a file that Word or Excel has open
            retry_if_locked(path.open, "r+b").close()


def _check_replaceable(paths: Iterable[Path], replaceable: Collection[Path], *, overwrite: bool) -> None:
    """Refuse if one of these files cannot be written, or exists and is not `replaceable`."""
    paths = list(dict.fromkeys(paths))
    for path in paths:
        check_write_access(path)
    if not overwrite and (foreign := [path for path in paths if path.exists() and path not in replaceable]):
        raise InputError(
            f"this would replace {listed((path.name for path in foreign), most=8)}, which you edited or put there,"
            " or an older release wrote.",
            place=str(foreign[0].parent),
            remedy=OVERWRITE_OR_MOVE,
        )


def _has_digest(path: Path, digest: object) -> bool:
    with explain_write_errors(path):
        return path.is_file() and sha256(retry_if_locked(path.read_bytes)) == digest


def _json_digest(content: Mapping[str, object]) -> str:
    return sha256(json.dumps(content, allow_nan=False).encode())
