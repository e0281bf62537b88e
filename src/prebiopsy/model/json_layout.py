"""JSON that a person can compare with a paper: one term, criterion or row of coefficients to a line."""

import json

_LINE_CHARACTERS = 110


def laid_out(value: object, indent: str = "") -> str:
    """Format a value as JSON, and break only what is too long for a line."""
    flat = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if not isinstance(value, dict | list) or len(flat) + len(indent) <= _LINE_CHARACTERS:
        return flat
    items = value.values() if isinstance(value, dict) else value
    is_row_of_numbers = not any(isinstance(item, dict | list | str) for item in items)
    if is_row_of_numbers:
        return flat
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {laid_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + laid_out(item, inner) for item in value) + f"\n{indent}]"
