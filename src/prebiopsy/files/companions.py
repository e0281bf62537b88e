"""A table that the user named and the files beside it. Their page records the digests of what the run wrote."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from prebiopsy.files.ownership import check_place, check_replaceable, is_unedited
from prebiopsy.files.reading import sha256
from prebiopsy.files.staging import Content, write_together

_RECORD = re.compile(rb"<!-- prebiopsy digests: (\{[^<>]*\}) -->\n\Z")
_PAGE = "page"
_PAGE_WITHOUT_RECORD = b"<title>Quality control of "  # of release 0.1.0
_ONE_RUN_SECONDS = 60


def check_companions(table: Path, page: Path, others: Iterable[Path], *, overwrite: bool) -> set[Path]:
    """Check a table that the user named, and the files beside it that he did not. Returns those that are a run's."""
    others = list(others)
    check_place(page)
    own = _own_companions(page, others) if page.is_file() else set()
    check_replaceable([table, page, *others], {table, *own}, overwrite=overwrite)
    return own


def write_with_companions(
    table: tuple[Path, Content], page: tuple[Path, str], others: Mapping[Path, bytes | None], *, overwrite: bool
) -> None:
    """Write all together. One of the `others` that is None is an earlier run's, and goes. The page lists the rest."""
    (table_path, table_content), (page_path, html) = table, page
    own = check_companions(table_path, page_path, others, overwrite=overwrite)
    written = {path: content for path, content in others.items() if content is not None}
    digests = {_role(path): sha256(content) for path, content in written.items()} | {_PAGE: sha256(html.encode())}
    recorded = f"{html}<!-- prebiopsy digests: {json.dumps(digests)} -->\n".encode()
    files: dict[Path, Content] = {page_path: recorded, **written, table_path: table_content}
    write_together(files, removing=own.difference(files))


def _role(path: Path) -> str:
    """The end of a companion's name, which holds none of the user's text."""
    return path.name.rpartition("_")[2]


def _own_companions(page: Path, others: list[Path]) -> set[Path]:
    content = page.read_bytes()
    if record := _RECORD.search(content):
        digests = dict(re.findall(r'"([^"]+)": "(\w+)"', record[1].decode(errors="replace")))
        own = {path for path in others if is_unedited(path, digests.get(_role(path)))}
        return own | {page} if sha256(content[: record.start()]) == digests.get(_PAGE) else own
    if _PAGE_WITHOUT_RECORD not in content:
        return set()
    written_at = page.stat().st_mtime
    of_that_run = {
        path for path in others if path.is_file() and abs(path.stat().st_mtime - written_at) < _ONE_RUN_SECONDS
    }
    return {page, *of_that_run}
