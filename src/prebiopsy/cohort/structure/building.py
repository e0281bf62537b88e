"""Building a table's structure from identifiers, dates, REDCap's events and readers.

It depends neither on the order of the rows nor on which columns a study reads.
"""

from collections.abc import Mapping
from dataclasses import replace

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
from prebiopsy.cohort.structure.structure import Structure
from prebiopsy.cohort.structure.unclear_rows import about_bare_rows, about_rounding, about_strangers, unnamed_lesions
from prebiopsy.errors import InputError
from prebiopsy.tables.formats.redcap import RedcapColumns, redcap_columns, visits
from prebiopsy.tables.numbering import first_of, linked, numbered, spread_of
from prebiopsy.wording import listed, quoted


def structure_of(source: Source, options: TableOptions, *, for_study: bool = True) -> Structure:
    """Build a table's structure. Outside a study nobody is counted, so a pasted row raises no question.

    While it is in doubt which rows are one man's, it follows the first answers, so that a study's other questions are
    about men and not about rows.
    """
    structure = _Builder(source, options, for_study=for_study).structure()
    settings = (question.answers[0].setting for question in structure.questions)
    if likely := {each.option: each.value for each in settings if each.option in ("matching_rows", "bare_rows")}:
        answered = _Builder(source, options.model_copy(update=likely), for_study=for_study).structure()
        return replace(answered, questions=structure.questions)
    return structure


