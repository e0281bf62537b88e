"""Which files a run may replace: only those that an earlier run wrote, and that nobody has edited since."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.files.reading import PathLike, sha256
from prebiopsy.files.staging import refusing_failure, write_together
from prebiopsy.wording import listed

ANOTHER_OUT = Advice("Choose another ", Setting("out"), ".")
OVERWRITE_OR_MOVE = Advice("Choose another ", Setting("out"), ", or allow it with ", Setting("overwrite", True), ".")


def is_unedited(path: Path, digest: object) -> bool:
    with refusing_failure(path):
        return path.is_file() and sha256(path.read_bytes()) == digest


def refuse_overwriting(target: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Stop before an output replaces one of the files that it was made from."""
    for source in inputs:
        if source and Path(target).exists() and Path(source).exists() and Path(target).samefile(source):
            raise InputError("is an input of this run and is never overwritten.", place=str(target), remedy=ANOTHER_OUT)


def check_replaceable(paths: Iterable[Path], own: Collection[Path], *, overwrite: bool) -> None:
    """Refuse if one of these files cannot be written, or exists and is not among the run's `own`."""
    paths = list(dict.fromkeys(paths))
    for path in paths:
        check_place(path)
    if not overwrite and (users := [path for path in paths if path.exists() and path not in own]):
        raise InputError(
            f"this would replace {listed((path.name for path in users), most=8)}, which you edited or put there.",
            place=str(users[0].parent),
            remedy=OVERWRITE_OR_MOVE,
        )


def copy_folder(source: Path, target: Path, *, overwrite: bool) -> None:
    """Copy files that are the same at every run, so that one which differs at the target is the user's."""
    files = {target / path.relative_to(source): path.read_bytes() for path in source.rglob("*") if path.is_file()}
    own = {path for path, content in files.items() if is_unedited(path, sha256(content))}
    check_replaceable(files, own, overwrite=overwrite)
    write_together(files)


def check_place(path: Path) -> None:
    """Refuse before the work what would fail after it."""
    with refusing_failure(path):
        folder = next((parent for parent in path.absolute().parents if parent.exists()), None)
        if folder is None or not folder.is_dir():
            cause = "there is no such drive." if folder is None else f"{folder} is a file, where a folder is needed."
            raise InputError(cause, place=str(path.parent), remedy=ANOTHER_OUT)
        if not os.access(folder, os.W_OK):
            raise InputError("you may not write in this folder.", place=str(folder), remedy=ANOTHER_OUT)
        if path.exists():
            path.open("r+b").close()  # fails for a folder, and on Windows for a file that Word or Excel has open
