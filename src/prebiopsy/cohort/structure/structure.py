"""What a table's rows record: men, their examinations, and the lesions and readings of each.

It is built once, from identifiers, dates, REDCap's events and readers. It depends neither on the order of the rows nor
on which columns a study reads.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import DATES, OF_ANY_LESION, PATIENT_ID, VARIABLES
from prebiopsy.cohort.columns.dates import dates_in
from prebiopsy.cohort.columns.distributions import MEASUREMENTS
from prebiopsy.cohort.columns.matching import PIRADS
from prebiopsy.cohort.columns.roles import FEW_FEATURES, Content
from prebiopsy.cohort.columns.variable_reader import VariableReader
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.cohort.options import Level, TableOptions
from prebiopsy.cohort.source import Source
from prebiopsy.cohort.structure.examinations import episodes, examinations
from prebiopsy.cohort.structure.identifiers import (
    biopsy_date_key,
    date_key,
    hospital_numbers,
    identified,
    identifier_codes,
    patient_key,
    reader_key,
)
from prebiopsy.cohort.structure.levels import find_levels, with_values_typed_once
from prebiopsy.cohort.structure.matching_rows import MatchingRows
from prebiopsy.errors import Answer, InputError, Setting
from prebiopsy.model.format import Model, Unit
from prebiopsy.tables.formats.redcap import RedcapColumns, redcap_columns, visits
from prebiopsy.tables.numbering import first_of, linked, numbered, row_hashes, spread_of
from prebiopsy.tables.table import as_text
from prebiopsy.wording import counted, listed, men, quoted

ViewUnit = Literal["man", "lesion"]
_LABELS = {PATIENT_ID.name: PATIENT_ID.label, "reader": "Reader", "date": "MRI date", DATES[1].name: DATES[1].label}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?e\+\d+|\d{8,}0000", re.IGNORECASE)  # as a spreadsheet shortens a long number
_MOST_YEARS_APART = 10  # between one man's examinations; a third of strangers are further apart in age
_WITHOUT_IDENTIFIER = Answer("Do not use that column to tell the men", Setting("column", "", key=PATIENT_ID.name))
_MOST_EXAMINATIONS = 4  # of such a man; more are likelier to share a placeholder, such as "external"
_SELDOM = 0.1
_FEW_BARE_ROWS = 2  # without any identifier, so few are more likely men whose values are missing


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Each array has an entry for every row of the table."""

    source: Source  # with each value that was typed once in all the rows that it holds for
    identifiers: Mapping[str, str] = field(default_factory=dict)  # its columns, by what they identify
    is_named: Bools  # by an identifier of the man
    man: Ints
    examination: Ints
    biopsy: Ints  # the rows that share one; those of an examination
    reader: Ints  # -1 where none is named
    lesion: Ints  # a code of its number within the examination, or -1
    first_identical: Ints  # the first row of the examination that has the same cells
    identical_are_copies: bool | None = None  # or else lesions that are alike; None if nothing tells
    pirads: Floats
    lesion_size: Floats
    levels: Mapping[str, Level] = field(default_factory=dict)  # of each column; empty if every row is another man
    is_redcap: bool = False
    questions: tuple[InputError, ...] = ()

    @classmethod
    def of_separate_men(cls, source: Source) -> "Structure":
        """The structure in which each row is another man, whom nothing names."""
        rows = np.arange(len(source.table))
        none, unknown = np.full(len(rows), -1), np.full(len(rows), np.nan)
        return cls(
            source=source,
            is_named=none >= 0,
            man=rows,
            examination=rows,
            biopsy=rows,
            reader=none,
            lesion=none,
            first_identical=rows,
            pirads=unknown,
            lesion_size=unknown,
        )

    @property
    def has_further_rows(self) -> bool:
        """Whether some examination has several rows."""
        return bool(self.examination.max() + 1 < len(self.examination))

    @property
    def reading(self) -> Ints:
        """A number for the rows of one examination by one reader."""
        return numbered(self.examination, self.reader) if "reader" in self.identifiers else self.examination

    def with_readers_apart(self) -> "Structure":
        """The structure in which each reading counts as an examination of its own, and has that one's result."""
        return replace(self, examination=self.reading, biopsy=self.examination)

    def view_unit(self, unit: Unit) -> ViewUnit:
        """The view that a model of this unit takes. Without further rows there is only one.

        A model that states no unit takes rows as they stand, except in REDCap, where they are parts of a man.
        """
        return "man" if unit == "man" or not self.has_further_rows or (unit == "row" and self.is_redcap) else "lesion"

    def variable_reader(self, models: Sequence[Model] = (), *, for_study: bool = False) -> VariableReader:
        """A reader that refuses an examination's value where its rows contradict each other."""
        shared = [key for key, level in self.levels.items() if level != "lesion"] if self.has_further_rows else []
        must_agree = dict.fromkeys(shared, self.reading) if shared else {}
        one_each = first_of(self.examination)
        reader = VariableReader(self.source, models, for_study=for_study, must_agree=must_agree, one_each=one_each)
        for name, key in self.identifiers.items():
            is_known = self.is_named if name == PATIENT_ID.name else self.source.table.is_filled(key)
            reader.draft.match_groups(name, _LABELS[name], key, np.where(is_known, 0, -1))
        return reader


