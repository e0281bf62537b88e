"""A study's options kept in a file: YAML that the user wrote, or the results.json of an earlier run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prebiopsy.errors import InputError
from prebiopsy.files import PathLike, read_settings
from prebiopsy.model.loading import CATALOGUE
from prebiopsy.studies.result import RESULTS_VERSION


def with_study(path: PathLike | None, command: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The file's options, overridden by those given directly."""
    given = {name: value for name, value in given.items() if value is not None}
    if path is None:
        return given
    content = read_settings(path)
    if content.pop("format_version", RESULTS_VERSION) != RESULTS_VERSION:
        raise InputError(f"{path}: its format_version is not one that this release reads. Upgrade prebiopsy.")
    if (written_for := content.pop("command", command)) != command:
        raise InputError(f"{path} is a study for `prebiopsy {written_for}`, not for `prebiopsy {command}`.")
    recorded = content.get("options") if "versions" in content else content
    if not isinstance(recorded, dict):
        raise InputError(f'{path}: "options" must hold keys with values.')
    options = {str(name).replace("-", "_"): value for name, value in recorded.items()}
    if "model" in options and recorded is content:  # a hand-written path is relative to the file
        names = map(str, options["model"] if isinstance(options["model"], list) else [options["model"]])
        options["model"] = [name if name.lower() in CATALOGUE else Path(path).parent / name for name in names]
    for name, value in given.items():
        both_mappings = isinstance(options.get(name), dict) and isinstance(value, dict)
        options[name] = options[name] | value if both_mappings else value
    return options
