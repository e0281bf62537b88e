"""Seeded damage to recipes and parameter files gives a clear refusal, or settings that are as written."""

import copy
import json
import math
import random
from contextlib import suppress

import numpy as np
import pytest
import yaml
from radiomics.simulated_cases import volume

from prebiopsy.errors import InputError
from prebiopsy.radiomics import load_parameters, measure
from prebiopsy.radiomics.recipes import load_recipe, published_recipes
from prebiopsy.radiomics.settings import Settings

ODD_VALUES = [
    *(None, True, False, 0, 1, 2, -1, 2.5, 1e-300, 1e300, 2**100, 10**400, math.nan, math.inf),
    *("", "2", "0,5", "none", "é", [], [0], [2], [True], [1, 2], [-1e300, 1e300], [1e300] * 3, [1e-320] * 3),
    *([0.7, 0, 2], [[1]], [None], {}, {"a": 1}, {1: 2}),
]
PARAMETERS = {
    "setting": {"normalize": True, "binCount": 8, "resampledPixelSpacing": [0.9, 0.9, 0.9]},
    "imageType": {"Original": {}, "Wavelet": {"waveletBands": ["HHL"]}, "LoG": {"sigma": [1.0]}},
    "featureClass": {"shape": None, "firstorder": [], "glcm": ["Idm"], "gldm": None},
}


def places(content, path=()):
    for key, value in content.items() if isinstance(content, dict) else ():
        yield (*path, key)
        yield from places(value, (*path, key))


def with_value(content, path, value):
    content = place = copy.deepcopy(content)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    return content


@pytest.mark.parametrize("key", [field.alias for field in Settings.model_fields.values()])
def test_any_setting_is_refused_or_read_as_written(key):
    image = volume(np.random.default_rng(0).normal(300, 80, (8, 8, 8)))
    mask = volume(np.pad(np.ones((4, 4, 4), bool), 2))
    for value in ODD_VALUES:
        with suppress(InputError):
            parameters = load_parameters(with_value(PARAMETERS, ("setting", key), value))
            read = parameters.to_dict()["setting"][key]
            if key != "interpolator":  # its number is read as its name
                assert read == (float(value) if value == "2" else value), value
            assert isinstance(read, bool) or "true" not in json.dumps(value), value
            assert all(map(math.isfinite, measure(image, mask, parameters).features.values())), value


@pytest.mark.parametrize("name", published_recipes())
def test_any_edit_of_a_recipe_is_refused_or_survives_storage(name):
    content, rng = load_recipe(name).to_dict(), random.Random(0)
    for path in places(content):
        for value in rng.sample(ODD_VALUES, 6):
            with suppress(InputError):
                recipe = load_recipe(with_value(content, path, value))
                stored = json.dumps(recipe.to_dict(), allow_nan=False)
                assert load_recipe(json.loads(stored)).fingerprint == recipe.fingerprint


@pytest.mark.parametrize("value", [{"grid_mm": True}, {"iterations": [True]}, {"tolerance": True}])
def test_a_switch_is_not_read_as_a_number(value):
    with pytest.raises(InputError, match="not true or false"):
        load_recipe(with_value(load_recipe("corsi_2022").to_dict(), ("images", "t2", "bias_correction"), value))


@pytest.mark.parametrize("load", [load_recipe, load_parameters])
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, load):
    whole = published_recipes()["jin_2022"].read_bytes() if load is load_recipe else yaml.dump(PARAMETERS).encode()
    rng, refused = random.Random(0), 0
    marks = [b"", b"\t", b":", b"- ", b"\n", b"[", b"{", b"&a ", b"*a", b"!!set ", b"? ", b"\xff", b"\0", b"2022-13-01"]
    for _ in range(200):
        start = rng.randrange(len(whole))
        (file := tmp_path / "damaged.yaml").write_bytes(
            whole[:start] + rng.choice(marks) + whole[start + rng.choice([0, 1, 8, len(whole)]) :]
        )
        try:
            assert load(file).feature_names
        except InputError as refusal:
            assert "damaged.yaml" in str(refusal)
            refused += 1
    assert 100 < refused < 200