class _Builder:
    """Finds the men, then their examinations, and then what differs within those."""

    def __init__(self, source: Source, options: TableOptions, *, for_study: bool) -> None:
        self.source, self.options, self.for_study = source, options, for_study
        self.redcap = redcap_columns(source.table)
        self.patient = patient_key(source) or (self.redcap.record if self.redcap else None)
        named = {
            PATIENT_ID.name: self.patient,
            "reader": reader_key(source, options.reader),
            "date": date_key(source, options.date),
        }
        self.identifiers = {name: key for name, key in named.items() if key}
        # In REDCap a field is blank in every other form's row, whatever a blank is said to mean.
        self.probe = VariableReader(source.with_blanks_unknown() if self.redcap else source)
        self.measured = {name: self.probe.recorded_if_clear(VARIABLES[name]) for name in MEASUREMENTS}
        self.pirads = self.probe.recorded_if_clear(PIRADS)
        self.matching = MatchingRows(source, self.measured, self.pirads)
        # Two lesions never agree in every one of many features.
        is_wide = len(source.roles.features) >= FEW_FEATURES
        self.are_copies = options.matching_rows == "copies" if options.matching_rows else is_wide
        self.questions: list[InputError] = []

    def structure(self) -> Structure:
        source, options = self.source, self.options
        stated = {source.table.key(header): level for header, level in options.level.items()}
        man, is_named, is_identified = self._men()
        examination, is_loose, notes = _examinations(
            source, self.identifiers, self.redcap, man, self.measured, self.pirads
        )
        if not self.for_study and examination.max() + 1 < len(examination):
            examination = _with_variants_apart(examination, self.probe)
        man = self._without_strangers(man, examination)
        if (is_loose := is_loose | unnamed_lesions(source, is_named, self.measured, self.pirads)).any():
            if not options.bare_rows:
                self.questions.append(about_bare_rows(source, is_loose))
            man, examination = _placed(man, examination, is_loose, is_named, as_above=options.bare_rows != "apart")
        if not (options.matching_rows or source.chosen.get(PATIENT_ID.name)):
            self.questions += self.matching.questions(man, is_identified, for_study=self.for_study)

        separate = Structure.of_separate_men(source.with_notes(notes))
        separate = replace(separate, identifiers=self.identifiers, is_named=is_named, questions=tuple(self.questions))
        if man.max() + 1 == len(man):
            return separate
        return self._with_lesions(replace(separate, man=man, examination=examination, biopsy=examination), stated)

    def _men(self) -> tuple[Ints, Bools, Bools]:
        """Number each row's man. Also give the rows that name him, and those in which that is proof."""
        source, nobody = self.source, np.zeros(len(self.source.table), bool)
        keys = {self.patient, self.redcap.record if self.redcap else None, *hospital_numbers(source)}
        codes = {key: identifier_codes(source, key) for key in keys if key}
        links = [*source.links.values(), *codes.values()]
        is_named = np.any([nobody, *(link >= 0 for link in links)], axis=0)
        is_identified = identified(source, self.patient, codes[self.patient]) if self.patient else nobody
        if self.options.matching_rows == "lesions":
            links.append(self.matching.lesions())
        elif self.are_copies and (self.options.matching_rows or (self.for_study and not is_identified.all())):
            links.append(self.matching.copies(np.arange(len(nobody))))
        return linked(links, len(nobody)), is_named, is_identified

    def _without_strangers(self, man: Ints, examination: Ints) -> Ints:
        """Ask if different men seem to share an identifier.

        Outside a study they are simply parted, so that no value passes from one to another.
        """
        if not self.patient or man.max() + 1 == len(man):
            return man
        evidence = (self.source, self.patient, man, examination, self.measured["age"])
        if rounded := about_rounding(*evidence):
            self.questions.append(rounded)
        elif strangers := about_strangers(*evidence):
            if not self.for_study:
                return examination
            self.questions.append(strangers)
        return man

    def _with_lesions(self, structure: Structure, stated: Mapping[str, Level]) -> Structure:
        """Add the levels, readers and lesions of a table in which some man has several rows."""
        examination, identifiers = structure.examination, dict(self.identifiers)
        if key := biopsy_date_key(self.source):
            identifiers[DATES[1].name] = key
        levels = find_levels(self.source, examination) | dict(stated)
        is_bare = np.isnan(self.measured["age"]) & np.isnan(self.measured["psa"])
        source = with_values_typed_once(structure.source, levels, structure.man, examination, is_bare, stated)
        lesion_keys = source.roles.holding(Content.LESION)
        # A row that repeats another, number and all, is a copy.
        are_copies = self.are_copies or bool(lesion_keys or self.redcap)
        is_open = not (self.options.matching_rows or are_copies or source.roles.features)
        return replace(
            structure,
            source=source,
            identifiers=identifiers,
            reader=source.groups(identifiers["reader"])[0] if "reader" in identifiers else structure.reader,
            lesion=self.source.table.codes(lesion_keys[0]) if lesion_keys else structure.lesion,
            first_identical=_first_identical(self.matching, examination, despite_serials=are_copies),
            identical_are_copies=None if is_open else are_copies or not self.options.matching_rows,
            pirads=self.pirads,
            lesion_size=self.probe.recorded_if_clear(VARIABLES["lesion_size"]),
            levels=levels,
            is_redcap=self.redcap is not None,
        )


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


def _placed(man: Ints, examination: Ints, is_loose: Bools, is_named: Bools, *, as_above: bool) -> tuple[Ints, Ints]:
    """The men and examinations, once each loose row has joined the row above it or stands alone."""
    rows = np.arange(len(man))
    above = np.maximum.accumulate(np.where(is_loose, 0, rows))
    continues = is_loose & (~is_named | (man == man[above])) & as_above
    alone = np.where(is_loose, -1 - rows, examination)
    return numbered(np.where(continues, man[above], man)), numbered(np.where(continues, alone[above], alone))


def _first_identical(matching: MatchingRows, examination: Ints, *, despite_serials: bool) -> Ints:
    copy = matching.copies(np.flatnonzero(np.bincount(examination)[examination] > 1), despite_serials=despite_serials)
    rows = np.flatnonzero(copy >= 0)
    group, first = numbered(examination[rows], copy[rows]), np.arange(len(copy))
    first[rows] = rows[first_of(group)[group]]
    return first
