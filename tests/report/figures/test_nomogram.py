"""Reading the drawn nomogram, as a user with a ruler would, gives the model's risk."""

import math

import numpy as np
import pytest

import prebiopsy
from prebiopsy.cohort.simulated import simulated_cohort
from prebiopsy.model.axis_values import NotDrawable
from prebiopsy.model.loading import parse_model
from prebiopsy.model.nomogram import nomogram
from prebiopsy.report.figures.nomogram import nomogram_figure, rulers

MAN = {
    "age": 66,
    "psa": 7.2,
    "free_psa": 1.1,
    "volume": 48,
    "pirads": 4,
    "pz": "yes",
    "five_ari": "no",
    "dre": "normal",
    "pnb": "no",
    "active_surveillance": "no",
}


def reading(ruler, x, transform=float):
    """The value at a position, from the two outer labels of a linear scale."""
    (left, _, low), *_, (right, _, high) = sorted(ruler.labels)
    return transform(low) + (x - left) / (right - left) * (transform(high) - transform(low))


def logit_of_percent(text):
    return math.log(float(text) / (100 - float(text)))


def risk_read_off(layout, positions):
    total = sum(reading(layout[0], x) for x in positions)
    totals = next(ruler for ruler in layout if ruler.title == "Total points")
    x = np.interp(total, [reading(totals, end) for end in totals.ends], totals.ends)
    return 1 / (1 + math.exp(-reading(next(ruler for ruler in layout if ruler.title == "Risk"), x, logit_of_percent)))


def test_printed_ticks_add_up_to_the_predicted_risk(simulated):
    model = prebiopsy.develop(
        simulated, outcome="cspca", predictors="rcs(age,5),log2(psa),volume,pirads>3,site", repeats=0, bootstrap=0
    ).model
    scales, random = nomogram(model), np.random.default_rng(0)
    layout = rulers(scales, "Risk", None)
    by_name = {}
    for ruler in layout[1:-2]:
        by_name.setdefault(ruler.title.split(", from")[0], []).extend(ruler.labels)
    axes = list(by_name.values())
    assert len(layout) - 3 > len(axes) == 5  # the spline turns, so it takes several lines
    for _ in range(50):
        picks = [labels[random.integers(len(labels))] for labels in axes]
        man = {axis.inputs[0]: text.split(",")[0] for axis, (_, _, text) in zip(scales.axes, picks, strict=True)}
        expected = prebiopsy.predict(model, man)[model.id].risk
        assert risk_read_off(layout, [x for x, _, _ in picks]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["warsaw_2025", "wu_2021", "pbcg_extended_2022", "ucla_pcrc_mri", "stanford_spcc"])
@pytest.mark.parametrize("updated", [False, True])
def test_a_marked_man_adds_up_and_no_labels_collide(name, updated):
    model = prebiopsy.models(name)
    if updated:
        model = prebiopsy.update(
            simulated_cohort(), name, outcome="ISUP grade group", method="slope", repeats=0, bootstrap=0
        ).model
    risk = prebiopsy.predict(model, MAN | ({"age": 97} if name == "wu_2021" else {}))[model.id]
    scales = nomogram(model, risk.values)
    marks = [ruler.marked for ruler in rulers(scales, "Risk", None)[:-2] if ruler.marked is not None]
    assert risk_read_off(rulers(scales, "Risk", None), marks) == pytest.approx(risk.risk, abs=1e-9)
    assert max(tick.points for axis in scales.axes for run in axis.runs for tick in run) == pytest.approx(100)

    drawing = nomogram_figure(scales, "significant cancer", model.threshold)
    drawing.set_dpi(200)
    drawing.draw_without_rendering()
    boxes = [(text.get_text(), text.get_window_extent()) for text in drawing.axes[0].texts if text.get_text()]
    assert not [
        (a, b)
        for i, (a, box) in enumerate(boxes)
        for b, other in boxes[:i]
        if box.padded(-3).overlaps(other.padded(-3))
    ]


@pytest.mark.parametrize("name", ["pbcg_2018", "pcptrc_2_free_psa"])
def test_a_multinomial_model_is_refused(name):
    with pytest.raises(NotDrawable, match="one sum of points"):
        nomogram(prebiopsy.models(name))


def test_points_equal_rms_over_the_same_ranges(shared):
    import json

    expected = json.loads((shared / "reference/expected/picai-mild-psa-model.json").read_text())["nomogram"]
    model = prebiopsy.develop(
        shared / "data/cohorts/picai/mild-psa.csv", outcome="cspca", predictors=list(expected), repeats=0, bootstrap=0
    ).model
    pairs = zip(model.inputs, expected.values(), strict=True)
    inputs = tuple(entry.model_copy(update={"range": (axis["value"][0], axis["value"][-1])}) for entry, axis in pairs)
    scales = nomogram(type(model).model_validate(model.to_dict() | {"inputs": inputs}))
    for axis, theirs in zip(scales.axes, expected.values(), strict=True):
        points = {tick.value: tick.points for tick in axis.runs[0]}
        assert [points[value] for value in theirs["value"]] == pytest.approx(theirs["points"], abs=1e-6)


@pytest.mark.parametrize(
    ("comparisons", "points"),
    [
        ([("=", 1), (">=", 2)], {"< 1, > 1 to 2": 0, "1": 50, "≥ 2": 100}),
        ([(">=", 1), (">", 1)], {"< 1": 0, "1": 100 / 3, "> 1": 100}),
        ([(">", 1), (">=", 3)], {"≤ 1": 0, "> 1 to 3": 100 / 3, "≥ 3": 100}),
    ],
)
def test_every_step_of_a_number_has_its_tick(comparisons, points):
    terms = [
        {"kind": "comparison", "input": "lesion_count", "op": op, "value": limit, "coefficient": coefficient}
        for coefficient, (op, limit) in enumerate(comparisons, start=1)
    ]
    content = {"format_version": 2, "id": "steps", "title": "Steps", "outcome": "gg2_plus", "unit": "man"}
    model = parse_model(content | {"inputs": ["lesion_count"], "equation": {"intercept": 0, "terms": terms}}, where="")
    (axis,) = nomogram(model).axes
    assert {tick.label: tick.points for tick in axis.runs[0]} == pytest.approx(points)
