"""The ways in which people type a cohort into a table. A seed chooses one, and writes the latent cohort in it."""

from dataclasses import dataclass

import pandas as pd
from cohort.latent import MRI_NEGATIVE

# Each field's header in a spreadsheet or in REDCap's export of labels. The raw export has the field's own name.
HEADERS = {
    "record_id": "Record ID",
    "redcap_event_name": "Event Name",
    "redcap_repeat_instrument": "Repeat Instrument",
    "redcap_repeat_instance": "Repeat Instance",
    "patient": "Patient",
    "id": "ID",
    "centre": "Centre",
    "family_history": "Family history",
    "excluded": "Excluded",
    "visit": "Visit",
    "mri_date": "MRI date",
    "age": "Age",
    "psa": "PSA (ng/mL)",
    "dre": "DRE",
    "prior_negative_biopsy": "Prior negative biopsy",
    "marker": "Marker",
    "bmi": "BMI",
    "volume": "Prostate volume (mL)",
    "lesions": "Number of lesions",
    "reader": "Radiologist",
    "lesion": "Lesion",
    "pirads": "PI-RADS",
    **{f"lesion_{number}_pirads": f"Lesion {number} PI-RADS" for number in (1, 2, 3)},
    "lesion_size": "Lesion size (mm)",
    "peripheral_zone": "Peripheral zone",
    "zone___pz": "Zone (choice=PZ)",
    "zone___tz": "Zone (choice=TZ)",
    "biopsy_route": "Biopsy route",
    "biopsy_done": "Biopsy done",
    "cores": "Cores taken",
    "isup": "ISUP",
    **{f"lesion_{number}_isup": f"Lesion {number} ISUP" for number in (1, 2, 3)},
    "isup_targeted": "ISUP targeted",
    "isup_systematic": "ISUP systematic",
    "remark": "Remark",
    "no": "No.",
}
VISITS = ("baseline", "year_2", "year_4")


@dataclass(frozen=True)
class Layout:
    lesions: str  # "highest", "list" or "columns" in one row; or a row each, "full" or "bare" of the man's values
    lesion_numbers: bool
    readers: bool
    repeats: str | None  # "dated", "numbered" or "undated"
    identifier: str | None  # in "every row" or only the "first row" of an examination, or a "running number" of rows
    redcap: str | None  # "classic", "events", "completing events" or "repeating event"
    checkboxes: bool
    raw_headers: bool
    pasted: float  # the share of examinations that are there twice
    excluded: str | None  # marked in "every row" or only the "first row"
    unbiopsied: str | None  # the field that shows it
    blank_pirads: str | None  # "alone", or "counted" beside a number of lesions
    yes_or_blank: bool
    two_results: bool
    extra_column: str | None
    shuffled: bool
    file: str | None

    @property
    def has_lesion_rows(self):
        return self.lesions in ("full", "bare")

    @property
    def has_further_rows(self):
        return self.has_lesion_rows or self.readers

    @property
    def order_matters(self):
        """Whether only the row above says whose a bare row is."""
        is_unclear = self.identifier != "every row" or self.repeats == "undated"
        return self.lesions == "bare" and not self.redcap and is_unclear

    @property
    def is_decidable(self):
        """Whether the table still holds the cohort, so that a careful person could recover it."""
        if self.repeats and self.identifier in (None, "running number"):
            return False  # nothing links a man's visits
        # Bare rows with numbers of their own look just like men whose values are missing.
        return not (self.lesions == "bare" and self.identifier == "running number")

    @property
    def holds_lesions(self):
        """Whether each lesion can be recovered too."""
        if not self.has_lesion_rows or self.redcap == "completing events":  # the biopsy's event has only his result
            return False
        if self.excluded == "first row" and self.lesions == "full" and not self.redcap:
            return False  # the mark may be that lesion's alone
        # Without numbers, readers' lesions cannot be paired, and a pasted row may be a lesion that is just alike.
        return self.lesion_numbers or bool(self.redcap) or not (self.readers or self.pasted)

    def header(self, field):
        return field if self.raw_headers else HEADERS[field]

    @property
    def outcome(self):
        """The column that a user would name first."""
        if self.two_results:
            return self.header("isup_targeted")
        return self.header("lesion_1_isup" if self.lesions == "columns" else "isup")