def structure_of(source: Source, options: TableOptions, *, for_study: bool = True) -> Structure:
    """Build a table's structure. Outside a study nobody is counted, so a pasted row raises no question.

    While it is in doubt which rows are one man's, it follows the first answers, so that a study's other questions are
    about men and not about rows.
    """
    structure = _built(source, options, for_study=for_study)
    settings = (question.answers[0].setting for question in structure.questions)
    if likely := {each.option: each.value for each in settings if each.option in ("matching_rows", "bare_rows")}:
        answered = _built(source, options.model_copy(update=likely), for_study=for_study)
        return replace(answered, questions=structure.questions)
    return structure


def _built(source: Source, options: TableOptions, *, for_study: bool) -> Structure:
    table, redcap = source.table, redcap_columns(source.table)
    named = {
        PATIENT_ID.name: patient_key(source) or (redcap.record if redcap else None),
        "reader": reader_key(source, options.reader),
        "date": date_key(source, options.date),
    }
    identifiers = {name: key for name, key in named.items() if key}
    stated = {table.key(header): level for header, level in options.level.items()}
    # In REDCap a field is blank in every other form's row, whatever a blank is said to mean.
    probe = VariableReader(source.with_blanks_unknown() if redcap else source)
    measured = {name: probe.recorded_if_clear(VARIABLES[name]) for name in MEASUREMENTS}
    pirads = probe.recorded_if_clear(PIRADS)
    matching = MatchingRows(source, measured, pirads)

    key = named[PATIENT_ID.name]
    naming = {
        each: identifier_codes(source, each)
        for each in {key, redcap.record if redcap else None, *hospital_numbers(source)}
        if each
    }
    links = [*source.links.values(), *naming.values()]
    is_named = np.any([np.zeros(len(table), bool), *(codes >= 0 for codes in links)], axis=0)
    is_identified = identified(source, key, naming[key]) if key else np.zeros(len(table), bool)
    # Two lesions never agree in every one of many features.
    are_copies = options.matching_rows == "copies" or (
        len(source.roles.features) >= FEW_FEATURES and not options.matching_rows
    )
    if options.matching_rows == "lesions":
        links.append(matching.lesions())
    elif options.matching_rows == "copies" or (are_copies and for_study and not is_identified.all()):
        links.append(matching.copies(np.arange(len(table))))
    man = linked(links, len(table))

    examination, is_loose, notes = _examinations(source, identifiers, redcap, man, measured, pirads)
    if not for_study and examination.max() + 1 < len(examination):
        examination = _with_variants_apart(examination, probe)
    is_bare = np.isnan(measured["age"]) & np.isnan(measured["psa"])
    is_loose |= _unnamed_lesions(source, is_named, measured, pirads)
    questions = []
    if key and man.max() + 1 < len(man):
        if rounded := _about_rounding(source, key, man, examination, measured["age"]):
            questions.append(rounded)
        elif strangers := _about_strangers(source, key, man, examination, measured["age"]):
            if for_study:
                questions.append(strangers)
            else:  # nobody is counted, so it is enough that no value passes from one to another
                man = examination
    if is_loose.any():
        if not options.bare_rows:
            questions.append(_about_bare_rows(source, is_loose))
        man, examination = _placed(man, examination, is_loose, is_named, as_above=options.bare_rows != "apart")
    if not (options.matching_rows or source.chosen.get(PATIENT_ID.name)):
        questions += matching.questions(man, is_identified, for_study=for_study)

    separate = replace(
        Structure.of_separate_men(source), identifiers=identifiers, is_named=is_named, questions=tuple(questions)
    )
    if man.max() + 1 == len(man):
        return separate
    if key := biopsy_date_key(source):
        separate = replace(separate, identifiers={**identifiers, DATES[1].name: key})

    levels, lesion_keys = find_levels(source, examination) | stated, source.roles.holding(Content.LESION)
    source = with_values_typed_once(source, levels, man, examination, is_bare, stated).with_notes(notes)
    are_numbered = bool(lesion_keys or redcap)  # so a row that repeats another, number and all, is a copy
    tells_lesions_apart = True if are_numbered or source.roles.features else None
    return replace(
        separate,
        source=source,
        man=man,
        examination=examination,
        biopsy=examination,
        reader=source.groups(identifiers["reader"])[0] if "reader" in identifiers else separate.reader,
        lesion=table.codes(lesion_keys[0]) if lesion_keys else separate.lesion,
        first_identical=_first_identical(matching, examination, despite_serials=are_copies or are_numbered),
        identical_are_copies=(are_copies or are_numbered) if options.matching_rows else tells_lesions_apart,
        pirads=pirads,
        lesion_size=probe.recorded_if_clear(VARIABLES["lesion_size"]),
        levels=levels,
        is_redcap=redcap is not None,
    )


