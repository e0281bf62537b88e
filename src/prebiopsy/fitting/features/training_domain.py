"""The applicability domain of a model of features: how far from its training lesions a new one may lie."""

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.fitting.training_set import TrainingSet
from prebiopsy.model.domain import SCANNER_COLUMNS, Domain, distance_outside
from prebiopsy.model.format import Model
from prebiopsy.prediction.domain import scanner_names

_FOLDS, _CENTILE, _MARGIN = 5, 0.99, 2.0
_LEAST_LIMIT = 0.05  # as if one feature in fourteen lay a whole width outside
_MOST_SCANNERS = 100


def with_domain(model: Model, training: TrainingSet) -> Model:
    """Record the training scanners in the model, and a limit of distance from the features' ranges.

    The limit is twice the distance that 99% of the training lesions keep from the ranges of the others. It is never
    so tight that one feature less than a width outside its range could reach it.
    """
    if not model.features:
        return model
    data, rows = training.data, training.sample.included
    columns = np.array([data.candidates.values[entry.name] for entry in model.features])
    held_out = np.zeros(columns.shape[1])
    for fold in range(_FOLDS):
        inside = data.patient % _FOLDS == fold
        held_out[inside] = _distances(columns[:, inside], columns[:, ~inside])
    limit = max(_MARGIN * np.quantile(held_out, _CENTILE), 1 / len(columns), _LEAST_LIMIT)
    scanners = {}
    for column in SCANNER_COLUMNS:
        names = sorted(set(np.array(scanner_names(training.cohort.table, column))[rows].tolist()) - {""})
        if 0 < len(names) <= _MOST_SCANNERS:
            scanners[column] = tuple(name[:300] for name in names)
    return model.model_copy(update={"domain": Domain(distance_limit=float(f"{limit:.2g}"), scanners=scanners)})


def _distances(lesions: Floats, others: Floats) -> Floats:
    """Measure how far each lesion lies outside the 1st to 99th centiles of the others. Both are (features, lesions)."""
    low, high = np.quantile(others, 0.01, axis=1, method="lower"), np.quantile(others, 0.99, axis=1, method="higher")
    ranged = [(values, (lowest, highest)) for values, lowest, highest in zip(lesions, low, high, strict=True)]
    varying = [feature for feature in ranged if feature[1][0] < feature[1][1]]
    return distance_outside(varying) if varying else np.zeros(lesions.shape[1])
