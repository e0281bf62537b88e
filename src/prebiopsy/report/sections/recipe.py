"""The Methods paragraphs that say how image features were made."""

from collections.abc import Iterable

from prebiopsy.errors import InputError
from prebiopsy.model.format import Model
from prebiopsy.radiomics.batch.provenance import Provenance


def recipe_paragraphs(made_with: Provenance) -> list[str]:
    """Describe a recipe. Empty if it cannot be read: without the imaging extra, or if its record was edited."""
    try:
        from prebiopsy.radiomics.recipes import load_recipe
        from prebiopsy.radiomics.recipes.account import describe_recipe

        recipe = load_recipe(made_with.definition)
    except (ImportError, InputError):
        return []
    return describe_recipe(recipe, made_with.versions) if recipe.fingerprint == made_with.fingerprint else []


def recipe_by_name(made_with: Provenance) -> str:
    return f"Features were made with the recipe {made_with.name} (fingerprint {made_with.fingerprint})."


def recipe_of_models(models: Iterable[Model | None]) -> list[str]:
    """Describe the recipe of the features that these models use. Models that are applied together have one recipe."""
    if not (recipes := [model.recipe for model in models if model and model.recipe]):
        return []
    features = list(dict.fromkeys(name for recipe in recipes for name in recipe.features))
    first = recipes[0]
    made_with = Provenance(first.name, first.fingerprint, first.definition | {"features": features}, versions=())
    return recipe_paragraphs(made_with) or [recipe_by_name(made_with)]