def random_layout(random):
    def one_of(*choices):
        return choices[random.integers(len(choices))]

    def seldom(*choices):
        return one_of(*choices) if random.random() < 0.25 else None

    redcap = seldom("classic", "events", "completing events", "repeating event")
    lesions = one_of("highest", "list", "columns", "full", "full", "bare", "bare")
    readers = not redcap and bool(seldom(True))
    layout = Layout(
        lesions=lesions,
        lesion_numbers=not redcap and one_of(True, False),
        readers=readers,
        repeats=None if redcap == "classic" else one_of(None, None, None, "dated", "numbered", "undated"),
        identifier="every row" if redcap else one_of("every row", "every row", "first row", "running number", None),
        redcap=redcap,
        checkboxes=bool(redcap) and one_of(True, False),
        raw_headers=one_of(True, False),
        pasted=seldom(0.06, 0.3, 1.0) or 0.0,
        excluded=seldom("every row", "first row"),
        unbiopsied=seldom("biopsy_route", "biopsy_done", "cores"),
        blank_pirads=seldom("alone", "alone" if readers else "counted"),
        yes_or_blank=bool(seldom(True)),
        two_results=bool(seldom(True)),
        extra_column=one_of(None, None, "bmi", "remark", "no"),
        shuffled=one_of(True, True, False),
        file=one_of(None, None, None, "csv", "csv", "xlsx"),
    )
    return layout if layout.is_decidable else random_layout(random)


def examinations_in(layout, cohort):
    """Those of the latent cohort that the table lists."""
    statuses = {"analysed", layout.excluded and "excluded", layout.unbiopsied and "unbiopsied"}
    return [each for each in cohort if each.status in statuses and (layout.repeats or each.visit == 0)]


def written(layout, cohort, random, folder):
    """The table or its file, and the examination that each row is of."""
    rows_of = _redcap_rows if layout.redcap else _spreadsheet_rows
    blocks = [[(each, row) for row in rows_of(layout, each, random)] for each in examinations_in(layout, cohort)]
    blocks += blocks[: round(layout.pasted * len(blocks))]
    if not layout.order_matters:
        blocks = [[pair] for block in blocks for pair in block]
    order = random.permutation(len(blocks)) if layout.shuffled else range(len(blocks))
    owners, rows = zip(*(pair for place in order for pair in blocks[place]), strict=True)

    table = pd.DataFrame(rows)
    if layout.identifier == "running number":
        table["id"] = table.index + 1
    if layout.extra_column == "no":
        table["no"] = table.index + 1
    table = table[[field for field in HEADERS if field in table]].rename(columns=layout.header)
    if not layout.file:
        return table, owners
    path = folder / f"simulated.{layout.file}"
    if layout.file == "csv":
        table.to_csv(path, index=False, float_format="%g")
    else:
        table.to_excel(path, index=False)
    return path, owners


def _spreadsheet_rows(layout, each, random):
    shared = _clinic(layout, each, random) | _gland(layout, each) | _biopsy(layout, each)
    parts = [
        findings | results | ({"reader": reader} if reader else {})
        for reader in (sorted(each.lesions[0].readings) if layout.readers else [None])
        for findings, results in zip(_findings(layout, each, reader), _results(layout, each), strict=True)
    ]
    for place, part in enumerate(parts):
        row = part | _visit(layout, each) | (shared if place == 0 or layout.lesions != "bare" else {})
        if layout.identifier == "every row" or (layout.identifier == "first row" and place == 0):
            row["patient"] = each.man
        if layout.excluded == "every row" or (layout.excluded and place == 0):
            row |= _mark(each)
        yield row


def _redcap_rows(layout, each, random):
    """Lesion rows are instances of a repeating form. A man who is MRI-negative may have none."""
    clinic = _clinic(layout, each, random) | (_mark(each) if layout.excluded else {})
    mri = _gland(layout, each) | ({"mri_date": each.date.isoformat()} if layout.repeats == "dated" else {})
    biopsy, findings, results = _biopsy(layout, each), _findings(layout, each), _results(layout, each)
    forms = []
    if not layout.has_lesion_rows:
        mri, biopsy = mri | findings[0], biopsy | results[0]
    elif layout.redcap == "completing events":
        biopsy |= {field: _highest(result[field] for result in results) for field in results[0]}
        forms = [] if layout.blank_pirads and each.pirads == MRI_NEGATIVE else findings
    else:
        forms = [found | result for found, result in zip(findings, results, strict=True)]

    def row(event, fields, instrument=None, instance=None):
        own = {"record_id": each.man}
        if layout.redcap != "classic":
            own["redcap_event_name"] = f"{event}_arm_1" if layout.raw_headers else event.replace("_", " ").title()
        if layout.has_lesion_rows or layout.redcap in ("classic", "repeating event"):
            own |= {"redcap_repeat_instrument": instrument, "redcap_repeat_instance": instance}
        return own | fields

    event = VISITS[each.visit]
    if layout.redcap == "completing events":
        rows = [row(f"{event}_clinic", clinic), row(f"{event}_mri", mri), row(f"{event}_biopsy", biopsy)]
        event += "_mri"
    elif layout.redcap == "repeating event" and not forms:  # REDCap cannot repeat a form within a repeating event
        rows = [row("visit", clinic | mri | biopsy, instance=each.visit + 1)]
    else:
        rows = [row(event, clinic | mri | biopsy)]
    return rows + [row(event, form, "lesion", number) for number, form in enumerate(forms, 1)]


