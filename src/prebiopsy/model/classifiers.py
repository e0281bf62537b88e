"""Equations that give a score instead of log odds. A model's `recalibration` turns the score into a risk."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Literal, Self, cast

import numpy as np
from pydantic import Field, model_validator

from prebiopsy.arrays import Floats
from prebiopsy.model.data import MAX_TERMS, Data, Values, Variables
from prebiopsy.model.terms import AnyTerm, Term

MAX_POINTS, MAX_TREES, MAX_NODES = 100_000, 2000, 100_000
_CHUNK_CELLS = 2**21
Points = Annotated[tuple[tuple[float, ...], ...], Field(min_length=1, max_length=MAX_POINTS)]
Tree = Annotated[tuple[tuple[int | float, ...], ...], Field(min_length=1, max_length=MAX_NODES)]


class Classifier(Data):
    """An equation of standardised terms, z = (term − centre) / scale."""

    terms: Annotated[tuple[AnyTerm, ...], Field(min_length=1, max_length=MAX_TERMS)]
    centre: tuple[float, ...]
    scale: tuple[Annotated[float, Field(gt=0)], ...]

    @model_validator(mode="after")
    def _check_scaling(self) -> Self:
        if not len(self.terms) == len(self.centre) == len(self.scale):
            raise ValueError('"centre" and "scale" need one number for each term')
        if any(term.coefficient is not None for term in self.terms):
            raise ValueError("a classifier's terms take no coefficients")
        return self

    @property
    def all_terms(self) -> tuple[Term, ...]:
        return self.terms

    @property
    def stored_rows(self) -> int:
        """How many training lesions' values it holds."""
        return 0

    def check_optional(self, optional: set[str]) -> None:
        if optional:
            raise ValueError(f"a classifier needs all its inputs, so {min(optional)} cannot be optional")

    @abstractmethod
    def score(self, z: Floats) -> Floats:
        """Score rows of z, (rows, terms), all known."""

    def log_odds(self, values: Values, variables: Variables, size: int) -> Floats:
        """Compute the score; NaN where a term is unknown."""
        z = (np.stack([term.column(values, variables) for term in self.terms], axis=1) - self.centre) / self.scale
        known, scores = np.flatnonzero(np.isfinite(z).all(axis=1)), np.full(size, np.nan)
        step = max(1, _CHUNK_CELLS // max(1, self.stored_rows))
        for start in range(0, len(known), step):
            scores[known[start : start + step]] = self.score(z[known[start : start + step]])
        return scores


def _check_points(points: Points, terms: int, labels: int) -> None:
    if labels != len(points) or any(len(point) != terms for point in points):
        raise ValueError('each of "points" needs a number for each term, and one weight or outcome')


def kernel_score(z: Floats, points: Floats, weights: Floats, intercept: float, degree: int) -> Floats:
    """Compute a support vector machine's score for each row of z.

    >>> kernel_score(np.array([[1.0, 3.0]]), np.array([[1.0, 1.0]]), np.array([2.0]), -1, degree=2).tolist()
    [17.0]
    """
    kernel = z @ points.T
    if degree > 1:
        base = kernel = 1 + kernel / z.shape[1]
        for _ in range(degree - 1):
            kernel = kernel * base
    return kernel @ weights + intercept


class SupportVectors(Classifier):
    """score = intercept + Σ weight × K(z, point), where K is z · point or (1 + z · point / terms) ^ degree."""

    kind: Literal["svm"]
    degree: Literal[1, 2, 3]
    intercept: float
    weights: tuple[float, ...]
    points: Points

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        _check_points(self.points, len(self.terms), len(self.weights))
        return self

    @property
    def stored_rows(self) -> int:
        return len(self.points)

    def score(self, z: Floats) -> Floats:
        return kernel_score(z, np.array(self.points), np.array(self.weights), self.intercept, self.degree)


def neighbour_share(z: Floats, points: Floats, outcomes: Floats, count: int) -> Floats:
    """Find the share with the outcome among each row's nearest points. Those tied for the last place share its vote.

    z is (…, rows, terms) and points (…, stored, terms).

    >>> neighbour_share(np.zeros((1, 1)), np.array([[1.0], [2.0], [-2.0]]), np.array([1.0, 1.0, 0.0]), 2).tolist()
    [0.75]
    """
    distance = np.square(z[..., :, None, 0] - points[..., None, :, 0])
    for term in range(1, z.shape[-1]):
        distance += np.square(z[..., :, None, term] - points[..., None, :, term])
    last = np.partition(distance, count - 1, axis=-1)[..., count - 1 : count]
    tallied = np.stack([outcomes, np.ones_like(outcomes)], axis=-1)
    nearer, tied = (distance < last) @ tallied, (distance == last) @ tallied
    return cast(Floats, (nearer[..., 0] + (count - nearer[..., 1]) * tied[..., 0] / tied[..., 1]) / count)


class Neighbours(Classifier):
    """score = the share with the outcome among the `count` points nearest to z."""

    kind: Literal["neighbours"]
    count: Annotated[int, Field(ge=1)]
    outcomes: tuple[Literal[0, 1], ...]
    points: Points

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        _check_points(self.points, len(self.terms), len(self.outcomes))
        if self.count > len(self.points):
            raise ValueError('"count" exceeds the number of points')
        return self

    @property
    def stored_rows(self) -> int:
        return len(self.points)

    def score(self, z: Floats) -> Floats:
        return neighbour_share(z, np.array(self.points), np.array(self.outcomes, dtype=float), self.count)


class Trees(Classifier):
    """score = the mean over trees of the leaf reached. A node is [share] or [term, cut, node if ≤, node if >]."""

    kind: Literal["trees"]
    trees: Annotated[tuple[Tree, ...], Field(min_length=1, max_length=MAX_TREES)]

    @model_validator(mode="after")
    def _check_nodes(self) -> Self:
        for tree in self.trees:
            for index, node in enumerate(tree):
                is_leaf = len(node) == 1 and 0 <= node[0] <= 1
                if not is_leaf and not self._is_split(node, later_nodes=range(index + 1, len(tree))):
                    raise ValueError(
                        f"node {index} of a tree is neither [share] nor [term, cut, later node, later node]"
                    )
        return self

    def _is_split(self, node: tuple[int | float, ...], later_nodes: range) -> bool:
        if len(node) != 4:
            return False
        term, _, left, right = node
        if not all(isinstance(index, int) for index in (term, left, right)):
            return False
        return term in range(len(self.terms)) and left in later_nodes and right in later_nodes

    @cached_property
    def _tables(self) -> list[Floats]:
        return [
            np.array([node if len(node) == 4 else (-1, node[0], 0, 0) for node in tree], float) for tree in self.trees
        ]

    def score(self, z: Floats) -> Floats:
        with np.errstate(over="ignore"):
            z = z.astype(np.float32)  # the precision in which scikit-learn learnt the cuts and compares with them
        total = np.zeros(len(z))
        for table in self._tables:
            (term, left, right), number = table[:, [0, 2, 3]].T.astype(int), table[:, 1]
            node = np.zeros(len(z), int)
            while (rows := np.flatnonzero(term[node] >= 0)).size:
                at = node[rows]
                node[rows] = np.where(z[rows, term[at]] <= number[at], left[at], right[at])
            total += number[node]
        return total / len(self.trees)
