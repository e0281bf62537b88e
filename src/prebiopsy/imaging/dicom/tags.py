"""Finding a value in a DICOM header: at its top level, in a frame's functional groups or in a private block."""

import re
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue


class PrivateTag(NamedTuple):
    """An element of the block that `creator` reserves in a group (PS3.5 7.8.1)."""

    vendor: str
    group: int
    creator: str
    element: int
    packing: str = ""  # how a binary number is stored; without it the number is text
    usual_block: int = 0x10


def functional_group(header: Dataset, groups: Iterable[Dataset], sequence: str) -> Dataset:
    """Return the item of `sequence` in the frame's own or shared groups, else the header itself.

    Enhanced files keep in a frame's own or shared groups what classic files keep at the top level.
    """
    return next((first_item(group, sequence) for group in groups if len(group) and sequence in group), header)


def first_item(dataset: Dataset, sequence: str) -> Dataset:
    items = dataset.get(sequence)
    return items[0] if items else Dataset()


def code_strings(value: Any) -> tuple[str, ...]:
    """Return a value of any multiplicity as upper-case strings."""
    if not value:
        return ()
    return tuple(str(term).upper() for term in (value if isinstance(value, MultiValue) else [value]))


def private_value(dataset: Dataset, tag: PrivateTag, vendor: str) -> Any:
    """Read a private element from its creator's block, or the vendor's usual block if the creators were removed."""
    present, first = dataset.keys(), tag.group << 16
    creators = {block: dataset[first | block].value for block in range(0x10, 0x100) if first | block in present}
    blocks = [block for block, creator in creators.items() if _text(creator).upper() == tag.creator.upper()]
    if not blocks and vendor == tag.vendor and not creators.get(tag.usual_block):
        blocks = [tag.usual_block]
    numbers = (first | block << 8 | tag.element for block in blocks)
    return next((dataset[number].value for number in numbers if number in present), None)


def private_number(dataset: Dataset, tag: PrivateTag, vendor: str) -> float | None:
    """Read the first number of a private element, which anonymisers often leave as raw bytes."""
    value = private_value(dataset, tag, vendor)
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, bytes) and tag.packing:
        return float(struct.unpack(tag.packing, value)[0]) if len(value) == struct.calcsize(tag.packing) else None
    number = re.search(r"\d+(\.\d+)?", _text(value))
    return float(number[0]) if number else None


def _text(value: object) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value or "")).strip("\0 ")