def _first_identical(matching: MatchingRows, examination: Ints, *, despite_serials: bool) -> Ints:
    copy = matching.copies(np.flatnonzero(np.bincount(examination)[examination] > 1), despite_serials=despite_serials)
    rows = np.flatnonzero(copy >= 0)
    group, first = numbered(examination[rows], copy[rows]), np.arange(len(copy))
    first[rows] = rows[first_of(group)[group]]
    return first


def _examinations(
    source: Source,
    identifiers: Mapping[str, str],
    redcap: RedcapColumns | None,
    man: Ints,
    measured: Mapping[str, Floats],
    pirads: Floats,
) -> tuple[Ints, Bools, list[Note]]:
    """Each row's examination, the rows whose findings would fit several, and what was assumed of REDCap's events."""
    table, notes = source.table, list[Note]()
    if man.max() + 1 == len(man):
        return man, np.zeros(len(man), bool), notes
    has_psa, has_pirads = ~np.isnan(measured["psa"]), ~np.isnan(pirads)
    results = list(map(table.is_filled, source.roles.holding(Content.RESULT)))
    labels = [*source.roles.holding(Content.EXAMINATION), *([redcap.record] if redcap else [])]
    keys = [np.where(table.is_filled(key), table.codes(key), np.nan) for key in labels]
    if redcap:
        visit, events = visits(table, redcap, [has_psa, has_pirads, *results])
        keys.append(visit)
        notes += [
            Assumption(f"REDCap's events {listed(map(quoted, names))} complete each other, and are one examination.")
            for names in events
            if len(names) > 1
        ]
    dates = [dates_in(source, identifiers["date"])] if "date" in identifiers else []
    if (key := biopsy_date_key(source)) and key != identifiers.get("date"):
        dates.append(episodes(man, dates_in(source, key)))
    examination, fits_several = examinations(man, dates, [*keys, measured["age"], measured["psa"]])
    return examination, fits_several & np.any([has_pirads, *results], axis=0), notes


def _with_variants_apart(examination: Ints, probe: VariableReader) -> Ints:
    """Rows that share a PI-RADS and contradict each other are no lesions, but one man tried with other findings."""
    contradicts = np.zeros(examination.max() + 1, bool)
    for name, variable in VARIABLES.items():
        if name not in OF_ANY_LESION and not np.isnan(values := probe.recorded_if_clear(variable)).all():
            contradicts |= spread_of(examination, values) > 0
    are_variants = contradicts & ~(spread_of(examination, probe.recorded_if_clear(PIRADS)) > 0)
    return numbered(examination, np.where(are_variants[examination], np.arange(len(examination)), 0))


