"""Reading model files of an earlier format."""

from collections.abc import Mapping
from typing import Any

from prebiopsy.model.roles import Role, is_radiomic_name

_LESION_NOTE = "It gives the risk of one lesion."
_NULLABLE_KEYS = ("log", "op", "value", "knots", "piece")  # any term could give these as null


def from_version_1(content: Mapping[str, Any]) -> dict[str, Any]:
    """State what version 1 left implied: the unit of analysis and the kind of each term.

    The content has not been validated yet. Whatever is malformed passes through, for validation to name.

    >>> term = {"input": "psa", "log": "ln"}
    >>> migrated = from_version_1({"format_version": 1, "citation": "A paper", "equation": {"terms": [term]}})
    >>> migrated["unit"], migrated["equation"]["terms"]
    ('man', [{'kind': 'logarithm', 'input': 'psa', 'log': 'ln'}])
    """
    migrated = {"unit": _unit(content), **content, "format_version": 2}
    if not isinstance(content.get("equation"), Mapping):
        return migrated
    equation = migrated["equation"] = dict(content["equation"])
    if isinstance(equation.get("terms"), list | tuple):
        equation["terms"] = [_with_kind(term) for term in equation["terms"]]
    if isinstance(equation.get("update"), Mapping):
        update = equation["update"] = dict(equation["update"])
        for key in update.keys() & {"marker", "given"}:
            update[key] = _with_kind(update[key])
    return migrated


def with_roles(content: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give a role to each of a file's own inputs that states none.

    The `domain` of such a file was measured over all its own numbers, so they are all features there.

    >>> inputs = ["age", {"name": "PHI", "kind": "number"}, {"name": "original_glcm_Idm", "kind": "number"}]
    >>> [str(entry["role"]) for entry in with_roles({"inputs": inputs})["inputs"][1:]]
    ['clinical', 'image_feature']
    """

    def with_role(entry: object) -> object:
        if not isinstance(entry, Mapping) or not entry.get("kind") or entry.get("role"):
            return entry
        name = str(entry.get("name"))
        is_feature = entry["kind"] == "number" and (
            content.get("domain") or is_radiomic_name(name) or name == "mean_adc"
        )
        return {**entry, "role": Role.IMAGE_FEATURE if is_feature else Role.CLINICAL}

    inputs = content.get("inputs")
    return {**content, "inputs": list(map(with_role, inputs))} if isinstance(inputs, list | tuple) else content


def _unit(content: Mapping[str, Any]) -> str:
    parent, notes = content.get("parent"), content.get("notes")
    if content.get("citation") or (isinstance(parent, Mapping) and parent.get("citation")):
        return "man"
    if isinstance(notes, list | tuple) and _LESION_NOTE in notes:
        return "lesion"
    return "row"


def _with_kind(term: object) -> object:
    if not isinstance(term, Mapping):
        return term
    fields = {key: value for key, value in term.items() if value is not None or key not in _NULLABLE_KEYS}
    if fields.get("op") == "unknown":
        del fields["op"]
        kind = "unknown"
    elif "op" in fields or "value" in fields:
        kind = "comparison"
    elif "knots" in fields or "piece" in fields:
        kind = "spline_piece"
    elif "log" in fields:
        kind = "logarithm"
    else:
        kind = "linear"
    return {"kind": kind, **fields}
