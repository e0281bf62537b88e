"""Writing files whole, and several of them together or not at all."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike

Content = bytes | Callable[[Path], None]
"""A file's bytes, or a function that writes it at the path that it is given."""

_LEFTOVER = re.compile(r"\.(?:partial|earlier)-(\d{1,9})-.+")


@contextmanager
def refusing_failure(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot be written ({error.strerror or error}).",
            place=str(target),
            remedy="Close it if it is open in another program, free some space or choose another place. Nothing there"
            " was changed.",
        ) from None


def write_file(target: PathLike, content: Content) -> None:
    """One file, whole or not at all. It may be one of thousands, so its folder is not searched for leftovers."""
    _write({Path(target): content}, ())


def write_together(files: Mapping[Path, Content], removing: Iterable[Path] = ()) -> None:
    """Write these files and remove those. After a full disk or a file held open, all are as they were.

    The last file is the first to go and the last to come, so its presence shows that the others are its own.
    """
    for folder in {target.parent for target in files}:
        _clear_leftovers(folder)
    _write(files, removing)


def _write(files: Mapping[Path, Content], removing: Iterable[Path]) -> None:
    with ExitStack() as cleanup:
        staged = {target: cleanup.enter_context(_scratch_for(target)) for target in files}
        for target, content in files.items():
            with refusing_failure(target):
                if isinstance(content, bytes):
                    staged[target].write_bytes(content)
                else:
                    content(staged[target])
        going = [path for path in (*reversed(staged), *removing) if path.is_file()]
        if len(staged) == 1 and going == list(staged):
            going = []  # one file is replaced in one step
        _exchange(going, staged)


@contextmanager
def _scratch_for(target: Path) -> Iterator[Path]:
    """A hidden path beside the target, which is gone after the block."""
    scratch = target.with_name(f".partial-{os.getpid()}-{target.name}")
    with refusing_failure(target):
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield scratch
    finally:
        with suppress(OSError):
            scratch.unlink()


def _exchange(going: list[Path], staged: Mapping[Path, Path]) -> None:
    """Every old file steps aside before a new one comes. Windows refuses that for a file that is open."""
    aside = {path: path.with_name(f".earlier-{os.getpid()}-{path.name}") for path in going}
    with ExitStack() as undo:
        for path in going:
            with refusing_failure(path):
                path.replace(aside[path])
            undo.callback(aside[path].replace, path)
        for target, scratch in staged.items():
            with refusing_failure(target):
                scratch.replace(target)
            undo.callback(target.unlink)
        undo.pop_all()
    for path in aside.values():
        with suppress(OSError):  # the next run clears it
            path.unlink()


def _clear_leftovers(folder: Path) -> None:
    """A run that was killed leaves hidden files, which may hold patients' rows."""
    for path in folder.glob(".*-*-*"):
        if leftover := _LEFTOVER.fullmatch(path.name):
            import psutil

            if not psutil.pid_exists(int(leftover[1])):
                with suppress(OSError):
                    path.unlink()
