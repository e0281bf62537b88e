"""The classifiers. Each scores a batch of training sets at once, and writes one fit as a model file's equation."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.model.classifiers import Neighbours, SupportVectors, Trees, kernel_score, neighbour_share
from prebiopsy.model.equations import Equation
from prebiopsy.model.terms import Term
from prebiopsy.resampling.transforms import Columns, Pipeline, ScaledTerm, Scaling, Transform, linear_equation

NEIGHBOURS, LEAST_IN_LEAF = 5, 5
# Corsi et al. 2022, section 2.5.1. The number of trees is scikit-learn's default.
FOREST = {
    "n_estimators": 100,
    "max_depth": 16,
    "max_features": None,
    "min_samples_leaf": 2,
    "min_samples_split": 2,
    "max_leaf_nodes": 16,
}
_CHUNK_CELLS = 2**17
_NO_VARIANCE = 1e-20  # of z-scores


@contextmanager
def _without_checks() -> Iterator[None]:
    """Switch off scikit-learn's checks of arguments, which on 60 rows take longer than the fit."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True):
        yield


@dataclass(frozen=True)
class Algorithm(ABC):
    """A kind of classifier. A higher score always means the outcome."""

    name: str
    label: str
    holds_patients: bool = False
    oversamples: bool = False
    transforms: tuple[type[Transform], ...] = (Scaling,)

    def fold_scores(self, values: Floats, event: Bools, training: Bools, seed: int) -> Floats:
        """Fit the transforms and the classifier on each training set, and score every row: (fits, rows).

        `values` is (rows, features). Each training set has both outcomes.
        """
        _, z = Pipeline.fit_apply(self.transforms, Columns(values.T), training.astype(float))
        return self._scores(z.mT, event, training, seed)

    @abstractmethod
    def _scores(self, z: Floats, event: Bools, training: Bools, seed: int) -> Floats:
        """Do the same from transformed values, (fits, rows, features)."""

    @abstractmethod
    def _equation(self, z: Floats, event: Bools, seed: int, columns: Sequence[ScaledTerm]) -> Equation: ...

    def equation(self, terms: Sequence[Term], values: Floats, event: Bools, seed: int) -> Equation:
        """Fit on all these rows, and write that fit for a model file."""
        pipeline, z = Pipeline.fit_apply(self.transforms, Columns(values.T), np.ones(len(event)))
        return self._equation(z.T, event, seed, [pipeline.stored(column, term) for column, term in enumerate(terms)])


def _classifier_keys(columns: Sequence[ScaledTerm]) -> dict[str, Any]:
    terms, centre, scale = zip(*((column.term, column.centre, column.scale) for column in columns), strict=True)
    return {"terms": terms, "centre": centre, "scale": scale}


class _Linear(Algorithm):
    @abstractmethod
    def lines(self, z: Floats, event: Bools, training: Bools) -> tuple[Floats, Floats]:
        """Fit intercepts (fits,) and slopes (fits, features)."""

    def _scores(self, z: Floats, event: Bools, training: Bools, seed: int) -> Floats:
        intercepts, slopes = self.lines(z, event, training)
        return cast(Floats, intercepts[:, None] + np.vecdot(z, slopes[:, None]))

    def _equation(self, z: Floats, event: Bools, seed: int, columns: Sequence[ScaledTerm]) -> Equation:
        intercepts, slopes = self.lines(z[None], event, np.ones((1, len(event)), bool))
        return linear_equation(float(intercepts[0]), slopes[0].tolist(), columns)


class Discriminant(_Linear):
    def lines(self, z: Floats, event: Bools, training: Bools) -> tuple[Floats, Floats]:
        groups = np.stack([training & ~event, training & event], axis=1)
        sizes = groups.sum(axis=2)
        means = groups @ z / sizes[:, :, None]
        within = (z - means[:, event.astype(int)]) * training[:, :, None]
        covariance = within.mT @ within / sizes.sum(axis=1)[:, None, None]
        # A feature that is constant within each outcome leaves only rounding error, whose inverse would be some 1e32.
        covariance += np.eye(z.shape[2]) * (np.linalg.diagonal(covariance) < _NO_VARIANCE)[:, None]
        slopes = np.vecdot(np.linalg.pinv(covariance, 1e-8, hermitian=True), (means[:, 1] - means[:, 0])[:, None])
        return np.log(sizes[:, 1] / sizes[:, 0]) - np.vecdot(slopes, means.mean(axis=1)), slopes


class Ridge(_Linear):
    """scikit-learn's logistic regression as it comes, with its L2 penalty at C = 1."""

    def lines(self, z: Floats, event: Bools, training: Bools) -> tuple[Floats, Floats]:
        from sklearn.linear_model import LogisticRegression

        fits = [LogisticRegression().fit(own[rows], event[rows]) for own, rows in zip(z, training, strict=True)]
        return np.concatenate([fit.intercept_ for fit in fits]), np.concatenate([fit.coef_ for fit in fits])


class SingleMarker(_Linear):
    """A marker whose direction is known beforehand."""

    def lines(self, z: Floats, event: Bools, training: Bools) -> tuple[Floats, Floats]:
        return np.zeros(len(z)), np.ones((len(z), 1))


