"""The columns that carry a recipe with its table.

They are plain text in every row, so they survive sorting, joining and saving in a spreadsheet. Reading them
needs no imaging library.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from prebiopsy._version import __version__
from prebiopsy.errors import InputError
from prebiopsy.tables.table import Table
from prebiopsy.wording import listed

if TYPE_CHECKING:
    from prebiopsy.radiomics.recipes import Recipe

STATUS, OK = "status", "ok"
DIAGNOSTICS = "diagnostics_"  # starts every added column but the status and the features, as in PyRadiomics
RECIPE, DEFINITION, VERSIONS = (DIAGNOSTICS + name for name in ("recipe", "recipe_definition", "versions"))
KEPT_SUFFIX = " (manifest)"  # ends a column of the manifest whose name an added column takes
_MAX_CELL_CHARACTERS = 30_000  # a little under what Excel holds


@dataclass(frozen=True)
class Provenance:
    """How a table's features were made. `load_recipe` takes the definition."""

    name: str
    fingerprint: str
    definition: dict[str, Any]
    versions: tuple[str, ...]


@cache
def software_versions() -> str:
    from importlib.metadata import version  # slow to import, and `predict` loads this module

    libraries = (f"{name} {version(name)}" for name in ("NumPy", "Numba", "SimpleITK", "PyWavelets"))
    return " + ".join((f"prebiopsy {__version__}", *libraries))


def recipe_cells(recipe: "Recipe") -> dict[str, str]:
    """Return the cells that record a recipe in each row: its name and fingerprint, and its definition."""
    content = {key: value for key, value in recipe.to_dict().items() if key != "description"}
    if len(json.dumps(content)) > _MAX_CELL_CHARACTERS:  # the table's header lists the features anyway
        content.pop("features", None)
        for image in content["images"].values():
            image["parameters"].pop("features", None)
    return {
        RECIPE: f"{recipe.name} {recipe.fingerprint}",
        DEFINITION: json.dumps(content, separators=(",", ":")),
    }


def provenance_of(table: Table) -> Provenance | None:
    """Read the recipe recorded in a table from `extract`, or return None. A mix of recipes is refused."""
    cells = {
        column: sorted(set(table.texts(key)) - {""}) if (key := table.find(column)) else []
        for column in (RECIPE, DEFINITION, VERSIONS)
    }
    if not cells[RECIPE] and not cells[DEFINITION]:
        return None
    if len({cell.rpartition(" ")[2] for cell in cells[RECIPE]}) > 1:
        raise InputError(
            f"it mixes features made with different recipes: {listed(cells[RECIPE])}. They cannot be compared.",
            place=table.name,
            remedy="Extract every lesion with one recipe.",
        )
    try:
        name, fingerprint = cells[RECIPE][0].rsplit(" ", 1)
        definition = dict(json.loads(cells[DEFINITION][0]))
    except (IndexError, ValueError, TypeError, RecursionError):
        raise InputError(
            f'"{RECIPE}" or "{DEFINITION}" is missing or was edited.',
            place=table.name,
            remedy="Copy both columns again from the table that extract wrote.",
        ) from None
    return Provenance(name, fingerprint, definition, tuple(cells[VERSIONS]))
