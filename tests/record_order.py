"""A study orders its records by their values. These functions relate that order to the table's rows."""

import numpy as np


def in_table_order(result, values):
    """Values of a developed model's records, in the order of the table's rows."""
    return np.asarray(values)[..., np.argsort(rows_of(result))]


def rows_of(result):
    """The position in the table of each record that a model was developed on."""
    sample = result.assessment.sample
    return sample.view.lead[sample.included]
