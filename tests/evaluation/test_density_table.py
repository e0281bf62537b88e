import numpy as np

from prebiopsy.evaluation.density_table import density_table
from prebiopsy.evaluation.policies import BiopsiedRows


def test_each_man_is_counted_once_in_the_band_of_his_highest_values():
    """The second man has two lesions and the last no density. 4.8 / 48 falls just short of 0.1 in floating point."""
    pirads = np.array([1.0, 3, 5, 2, 3, 4, 4])
    density = np.array([0.099, 0.15, 0.15, 4.8 / 48, 0.2, 0.149, np.nan])
    rows = BiopsiedRows(np.array([0, 1, 0, 0, 1, 0, 1], bool), man=np.array([0, 1, 1, 2, 3, 4, 5]))
    table = density_table(pirads, density, rows)
    assert table.men.tolist() == [[1, 1, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0]]
    assert table.cancers.tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]
