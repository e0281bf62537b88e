"""The one error that users are meant to see, and helpers that word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Input that was refused. The message says where, what, and how to mend it."""


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("prebiopsy"):
            raise
        raise MissingExtraError(
            f'This needs the "{extra}" extra ({error.name} is not installed). '
            f'In this same environment run: python -m pip install "prebiopsy[{extra}]"'
        ) from None


def listed(items: Iterable[object], *, most: int = 12, last: str = "and") -> str:
    """Join items as prose, shortening a long list.

    >>> listed(["age", "PSA", "DRE"]), listed(range(5), most=2)
    ('age, PSA and DRE', '0, 1 and 3 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice to a mistyped name, or else with all of them."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=0.7):
        return f'Did you mean "{by_lower_case[near[0]]}"?'
    return f"Choose from {listed(by_lower_case.values(), most=30, last='or')}."


def invalid_fields(where: object, error: "ValidationError") -> InputError:
    """Word pydantic's findings, one line per field."""
    lines = []
    for problem in error.errors()[:8]:
        field = ".".join(str(part) for part in problem["loc"])
        unknown = problem["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        message = "not a known key; check its spelling" if unknown else problem["msg"]
        if problem["type"].startswith("less_than") and problem.get("ctx", {}).get("lt", 0) == 1:
            message += "; write 10% as 0.1"
        lines.append(f"{where}{f', {field}' if field else ''}: {message.removeprefix('Value error, ')}")
    return InputError("\n".join(lines))
