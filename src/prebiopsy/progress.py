"""The callback by which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (step, done, total). It may raise to cancel the work."""


def silent(step: str, done: int, total: int) -> None:
    """Report nothing. This is the default."""


def labelled(progress: Progress, label: str) -> Progress:
    """Add a label to each step's name, to report several runs of the same steps apart."""

    def report(step: str, done: int, total: int) -> None:
        progress(f"{step}: {label}", done, total)

    return report
