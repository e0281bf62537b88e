"""The robustness of candidate features: their ICCs under redrawn outlines, and filtering by them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.headers import squashed
from prebiopsy.cohort.cohort import Cohort
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.design.proposal import Proposal
from prebiopsy.fitting.options import RobustnessOptions
from prebiopsy.radiomics.batch.agreement import FEWEST_LESIONS, Agreement
from prebiopsy.radiomics.batch.readings import FILE_ENDING, REDRAWN, Readings, Redrawing, read_readings
from prebiopsy.tables.table import Table
from prebiopsy.wording import counted, quoted

_ROUNDING = 0.006  # a spreadsheet may save a small number with three digits
_EXTRACT_AGAIN = Advice("Extract the features with ", Setting("perturb", 20), " or a second reader's outlines.")


@dataclass(frozen=True)
class Robustness:
    """The candidate features' agreement, in the training lesions that were outlined more than once."""

    readings: Readings
    rows: Ints  # each lesion's position among the training rows
    agreements: Mapping[Redrawing, Agreement]
    min_icc: float | None
    path: Path | None

    @property
    def lowest_icc(self) -> dict[str, float]:
        """Each feature's lowest ICC among the kinds of redrawing, since it has to survive them all."""
        lowest = np.min([found.icc for found in self.agreements.values()], axis=0)
        return dict(zip(self.readings.features, lowest.tolist(), strict=True))

    @property
    def robust(self) -> list[str]:
        return [name for name, icc in self.lowest_icc.items() if self.min_icc is None or icc >= self.min_icc]


def measure_robustness(
    proposal: Proposal, cohort: Cohort, rows: Bools, options: RobustnessOptions
) -> tuple[Robustness | None, list[Note]]:
    """Measure the candidates' ICCs, if the table has redrawn outlines.

    Readings that cannot be used stop a study that asked for them. Any other study notes that, and goes on.
    """
    asked = options.min_icc is not None or options.redrawn is not None
    has_features = any(entry.is_image_feature for entry in proposal.inputs.values())
    if not asked and not (has_features and cohort.table.find(REDRAWN)):
        return None, []
    try:
        found = _match_readings(proposal, cohort, rows, options)
    except InputError as error:
        if asked:
            raise
        return None, [Assumption(f"Redrawn outlines were not used. {error.without_options()}")]
    source = f", in {found.path.name}," if found.path else ""
    text = f"Redrawn outlines{source} were matched to {len(found.rows):,} of the {rows.sum():,} rows analysed."
    return found, [Note(text)]


def filter_by_icc(proposal: Proposal, robustness: Robustness | None) -> Proposal:
    """Leave out the features below the floor, and those that cannot be tested against it."""
    if not robustness or robustness.min_icc is None:
        return proposal
    icc, robust = robustness.lowest_icc, set(robustness.robust)
    if not robust:
        highest = max((value for value in icc.values() if not np.isnan(value)), default=0)
        raise InputError(
            f"No feature has an ICC of {robustness.min_icc:g}. The highest is {highest:.3f}.",
            remedy=Advice("Lower ", Setting("min_icc"), "."),
        )
    reasons = {}
    for candidate in proposal.candidates:
        for name in (entry.name for entry in candidate.inputs if entry.is_image_feature):
            if name not in icc:
                reasons[candidate.name] = "not measured under redrawn outlines"
            elif name not in robust:
                reasons[candidate.name] = f"not reaching an ICC of {robustness.min_icc:g}"
    if tested := [name for name in (*proposal.added, *chain(*proposal.rivals)) if name in reasons]:
        raise InputError(
            f"{quoted(tested[0])} would be left out as {reasons[tested[0]]}, so its value could not be tested.",
            remedy=Advice("Leave it out, or else ", Setting("min_icc"), "."),
        )
    return proposal.without(reasons)


def _match_readings(proposal: Proposal, cohort: Cohort, rows: Bools, options: RobustnessOptions) -> Robustness:
    """Match the stored readings to the training rows and the candidate features."""
    table, in_table = cohort.table, np.flatnonzero(rows)
    keys = np.array(table.texts(column))[rows].tolist() if (column := table.find(REDRAWN)) else []
    if not any(keys):
        raise InputError(f"{table.name} records no redrawn outline of the lesions analysed.", remedy=_EXTRACT_AGAIN)
    stored, path = _find_readings(table, set(keys), options.redrawn)
    lesion_of = {key: lesion for lesion, key in enumerate(stored.keys)}
    if strangers := [row for row, key in enumerate(keys) if key and key not in lesion_of]:
        raise InputError(
            f"{path.name if path else 'What was given as redrawn'} is of another extraction than"
            f" {table.rows_named(in_table[strangers])} of {table.name}.",
            remedy="Extract all the lesions in one run, and use the table and the file that it writes.",
        )
    # A table that passed through R has full stops for hyphens.
    column_of = {squashed(name): column for column, name in enumerate(stored.features)}
    features = {name: column_of[squashed(name)] for name in proposal.inputs if squashed(name) in column_of}
    if not features:
        raise InputError("No predictor is a feature that was measured under redrawn outlines.")
    positions = np.array(sorted((row for row, key in enumerate(keys) if key), key=keys.__getitem__))
    readings = stored.of(np.array([lesion_of[keys[row]] for row in positions]), features)
    inputs, lesions = proposal.inputs, in_table[positions]
    for name, first in zip(readings.features, readings.first.T, strict=True):
        _refuse_changed(name, cohort.columns[inputs[name].variable].values[lesions], first, table, lesions)
    if not (agreements := readings.agreements()):
        raise InputError(
            f"An ICC needs redrawn outlines of {counted(FEWEST_LESIONS, 'lesion')} or more.", remedy=_EXTRACT_AGAIN
        )
    return Robustness(readings=readings, rows=positions, agreements=agreements, min_icc=options.min_icc, path=path)


def _find_readings(table: Table, keys: set[str], given: object) -> tuple[Readings, Path | None]:
    """Read the given readings, or else find the file that holds the table's lesions.

    Every such file beside the table is tried, as the table may have been renamed.
    """
    if isinstance(given, Readings):
        return given, None
    if given is not None:
        return read_readings(Path(str(given))), Path(str(given))
    faults = []
    for beside in filter(None, table.paths):
        own = beside.stem + FILE_ENDING
        for path in sorted(beside.parent.glob(f"*{FILE_ENDING}"), key=lambda path: (path.name != own, path.name)):
            try:
                readings = read_readings(path)
            except InputError as error:
                faults.append(error.at(path.name))
                continue
            if not keys.isdisjoint(readings.keys):
                return readings, path
    raise next(iter(faults), None) or InputError(
        f"No file ending in {FILE_ENDING} beside {table.name} is of the extraction that made it.",
        remedy=Advice("Give the one that extract wrote with ", Setting("redrawn"), "."),
    )


def _refuse_changed(name: str, values: Floats, first: Floats, table: Table, rows: Ints) -> None:
    """Refuse a feature that was rescaled or harmonised after extraction, as its stored readings were not."""
    if (changed := np.abs(values - first) > _ROUNDING * np.abs(first) + 1e-9).any():
        raise InputError(
            f"{quoted(name)} was changed after extraction, in {table.rows_named(np.sort(rows[changed]))}, so the"
            " values under redrawn outlines no longer go with it.",
            remedy="Use the features as extract wrote them.",
        )