def _highest(values):
    return max((value for value in values if value is not None), default=None)


def _yes_or_no(layout, value):
    if value is None:
        return None
    return int(value) if layout.raw_headers else "Yes" if value else "No"


def _visit(layout, each):
    return {"dated": {"mri_date": each.date.isoformat()}, "numbered": {"visit": each.visit + 1}}.get(layout.repeats, {})


def _mark(each):
    return {"excluded": ("yes", "x", "withdrew consent")[each.age % 3] if each.status == "excluded" else None}


def _clinic(layout, each, random):
    fields = {
        "centre": each.centre,
        "family_history": _yes_or_no(layout, each.family_history),
        "age": each.age,
        "psa": each.psa,
        "dre": {True: "abnormal", False: "normal", None: None}[each.dre_abnormal],
        "prior_negative_biopsy": _yes_or_no(layout, each.prior_biopsy or (None if layout.yes_or_blank else False)),
        "marker": each.marker,
    }
    extra = {"bmi": round(random.normal(27, 3), 1), "remark": random.choice(["", "", "", "anxious", "on aspirin"])}
    return fields | {field: value for field, value in extra.items() if field == layout.extra_column}


def _gland(layout, each):
    count = 0 if each.pirads == MRI_NEGATIVE else len(each.lesions)
    return {"volume": each.volume} | ({"lesions": count} if layout.blank_pirads == "counted" else {})


def _biopsy(layout, each):
    """All but the lesions' results."""
    is_done = each.status != "unbiopsied"
    signs = {
        "biopsy_route": ("transrectal", "transperineal")[each.age % 2] if is_done else None,
        "biopsy_done": _yes_or_no(layout, is_done),
        "cores": 12 + each.age % 7 if is_done else 0,
    }
    fields = {field: value for field, value in signs.items() if field == layout.unbiopsied}
    return fields | ({"isup_systematic": each.systematic} if layout.two_results else {})


def _findings(layout, each, reader=None):
    """What the MRI showed, for each row that it takes."""

    def score(pirads):
        return None if layout.blank_pirads and pirads == MRI_NEGATIVE else pirads

    def described(lesions):
        zones = {lesion.peripheral for lesion in lesions}
        fields = {"lesion_size": _highest(lesion.size for lesion in lesions)}
        if not layout.checkboxes:
            return fields | {"peripheral_zone": _yes_or_no(layout, _highest(zones))}
        unticked, ticked = (0, 1) if layout.raw_headers else ("Unchecked", "Checked")
        boxes = {"zone___pz": True in zones, "zone___tz": False in zones}
        return fields | {field: ticked if is_ticked else unticked for field, is_ticked in boxes.items()}

    scores = [score(lesion.readings[reader] if reader else lesion.pirads) for lesion in each.lesions]
    if layout.has_lesion_rows:
        return [
            described([lesion]) | {"pirads": pirads} | ({"lesion": number} if layout.lesion_numbers else {})
            for number, (lesion, pirads) in enumerate(zip(each.lesions, scores, strict=True), 1)
        ]
    in_one_row = {
        "highest": {"pirads": _highest(scores)},
        "list": {"pirads": ", ".join(str(pirads) for pirads in scores if pirads)},
        "columns": {f"lesion_{number}_pirads": pirads for number, pirads in enumerate(scores, 1)},
    }
    return [described(each.lesions) | in_one_row[layout.lesions]]


def _results(layout, each):
    """The lesions' results, for each row that `_findings` gives."""
    field = "isup_targeted" if layout.two_results else "isup"
    grades = [lesion.targeted if layout.two_results else lesion.grade for lesion in each.lesions]
    if layout.has_lesion_rows:
        return [{field: grade} for grade in grades]
    if layout.lesions == "columns" and not layout.two_results:
        return [{f"lesion_{number}_isup": grade for number, grade in enumerate(grades, 1)}]
    return [{field: _highest(grades)}]