@dataclass(frozen=True)
class Svm(Algorithm):
    degree: Literal[1, 2, 3] = 1

    def _machine(self) -> Any:
        """Build the SVM. Without coef0, a quadratic kernel could not tell a value from its opposite."""
        from sklearn.svm import SVC

        kernel = "poly" if self.degree > 1 else "linear"
        # The fit is not random. Given a number, every fit would build a generator, which takes a tenth of its time.
        return SVC(kernel=kernel, degree=self.degree, gamma="auto", coef0=1, random_state=np.random.RandomState(0))

    def _scores(self, z: Floats, event: Bools, training: Bools, seed: int) -> Floats:
        machine, scores = self._machine(), np.empty(training.shape)
        with _without_checks():
            for own, rows, out in zip(z, training, scores, strict=True):
                fit = machine.fit(own[rows], event[rows])
                out[:] = kernel_score(own, fit.support_vectors_, fit.dual_coef_[0], fit.intercept_[0], self.degree)
        return scores

    def _equation(self, z: Floats, event: Bools, seed: int, columns: Sequence[ScaledTerm]) -> Equation:
        fit = self._machine().fit(z, event)
        order = np.lexsort(fit.support_vectors_.T)  # so that the file does not follow the table's rows
        return SupportVectors(
            kind="svm",
            degree=self.degree,
            intercept=float(fit.intercept_[0]),
            weights=fit.dual_coef_[0, order].tolist(),
            points=fit.support_vectors_[order].tolist(),
            **_classifier_keys(columns),
        )


class NearestNeighbours(Algorithm):
    def _scores(self, z: Floats, event: Bools, training: Bools, seed: int) -> Floats:
        points, count = np.where(training[:, :, None], z, np.inf), min(NEIGHBOURS, int(training.sum(axis=1).min()))
        step = max(1, _CHUNK_CELLS // len(event) ** 2)
        parts = (slice(start, start + step) for start in range(0, len(z), step))
        return np.concatenate([neighbour_share(z[part], points[part], event.astype(float), count) for part in parts])

    def _equation(self, z: Floats, event: Bools, seed: int, columns: Sequence[ScaledTerm]) -> Equation:
        order = np.lexsort(z.T)
        outcomes, count = event[order].astype(int).tolist(), min(NEIGHBOURS, len(z))
        return Neighbours(
            kind="neighbours", count=count, outcomes=outcomes, points=z[order].tolist(), **_classifier_keys(columns)
        )


class _TreeEnsemble(Algorithm):
    @abstractmethod
    def grow(self, z: Floats, event: Bools, seed: int) -> list[Any]:
        """Grow the trees, and return scikit-learn's `tree_` of each."""

    def _scores(self, z: Floats, event: Bools, training: Bools, seed: int) -> Floats:
        scores = np.zeros(training.shape)
        with _without_checks():
            for own, rows, out in zip(z, training, scores, strict=True):
                trees, single = self.grow(own[rows], event[rows], seed), np.ascontiguousarray(own, np.float32)
                out[:] = sum(tree.predict(single)[:, 1] for tree in trees) / len(trees)
        return scores

    def _equation(self, z: Floats, event: Bools, seed: int, columns: Sequence[ScaledTerm]) -> Equation:
        def nodes(tree: Any) -> tuple[tuple[float, ...], ...]:
            parts = (tree.value[:, 0, 1], tree.feature, tree.threshold, tree.children_left, tree.children_right)
            rows = zip(*(part.tolist() for part in parts), strict=True)
            return tuple(row[:1] if row[-1] < 0 else row[1:] for row in rows)

        return Trees(kind="trees", trees=tuple(map(nodes, self.grow(z, event, seed))), **_classifier_keys(columns))


class OneTree(_TreeEnsemble):
    def grow(self, z: Floats, event: Bools, seed: int) -> list[Any]:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(min_samples_leaf=LEAST_IN_LEAF, random_state=seed)
        return [tree.fit(z.astype(np.float32), event, check_input=False).tree_]


class OversampledForest(_TreeEnsemble):
    def grow(self, z: Floats, event: Bools, seed: int) -> list[Any]:
        from imblearn.over_sampling import SMOTE
        from sklearn.ensemble import RandomForestClassifier

        if (fewer := int(min(event.sum(), (~event).sum()))) > 1:
            z, event = SMOTE(k_neighbors=min(NEIGHBOURS, fewer - 1), random_state=seed).fit_resample(z, event)
        return [tree.tree_ for tree in RandomForestClassifier(**FOREST, random_state=seed).fit(z, event).estimators_]


DISCRIMINANT = Discriminant("discriminant", "linear discriminant")
# Of equally good ones, the earlier is chosen.
CORSI_CLASSIFIERS = (
    DISCRIMINANT,
    OneTree("tree", "classification tree"),
    Svm("linear_svm", "linear SVM", holds_patients=True),
    Svm("quadratic_svm", "quadratic SVM", holds_patients=True, degree=2),
    Svm("cubic_svm", "cubic SVM", holds_patients=True, degree=3),
    NearestNeighbours("neighbours", "nearest-neighbour classifier", holds_patients=True),
)
SMOTE_FOREST = OversampledForest("forest", "random forest", oversamples=True)
RIDGE = Ridge("logistic", "logistic regression")
MARKER = SingleMarker("marker", "marker")
