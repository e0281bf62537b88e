"""Files from the first release, which every later one must open. Never write them again.

The table holds three men of the simulated cohort, extracted with the recipe beside it.
"""

from pathlib import Path

import pytest
from radiomics.lesions import simulated_man

from prebiopsy.radiomics.batch.provenance import provenance_of
from prebiopsy.radiomics.recipes import load_recipe, measure_lesion
from prebiopsy.tables.reading import read_table

STORED = Path(__file__).parents[2] / "stored"
FINGERPRINT = "4abc54e9646aa32b"


def test_a_stored_recipe_keeps_its_fingerprint_and_the_values_that_it_stands_for(tmp_path):
    recipe = load_recipe(STORED / "recipe.yaml")
    assert recipe.fingerprint == FINGERPRINT
    values = measure_lesion(recipe, **simulated_man(tmp_path)).features
    assert list(values.values()) == pytest.approx(
        [0.991449937, 0.513696162, 0.0298687304, 3.65637339, 1508.64444], rel=1e-6
    )


def test_a_stored_table_gives_its_recipe():
    table = read_table(STORED / "simulated_features.csv")
    found = provenance_of(table)
    recipe = load_recipe(found.definition)
    assert (found.name, found.fingerprint, recipe.fingerprint) == ("stored", FINGERPRINT, FINGERPRINT)
    assert table.to_frame()[list(recipe.feature_names)].astype(float).notna().to_numpy().sum() == 3 * 5
