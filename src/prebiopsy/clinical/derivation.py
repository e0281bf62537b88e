"""Rules that derive one variable from others. They are data, so the calculator can apply the same ones."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from prebiopsy.arrays import Bools, Floats

ELLIPSOID = 0.52  # Wu et al. 2021, doi:10.1097/MD.0000000000028196
Length = TypeVar("Length", float, Floats)


def ellipsoid_volume_ml(width_cm: Length, length_cm: Length, height_cm: Length) -> Length:
    return ELLIPSOID * width_cm * length_cm * height_cm


@dataclass(frozen=True)
class Product:
    """target = constant × the product of `times` ÷ `over`."""

    target: str
    how: str
    times: tuple[str, ...]
    over: str | None = None
    constant: float = 1.0

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.times, self.over) if self.over else self.times

    def apply(self, values: Mapping[str, Floats]) -> Floats:
        product: Floats = self.constant * np.prod([values[name] for name in self.times], axis=0)
        return product / values[self.over] if self.over else product


@dataclass(frozen=True)
class Lookup:
    """target = outcomes[source]. The last outcome also covers higher values; None leaves it unknown."""

    target: str
    how: str
    source: str
    outcomes: tuple[float | None, ...]
    overrides: bool = False  # otherwise a rule only fills what is unknown

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def apply(self, values: Mapping[str, Floats]) -> Floats:
        table = np.array([*self.outcomes, None], dtype=float)
        index = np.minimum(np.ceil(values[self.source]), len(self.outcomes) - 1)
        return cast(Floats, table[np.nan_to_num(index, nan=-1).astype(int)])


Rule = Product | Lookup
_DIAMETERS = ("prostate_width", "prostate_length", "prostate_height")
_VOLUME = Product("prostate_volume", "width × length × height × 0.52", _DIAMETERS, constant=ELLIPSOID)

# Applied once, in this order. A rule sees what the rules above it have filled in.
RULES: tuple[Rule, ...] = (
    _VOLUME,
    Product("psa_density", "PSA ÷ prostate volume", ("psa",), over="prostate_volume"),
    Product("percent_free_psa", "free PSA ÷ PSA", ("free_psa",), over="psa", constant=100),
    Product("free_psa", "PSA × its free percentage", ("psa", "percent_free_psa"), constant=0.01),
    Lookup("active_surveillance", "the biopsy history", "biopsy_history", (0, 0, 1, None)),
    Lookup("active_surveillance", "having had no biopsy", "prior_biopsy_count", (0, None)),
    Lookup("prior_cancer", "active surveillance", "active_surveillance", (None, 1), overrides=True),
    Lookup("prior_cancer", "the biopsy history", "biopsy_history", (0, None, 1, 1)),
    Lookup("active_surveillance", "having no prior cancer", "prior_cancer", (0, None)),
    Lookup("prior_negative_biopsy", "the biopsy history", "biopsy_history", (0, 1, 0, 0)),
    Lookup("prior_negative_biopsy", "the number of prior biopsies", "prior_biopsy_count", (0, 1)),
    # The variable means that every earlier biopsy was negative.
    Lookup("prior_negative_biopsy", "a prior cancer", "prior_cancer", (None, 0), overrides=True),
    Lookup("race", "African ancestry", "african_ancestry", (None, 1)),
    Lookup("african_ancestry", "race", "race", (0, 1, 0, 0, 0)),
    Lookup("race", "Hispanic ethnicity", "hispanic", (None, 3)),
    Lookup("hispanic", "race", "race", (None, None, None, 1, None)),
)


@dataclass(frozen=True)
class Contradiction:
    """`target` cannot be recorded as `value` while `source` is recorded as one of `among`."""

    target: str
    value: float
    source: str
    among: tuple[float, ...]
    reason: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def found(self, own: Floats, values: Mapping[str, Floats]) -> Bools:
        return cast(Bools, (own == self.value) & np.isin(values[self.source], self.among))


@dataclass(frozen=True)
class Mismatch:
    """A recorded value cannot be more than `factor` times, or less than 1 / `factor` of, what a rule makes it."""

    rule: Product
    factor: float
    reason: str

    @property
    def target(self) -> str:
        return self.rule.target

    @property
    def sources(self) -> tuple[str, ...]:
        return self.rule.sources

    def found(self, own: Floats, values: Mapping[str, Floats]) -> Bools:
        implied = self.rule.apply(values)
        return (own > self.factor * implied) | (implied > self.factor * own)


_AGAINST_HISTORY = "contradicts the biopsy history; correct one of the two"
CONFLICTS: tuple[Contradiction | Mismatch, ...] = (
    # Two ways of measuring one gland can differ by a third.
    Mismatch(_VOLUME, 1.5, "contradicts the three diameters; correct it or them"),
    Contradiction("african_ancestry", 0, "race", (1,), "contradicts Black race; correct one of the two"),
    Contradiction("hispanic", 0, "race", (3,), "contradicts Hispanic race; correct one of the two"),
    Contradiction("prior_cancer", 0, "biopsy_history", (2, 3), _AGAINST_HISTORY),
    Contradiction("active_surveillance", 1, "biopsy_history", (0,), _AGAINST_HISTORY),
    Contradiction("prior_negative_biopsy", 1, "biopsy_history", (0,), _AGAINST_HISTORY),
    Contradiction("prior_negative_biopsy", 0, "biopsy_history", (1,), _AGAINST_HISTORY),
)


def with_sources(names: Collection[str], man: Mapping[str, float], given: Collection[str]) -> set[str]:
    """Add to these variables those from which this man's values of them were derived."""
    found = set(names)
    for rule in reversed(RULES):
        is_open = rule.target not in given or (isinstance(rule, Lookup) and rule.overrides)
        if rule.target in found and is_open:
            implied = rule.apply({name: np.array([man[name]]) for name in rule.sources})[0]
            if np.isclose(implied, man[rule.target]):
                found.update(rule.sources)
    return found


def contradictory_free_psa(psa: Floats, free_psa: Floats, percent_free_psa: Floats) -> Floats:
    """By how many percentage points the three differ beyond what rounding explains; above 0 is a conflict."""
    rounding = 1 + 100 * 0.05 / psa + 0.05 * percent_free_psa
    return cast(Floats, np.abs(100 * free_psa / psa - percent_free_psa) - rounding)
