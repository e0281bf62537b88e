"""Reading files within limits."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from prebiopsy.errors import InputError

PathLike = str | os.PathLike[str]


MAX_YAML_BYTES = 1_000_000
MAX_JSON_BYTES = 50_000_000
MAX_NESTING = 30
MAX_YAML_VALUES = 200_000


def read_bytes(path: PathLike, *, max_bytes: int) -> bytes:
    """Read a file, or raise an InputError that says why it cannot be read."""
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            content = b"" if too_large else file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}).", place=str(path), remedy="Check the path.") from None
    if too_large or len(content) > max_bytes:
        raise InputError(f"larger than the limit of {max_bytes / 1e6:,.0f} MB for this kind of file.", place=str(path))
    return content


def read_settings(path: PathLike) -> dict[str, Any]:
    """Read the mapping in a JSON file (by its suffix) or a YAML file. Nothing in it is ever executed."""
    is_json = Path(path).suffix.lower() == ".json"
    content = read_bytes(path, max_bytes=MAX_JSON_BYTES if is_json else MAX_YAML_BYTES)
    try:
        settings = json.loads(content, object_pairs_hook=_unique_keys) if is_json else _load_yaml(content)
    except RecursionError:
        raise InputError("nested too deeply.", place=str(path)) from None
    except ValueError as error:
        raise InputError(f"not valid {'JSON' if is_json else 'YAML'}: {error}", place=str(path)) from None
    if not isinstance(settings, dict):
        raise InputError("expected keys with values at the top level.", place=str(path))
    return settings


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a mapping, refusing a repeated key. Parsers keep the last, which would silently drop a setting."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f'the key "{key}" is given twice')
        mapping[key] = value
    return mapping


def _load_yaml(content: bytes) -> Any:
    import yaml

    try:
        root = yaml.compose(content, Loader=yaml.SafeLoader)
        # Walking the nodes counts every use of an alias, so a small file cannot expand without bound.
        pending, seen = [(root, 0)], 0
        while pending:
            node, depth = pending.pop()
            seen += 1
            if depth > MAX_NESTING or seen > MAX_YAML_VALUES:
                raise ValueError(f"more than {MAX_NESTING} levels or {MAX_YAML_VALUES:,} values")
            if isinstance(node, yaml.MappingNode):
                _unique_keys([(key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
                pending += [(child, depth + 1) for pair in node.value for child in pair]
            elif isinstance(node, yaml.SequenceNode):
                pending += [(child, depth + 1) for child in node.value]
        return yaml.safe_load(content)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).replace('in "<byte string>", ', "at ").split())) from None


def printable(text: str) -> str:
    """Replace each byte that is not Unicode, as in a file's name, with a question mark."""
    return text.encode(errors="replace").decode()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
