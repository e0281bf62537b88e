"""The columns that say whose a row is: the man, his examination, its date, the reader and the lesion."""

import re
from contextlib import suppress

import numpy as np

from prebiopsy.arrays import Bools, Ints
from prebiopsy.clinical.headers import mentions, squashed
from prebiopsy.clinical.text import is_number
from prebiopsy.clinical.variables import DATES, PATIENT_ID
from prebiopsy.clinical.vocabulary import spellings
from prebiopsy.cohort.columns.matching import UnclearColumn
from prebiopsy.cohort.columns.roles import Content
from prebiopsy.cohort.source import Source
from prebiopsy.tables.numbering import first_of
from prebiopsy.tables.table import BLANK_CELLS, as_text, factorised

_NOT_A_MAN = re.compile(r"lesion|finding|roi|reader|radiologist|cent(?:er|re)|site|scanner|index", re.IGNORECASE)
_NEARLY_AS_MANY = 0.8
_MOST_ROWS_PER_MAN = 5  # on average
_BESIDE_A_STEM = re.compile(r"^0+|(?<=\d)(?:[-._/ ]?[a-h]|[-._/ ]l?\d|l\d)$", re.IGNORECASE | re.MULTILINE)
_IMAGE_FILE = re.compile(r"\.(?:nii|nrrd|mh[ad]|dcm)\b", re.IGNORECASE)
_IMAGE_HASH = "diagnosticsimageoriginalhash"  # PyRadiomics's, with any prefix


def reader_key(source: Source, named: str | None) -> str | None:
    """The column that says who read the MRI."""
    return source.table.key(named) if named else next(iter(source.roles.holding(Content.READER)), None)


def date_key(source: Source, named: str | None) -> str | None:
    """The column that dates the MRI."""
    if named:
        return source.table.key(named)
    dates = source.roles.holding(Content.DATE)
    return next((key for key in dates if mentions(source.table.headers[key], "examination_date.names")), None)


def biopsy_date_key(source: Source) -> str | None:
    """The column that dates the biopsy, or one that is headed only "Date"."""
    with suppress(UnclearColumn):
        if key := source.key_of(DATES[1]):
            return key
    return next((key for key in source.roles.holding(Content.DATE) if squashed(key) == "date"), None)


def patient_key(source: Source) -> str | None:
    """The column that identifies the men.

    Without one, the examination's number is taken for it if it recurs in a few rows. So is an identifier under any
    name, such as "ProxID", in a table of features, which may have no age or PSA to show whose the lesions are.
    """
    if (key := source.key_of(PATIENT_ID)) or PATIENT_ID.name in source.chosen:
        return key
    for key in source.roles.holding(Content.EXAMINATION, *([Content.IDENTIFIER] if source.roles.features else [])):
        codes, names = source.groups(key)
        if not _NOT_A_MAN.search(key) and len(names) < (codes >= 0).sum() <= _MOST_ROWS_PER_MAN * len(names):
            return key
    return None


def hospital_numbers(source: Source) -> list[str]:
    """Every column that numbers patients, since a man who was entered twice may share only one of them."""
    if PATIENT_ID.name in source.chosen:
        return []
    names = set(map(squashed, spellings("patient_id.patients")))
    keys = [key for key in source.roles.holding(Content.IDENTIFIER) if squashed(key) in names]
    if len(keys) < 2:
        return []
    counts = {key: len(source.table.distinct(key)[1]) for key in keys}
    return [
        key for key in keys if counts[key] > _NEARLY_AS_MANY * max(counts.values())
    ]  # "Hospital no" may be a centre's


def identified(source: Source, key: str, codes: Ints) -> Bools:
    """The rows that an identifier proves to be a certain man's.

    A running number does not, as it may have been given to each lesion. Nor do identifiers such as 4a and 4b.
    """
    table, nobody = source.table, np.zeros(len(source.table), bool)
    first = first_of(codes + 1)[1:]
    cells = table.columns[key][first[first >= 0]].tolist()
    texts = cells if table.from_text else list(map(as_text, cells))
    if len(texts) == (codes >= 0).sum():
        is_of_records = squashed(table.headers[key]) in map(squashed, spellings("patient_id.records"))
        if is_of_records or all(text.isdigit() and int(text) <= len(table) for text in texts):
            return nobody
    joined = "\n".join(texts)
    if not _BESIDE_A_STEM.search(joined):
        return codes >= 0
    stems = _BESIDE_A_STEM.sub("", joined).split("\n")
    return codes >= 0 if len(set(stems)) == len(stems) else nobody


def identifier_codes(source: Source, key: str) -> Ints:
    """A code for each identifier, whatever its case and spacing; -1 where there is none."""
    if key in source.recodings or key in source.table.legends:
        return source.groups(key)[0]
    cells = source.table.columns[key]
    if cells.dtype != object:
        return np.where(np.isnan(cells), -1, factorised(cells)[0])
    texts = cells.tolist()
    if set(map(type, texts)) != {str}:
        texts = list(map(as_text, texts))
    names = list(map(str.casefold, map(str.strip, texts)))
    # Hashes show that all differ in half the time of a dictionary. A collision only costs this short cut.
    hashes = np.fromiter(map(hash, names), np.int64, len(names))
    if np.diff(np.sort(hashes)).all():
        return np.where(np.isin(hashes, list(map(hash, BLANK_CELLS))), -1, np.arange(len(names)))
    codes, distinct = factorised(np.fromiter(names, object, len(names)))
    return np.where(np.fromiter(map(BLANK_CELLS.__contains__, distinct), bool, len(distinct))[codes], -1, codes)


def shared_images(source: Source) -> dict[str, Ints]:
    """Codes of the image files that a manifest names, by column. Lesions on one image are one man's.

    A column "T2" or "ADC" may instead hold a score, or one file name for every man's folder. These link nobody.
    """
    columns = source.table.columns
    is_manifest = any(key.lower().endswith("mask") for key in columns)
    links = {}
    for key in columns:
        is_hash = "hash" in key.lower() and _IMAGE_HASH in squashed(key)
        if not is_hash and key.lower() not in ("t2", "adc", "dwi", "image"):
            continue
        codes, names = source.groups(key)
        names_files = any(map(_IMAGE_FILE.search, names)) or (is_manifest and not all(map(is_number, names)))
        if len(names) > 1 and (is_hash or names_files):
            links[key] = codes
    return links
