"""Writing files atomically: each is staged under a hidden name and then renamed, several together or not at all."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike

Content = bytes | Callable[[Path], None]
"""A file's bytes, or a function that writes it at the path that it is given."""

RECORD_NAME = "results.json"
"""How the name of a run's record ends; see `ownership`."""

_LEFTOVER = re.compile(r"\.(?:partial|earlier)-(?P<pid>\d{1,9})-(?P<name>.+)")
_RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
_T = TypeVar("_T")


@contextmanager
def explain_write_errors(target: Path) -> Iterator[None]:
    """Turn an OSError into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot be written ({error.strerror or error}).",
            place=str(target),
            remedy="Close it if it is open in another program, free some space or choose another place. Nothing there"
            " was changed.",
        ) from None


def retry_if_locked(operation: Callable[..., _T], *arguments: object) -> _T:
    """Call a file operation, again for some seconds if it is denied. Virus scanners briefly lock new files."""
    for seconds in _RETRY_SECONDS:
        with suppress(PermissionError):
            return operation(*arguments)
        time.sleep(seconds)
    return operation(*arguments)


def write_file(target: PathLike, content: Content) -> None:
    """Write one file, whole or not at all. It may be one of thousands, so its folder is not searched for leftovers."""
    _write({Path(target): content}, ())


def write_together(files: Mapping[Path, Content], removing: Iterable[Path] = ()) -> None:
    """Write `files` and delete `removing`. After a full disk or a file held open, all are as they were.

    The last file is the first to go and the last to come, so its presence shows that the others belong to it.
    """
    folders = {target.parent for target in files}
    # A killed run's record must outlive the files that it lists, or they would pass for the user's.
    _delete_leftovers(folders, lambda target: not target.name.endswith(RECORD_NAME))
    _write(files, removing)
    _delete_leftovers(folders, lambda target: target in files)


def leftovers_of(target: Path) -> list[Path]:
    """List the hidden copies of a file that a killed run left: the staged ones, then those that it set aside."""
    return sorted((path for path, match in _leftovers(target.parent) if match["name"] == target.name), reverse=True)


def _write(files: Mapping[Path, Content], removing: Iterable[Path]) -> None:
    with ExitStack() as cleanup:
        staged = {target: _hidden_path(target, "partial") for target in files}
        for target, content in files.items():
            cleanup.callback(_try_to_delete, staged[target])
            with explain_write_errors(target):
                _stage(content, staged[target], target)
        outgoing = [path for path in (*reversed(staged), *removing) if path.is_file()]
        if len(staged) == 1 and outgoing == list(staged):
            outgoing = []  # one file is replaced in one step
        _swap_in(staged, outgoing)


def _hidden_path(target: Path, state: str) -> Path:
    return target.with_name(f".{state}-{os.getpid()}-{target.name}")


def _stage(content: Content, staged: Path, target: Path) -> None:
    """Write the hidden file. If it is to replace one, it is private until it has that file's permissions."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if replaces := target.is_file():
        staged.touch(0o600)
    if isinstance(content, bytes):
        staged.write_bytes(content)
    else:
        content(staged)
    if replaces:
        with suppress(OSError):  # a memory stick has no permissions, and only a member may give a file to a group
            if (group := target.stat().st_gid) != staged.stat().st_gid:
                shutil.chown(staged, group=group)
            shutil.copystat(target, staged)  # unlike copymode, this takes Linux's access control list too
        staged.touch()  # copystat took the old times


def _swap_in(staged: Mapping[Path, Path], outgoing: list[Path]) -> None:
    """Set every old file aside, then rename the staged ones. Undo it all if one fails, as an open file does."""
    aside = {path: _hidden_path(path, "earlier") for path in outgoing}
    with ExitStack() as undo:
        for path in outgoing:
            with explain_write_errors(path):
                retry_if_locked(path.replace, aside[path])
            undo.callback(retry_if_locked, aside[path].replace, path)
        for target, path in staged.items():
            with explain_write_errors(target):
                retry_if_locked(path.replace, target)
            undo.callback(retry_if_locked, target.unlink)
        undo.pop_all()
    for path in aside.values():
        _try_to_delete(path)


def _try_to_delete(path: Path) -> None:
    with suppress(OSError):  # the next run deletes it
        path.unlink()


def _leftovers(folder: Path) -> list[tuple[Path, re.Match[str]]]:
    return [(path, match) for path in folder.glob(".*-*-*") if (match := _LEFTOVER.fullmatch(path.name))]


def _delete_leftovers(folders: Iterable[Path], of_target: Callable[[Path], bool]) -> None:
    """Delete the hidden files of runs that were killed, since they may hold patients' rows."""
    for folder in folders:
        for path, match in _leftovers(folder):
            import psutil

            if of_target(folder / match["name"]) and not psutil.pid_exists(int(match["pid"])):
                _try_to_delete(path)
