"""Groups of options, composed into one flat class."""

import ast
import inspect

import pytest
from pydantic import Field

from prebiopsy.errors import InputError
from prebiopsy.fitting import methods
from prebiopsy.options import Options, composed, needs, option


class Trees(Options):
    """Forests."""

    trees: int = option(100, "N", "Trees.", ge=1)
    rows: float = option(1.0, "SHARE", "Of the rows.")


class Leaves(Options):
    """Pruning."""

    leaves: int | None = option(None, "N", "Of a tree.")
    trees: int = Field(default=100, exclude=True)

    def check(self):
        if self.leaves and self.trees == 1:
            raise needs("leaves", "Grow more trees.")


Forest = composed("Forest", [Trees, Leaves, Trees])


def test_composed_options_are_flat_and_keep_their_groups():
    options = Forest.parse({"trees": "7", "rows": "50%", "leaves": 3})
    assert options.model_dump() == {"trees": 7, "rows": 0.5, "leaves": 3}
    assert options.group(Trees) == Trees(trees=7, rows=0.5)
    assert [Forest.heading_of(name) for name in Forest.settable()] == ["Forests", "Forests", "Pruning"]


@pytest.mark.parametrize(("given", "refused"), [({"trees": 0}, "trees"), ({"trees": 1, "leaves": 3}, "leaves")])
def test_a_groups_limits_and_rules_hold(given, refused):
    with pytest.raises(InputError) as error:
        Forest.parse(given)
    assert error.value.option == refused


def test_two_groups_cannot_define_one_option():
    class Hedges(Options):
        trees: int = option(2, "N", "Trees.")

    with pytest.raises(TypeError, match="trees"):
        composed("Garden", [Trees, Hedges])


def test_type_checkers_are_told_of_every_group_that_a_method_lists():
    (declared,) = (node for node in ast.walk(ast.parse(inspect.getsource(methods))) if isinstance(node, ast.ClassDef))
    assert {base.id for base in declared.bases} == {group.__name__ for group in methods.MethodOptions.groups}
