"""Measuring a lesion again under simulated redrawings of its outline."""

from contextlib import suppress

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.errors import InputError
from prebiopsy.imaging.masks.label_maps import select_segment
from prebiopsy.radiomics.columns import MEAN_ADC
from prebiopsy.radiomics.computing import compute
from prebiopsy.radiomics.perturbation_settings import PerturbationSettings
from prebiopsy.radiomics.preparation.grids import Grid
from prebiopsy.radiomics.preparation.outlines import Outline
from prebiopsy.radiomics.preparation.redrawing import Contour, Perturbation
from prebiopsy.radiomics.preparation.region import PreparedScan
from prebiopsy.radiomics.recipes.examination import mean_adc
from prebiopsy.radiomics.recipes.format import PREFIXES
from prebiopsy.radiomics.recipes.inputs import ImageInputs, Lesion, MaskSource
from prebiopsy.radiomics.recipes.lesion_files import LesionFiles

_TRIES = 10  # for each perturbation, since one of a lesion of a few voxels may leave too few to measure


def perturbed_features(files: LesionFiles, lesion: Lesion, perturbing: PerturbationSettings) -> Floats:
    """Measure the features [perturbation, feature], each row as if that outline had been the lesion's mask.

    The perturbations follow from the seed and the lesion's size, so neither its row nor its files' names matter.
    """
    parts = [_ImageMeasurer(files, inputs) for inputs in lesion.parts]
    rows = []
    for number in range(perturbing.count):
        random = np.random.default_rng([perturbing.seed, parts[0].voxels, number])
        features = _measure_perturbation(parts, random, grows=number % 2 == 0)
        rows.append([features[name] for name in files.recipe.feature_names])
    return np.array(rows)


class _ImageMeasurer:
    """Measures perturbed outlines on one image, which is prepared once."""

    def __init__(self, files: LesionFiles, inputs: ImageInputs) -> None:
        self._name, recipe = inputs.image.name, files.recipe
        self._image = files.image(inputs.image).image
        outline = _outline(files, inputs.mask)
        self.voxels = int(np.count_nonzero(outline.inside))
        self.contour = Contour(outline, Grid.of(self._image))
        self._parameters = recipe.needed[self._name]
        self._settings = recipe.images[self._name].parameters.setting
        self._has_mean_adc = self._name == "adc" and MEAN_ADC in recipe.feature_names
        if self._parameters:
            reference = _outline(files, inputs.reference) if inputs.reference else None
            self._scan = PreparedScan(files.corrected(inputs.image), reference, self._settings)

    def features(self, outline: Outline) -> dict[str, float]:
        features = {}
        if self._parameters:
            values, _ = compute(self._scan.region(outline), self._parameters, threads=1)
            features = {PREFIXES[self._name] + name: value for name, value in values.items()}
        if self._has_mean_adc:
            features[MEAN_ADC], _ = mean_adc(self._image, outline, self._settings.resampled_pixel_spacing)
        return features


def _outline(files: LesionFiles, source: MaskSource) -> Outline:
    return Outline.of(source.column, select_segment(source.column, files.mask(source).image, 1))


def _measure_perturbation(parts: list[_ImageMeasurer], random: np.random.Generator, *, grows: bool) -> dict[str, float]:
    """Draw a perturbation and measure it on every image. Draw again if its outline cannot be measured."""

    def attempt() -> dict[str, float]:
        perturbation = Perturbation.drawn(random, grows=grows)
        by_image = [part.features(part.contour.redrawn(perturbation)) for part in parts]
        return {name: value for features in by_image for name, value in features.items()}

    for _ in range(_TRIES - 1):
        with suppress(InputError):
            return attempt()
    return attempt()