def _unnamed_lesions(source: Source, is_named: Bools, measured: Mapping[str, Floats], pirads: Floats) -> Bools:
    """Rows that describe a lesion, and say nothing of whose it is.

    In a table without identifiers, they must be more than the men who would lack both age and PSA by chance.
    """
    no_age, no_psa = np.isnan(measured["age"]), np.isnan(measured["psa"])
    is_bare, by_chance = no_age & no_psa, no_age.sum() * no_psa.mean()
    if is_named.any() and not is_named.all():  # the values may also be copied down, and only the identifier left out
        is_bare |= ~no_psa & (np.diff(row_hashes(measured.values(), len(pirads)), prepend=np.uint64(0)) == 0)
    if is_named.all() or (is_bare.all() and not is_named.any()):
        return np.zeros(len(is_named), bool)
    rows: Bools = ~is_named & is_bare & (~np.isnan(pirads) | bool(source.roles.features))
    return rows & bool(is_named.any() or is_bare.sum() > _FEW_BARE_ROWS + by_chance + 3 * np.sqrt(by_chance))


def _about_bare_rows(source: Source, rows: Bools) -> InputError:
    return InputError(
        f"Nothing says whose examination {counted(int(rows.sum()), 'row')} of findings belong to"
        f" ({source.table.rows_named(np.flatnonzero(rows))}): the identifier is blank, or else the date, age and PSA.",
        answers=[
            Answer("Take each for a further lesion of the row above it", Setting("bare_rows", "as_above")),
            Answer("Take each by itself", Setting("bare_rows", "apart")),
        ],
    )


def _placed(man: Ints, examination: Ints, is_loose: Bools, is_named: Bools, *, as_above: bool) -> tuple[Ints, Ints]:
    """The men and examinations, once each loose row has joined the row above it or stands alone."""
    rows = np.arange(len(man))
    above = np.maximum.accumulate(np.where(is_loose, 0, rows))
    continues = is_loose & (~is_named | (man == man[above])) & as_above
    alone = np.where(is_loose, -1 - rows, examination)
    return numbered(np.where(continues, man[above], man)), numbered(np.where(continues, alone[above], alone))


def _about_rounding(source: Source, key: str, man: Ints, examination: Ints, age: Floats) -> InputError | None:
    """Ask about identifiers that a spreadsheet has shortened, if different examinations share them."""
    parts = np.bincount(man) if np.isnan(age).all() else np.bincount(man[first_of(examination)])
    shared = source.table.columns[key][first_of(man)[parts > 1]]
    if not (rounded := sum(bool(_ROUNDED.fullmatch(as_text(cell).strip())) for cell in shared.tolist())):
        return None
    return InputError(
        f"a spreadsheet has rounded these numbers, so different men may share one ({rounded:,} of them recur)."
        " Export them again as text if you can.",
        place=source.place(key),
        answers=[_WITHOUT_IDENTIFIER],
    )


def _about_strangers(source: Source, key: str, man: Ints, examination: Ints, age: Floats) -> InputError | None:
    """Ask about identifiers whose examinations are too far apart in age to be one man's."""
    is_apart, counts = spread_of(man, age) > _MOST_YEARS_APART, np.bincount(man[first_of(examination)])
    apart, has_placeholder = int(is_apart.sum()), (counts[is_apart] > _MOST_EXAMINATIONS).any()
    if PATIENT_ID.name in source.chosen or not (has_placeholder or apart >= max(2, _SELDOM * (counts > 1).sum())):
        return None
    return InputError(
        f"the rows of {men(apart)} are over {_MOST_YEARS_APART} years apart in age, so different men may share an"
        " identifier, as when each centre numbers its own.",
        place=source.place(key),
        answers=[
            _WITHOUT_IDENTIFIER,
            Answer("Take each identifier for one man", Setting("column", key, key=PATIENT_ID.name)),
        ],
    )
