"""Describing a recipe for a paper's Methods, from its settings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from prebiopsy.radiomics.columns import MEAN_ADC, ImageName
from prebiopsy.radiomics.parameters import DerivedImage, Parameters
from prebiopsy.radiomics.recipes.format import BiasCorrection, Recipe
from prebiopsy.radiomics.settings import IBSI_DEFAULTS, FilterSettings, Settings
from prebiopsy.wording import counted, listed

_IMAGES: dict[ImageName, str] = {
    "t2": "T2-weighted images",
    "adc": "ADC maps",
    "dwi": "Diffusion-weighted images",
    "image": "The images",
}
_INTERPOLATORS = {"sitkNearestNeighbor": "nearest-neighbour", "sitkLinear": "linear", "sitkBSpline": "cubic B-spline"}
_FAMILIES = {"firstorder": "first-order"}
_POINTWISE = {"SquareRoot": "square root", "Gradient": "gradient magnitude"}
_ROUNDINGS = {"nearest": "Interpolated integer intensities were rounded.", "none": "Intensities were not rounded."}
_PLANES = ("slices", "planes of equal row", "planes of equal column")


def describe_recipe(recipe: Recipe, versions: Sequence[str]) -> list[str]:
    """Write a paragraph on the recipe, and one on each image. `versions` are those of the software that extracted."""
    software = listed(dict.fromkeys(each.partition(" + ")[0] for each in versions)) or "prebiopsy"
    opening = (
        f"The recipe {recipe.name} (fingerprint {recipe.fingerprint}) gave"
        f" {counted(len(recipe.feature_names), 'feature')} for each lesion. It was run in {software}."
    )
    measured = [parameters for parameters in recipe.needed.values() if parameters]
    return [
        " ".join([opening, *(_ibsi_compliance(measured) if measured else ())]),
        *(" ".join(_image_paragraph(recipe, name)) for name in recipe.needed),
    ]


def _ibsi_compliance(measured: Sequence[Parameters]) -> Iterator[str]:
    yield (
        "Features have PyRadiomics's names and definitions. With the conventions of the Image Biomarker"
        " Standardisation Initiative (IBSI; Zwanenburg et al., Radiology 2020;295:328–338), the software reproduces the"
        " IBSI's reference values."
    )
    departures = dict.fromkeys(text for parameters in measured for text in _ibsi_departures(parameters))
    if departures:
        yield f"This recipe departs from those conventions in {listed(departures)}."
    else:
        yield "This recipe follows those conventions."
    wanted = [features for parameters in measured for _, features in parameters.wanted_of_mask]
    wanted += [features for each in measured for image in each.derived_images for _, features in image.wanted]
    undefined = dict.fromkeys(
        name.split("_")[-1] for features in wanted for name, feature in features.items() if not feature.ibsi_code
    )
    if undefined:
        yield f"The IBSI does not define {listed(undefined)}."
    if any(image.image_type != "Original" for parameters in measured for image in parameters.derived_images):
        yield "Filters are PyRadiomics's."
    yield "Settings that are not stated were at their defaults."


def _ibsi_departures(parameters: Parameters) -> Iterator[str]:
    """Yield the conventions that are not the IBSI's, among those that bear on these features."""
    setting, images = parameters.setting, parameters.derived_images
    own = setting.model_dump(by_alias=True)
    differing = {key for key, value in IBSI_DEFAULTS.items() if own[key] != value}
    if setting.resamples and "gridAlignment" in differing:
        yield "the alignment of the new grid"
    if setting.resamples and "maskInterpolator" in differing:
        yield "the interpolation of the mask"
    if setting.resamples and "integerRounding" in differing and not setting.normalize:
        yield "the rounding of interpolated intensities"
    if any(image.settings.bin_origin == "zero" and not image.settings.bin_count for image in images):
        yield "the origin of the bins"
    if any(_has_feature(image, "Kurtosis") and not image.settings.excess_kurtosis for image in images):
        yield "the kurtosis (3 is not subtracted)"
    if parameters.wanted_of_mask and "shapeRule" in differing:
        yield "details of the shape features"
    if setting.resamples and "tieRule" in differing:
        yield "ties between voxels"


def _has_feature(image: DerivedImage, feature: str) -> bool:
    return any(name.endswith(f"_{feature}") for _, features in image.wanted for name in features)


def _image_paragraph(recipe: Recipe, name: ImageName) -> Iterator[str]:
    image, parameters, subject = recipe.images[name], recipe.needed[name], _IMAGES[name]
    if image.b_value is not None:
        subject += f" (the b-value nearest {image.b_value:g} s/mm²)"
    if parameters:
        setting = parameters.setting
        yield f"{subject} were {_correction(image.bias_correction)}."
        yield f"Intensities were {_normalisation(setting)}."
        yield _resampling(setting)
        yield from _resegmentation(setting)
        yield from _region_details(parameters)
        yield from _features(parameters)
    if name == "adc" and MEAN_ADC in recipe.feature_names:
        yield "The mean ADC was taken from the uncorrected map, in the largest circle within one slice of the lesion."


def _correction(n4: BiasCorrection | None) -> str:
    if not n4:
        return "not corrected for the bias field"
    voxels = "all positive voxels" if n4.mask == "positive" else "the voxels above Otsu's threshold"
    return (
        f"corrected for the bias field by N4, estimated from {voxels} after shrinking by whole factors towards"
        f" {n4.grid_mm:g} mm (at most {listed(n4.iterations)} iterations, tolerance {n4.tolerance:g})"
    )


def _normalisation(setting: Settings) -> str:
    if not setting.normalize:
        return "not normalised"
    if setting.normalize_method == "constants":
        steps = [f"centred on {setting.normalize_mean:g}", f"divided by {setting.normalize_sd:g}"]
    elif setting.normalize_method == "referenceMean":
        steps = ["divided by the mean of a reference region outside the lesion"]
    else:
        over = "a reference region outside the lesion" if setting.needs_reference else "the whole image"
        steps = [f"z-scored by the mean and standard deviation of {over}"]
    if setting.remove_outliers:
        steps.append(f"clipped at ±{setting.remove_outliers:g}")
    if setting.normalize_scale != 1:
        steps.append(f"multiplied by {setting.normalize_scale:g}")
    return listed(steps)


def _resampling(setting: Settings) -> str:
    if not (setting.resamples and setting.resampled_pixel_spacing):
        return "Voxels were not resampled."
    steps = " × ".join(f"{step:g} mm" if step else "the original spacing" for step in setting.resampled_pixel_spacing)
    method = _INTERPOLATORS.get(str(setting.interpolator), f"ITK's {str(setting.interpolator).removeprefix('sitk')}")
    mask = "nearest neighbour" if setting.mask_interpolator == "nearest" else "linear interpolation, cut at 0.5"
    return f"Voxels were resampled to {steps} by {method} interpolation, and the mask by {mask}."


def _resegmentation(setting: Settings) -> Iterator[str]:
    if limits := sorted(setting.resegment_range or ()):
        span = f"from {limits[0]:g} to {limits[1]:g}" if len(limits) > 1 else f"of at least {limits[0]:g}"
        units = {"absolute": "", "relative": " times its maximum", "sigma": " standard deviations from its mean"}
        yield f"The lesion was resegmented to intensities {span}{units[setting.resegment_mode]}."
    if setting.resegment_sigma:
        yield f"Voxels more than {setting.resegment_sigma:g} standard deviations from the lesion's mean were dropped."


def _features(parameters: Parameters) -> Iterator[str]:
    if count := sum(len(features) for _, features in parameters.wanted_of_mask):
        yield f"The outline gave {counted(count, 'shape feature')}."
    textures, setting = {}, parameters.setting
    has_absolute_limits = bool(setting.resegment_range) and setting.resegment_mode == "absolute"
    for _, members in groupby(parameters.derived_images, lambda image: image.image_type):
        images = list(members)
        wanted = [pair for image in images for pair in image.wanted]
        families = dict.fromkeys(_FAMILIES.get(family.name, family.name.upper()) for family, _ in wanted)
        count, settings = sum(len(features) for _, features in wanted), images[0].settings
        bins = _bins(settings, has_floor=has_absolute_limits and images[0].image_type == "Original")
        yield f"The {_filter_name(images)} gave {counted(count, 'feature')} ({', '.join(families)}), {bins}."
        if settings.excess_kurtosis and any(_has_feature(image, "Kurtosis") for image in images):
            yield "Its kurtosis had 3 subtracted."
        if any(family.name != "firstorder" for family, _ in wanted):
            textures[images[0].image_type] = _texture(settings)
    if len(set(textures.values())) == 1:
        yield f"Texture was counted {textures.popitem()[1]}."
    else:
        yield from (f"For the filter {kind}, texture was counted {how}." for kind, how in textures.items())


def _region_details(parameters: Parameters) -> Iterator[str]:
    """Describe the settings that are not at their defaults, where they bear on these features."""
    setting = parameters.setting
    if setting.resamples and setting.grid_alignment == "centre":
        yield "The old and new grids shared their centre."
    if setting.resamples and not setting.normalize and setting.integer_rounding in _ROUNDINGS:
        yield _ROUNDINGS[setting.integer_rounding]
    if not setting.resamples and setting.mask_interpolator == "linear":
        yield "A mask on another grid than the image's was interpolated linearly, and cut at 0.5."
    if setting.tie_rule == "index":
        yield "A point exactly between two voxels always went to the same side, however the scan was stored."
    margin = counted(setting.pad_distance, "voxel")
    is_usual_margin = setting.pad_distance == Settings.model_fields["pad_distance"].default
    if setting.pre_crop or (setting.resamples and not is_usual_margin):
        yield f"Before any filter, the image was cropped to the lesion with a margin of {margin}."
    if parameters.wanted_of_mask and setting.shape_rule == "ibsi":
        yield "Shape followed the IBSI's definitions."
    if parameters.wanted_of_mask and setting.resegment_shape:
        yield "Shape was measured after any resegmentation."


def _filter_name(images: Sequence[DerivedImage]) -> str:
    kind, settings = images[0].image_type, images[0].settings
    if kind == "Original":
        return "unfiltered image"
    if kind == "LoG":
        return f"Laplacian of Gaussian (σ = {_numbers(image.sigma_mm for image in images)} mm)"
    if kind == "Gradient" and not settings.gradient_use_spacing:
        return "image's gradient magnitude (per voxel, not per millimetre)"
    if kind != "Wavelet":
        return f"image's {_POINTWISE.get(kind, kind.lower())}"
    levels = sorted({settings.start_level + image.wavelet_level for image in images})
    bands = list(dict.fromkeys(image.wavelet_band for image in images))
    return (
        f"undecimated {settings.wavelet} wavelet transform ({'level' if len(levels) == 1 else 'levels'}"
        f" {listed(levels)}; {'band' if len(bands) == 1 else 'bands'} {listed(bands)})"
    )


def _bins(settings: FilterSettings, *, has_floor: bool) -> str:
    count, width = settings.bin_count, settings.bin_width
    bins = f"a fixed number of {count} bins" if count else f"a fixed bin width of {width:g}"
    if not count and settings.bin_origin == "minimum":
        bins += " from the lower limit of resegmentation" if has_floor else " from the lesion's minimum"
    shift = f" and {settings.voxel_array_shift:g} added for the energies" if settings.voxel_array_shift else ""
    return f"with {bins}{shift}"


def _texture(settings: FilterSettings) -> str:
    parts = [
        f"within {_PLANES[settings.force_2d_dimension]}" if settings.force_2d else "in three dimensions",
        f"with neighbours at a distance of {_numbers(settings.distances)}",
    ]
    if not settings.symmetrical_glcm:
        parts.append("with asymmetric co-occurrences")
    if settings.gldm_a:
        parts.append(f"with a dependence tolerance of {settings.gldm_a}")
    if not settings.weighting_norm:
        parts.append("and features were averaged over directions")
    elif settings.weighting_norm == "no_weighting":
        parts.append("and the directions' matrices were merged")
    else:
        parts.append(f"and the directions' matrices were merged with weights by the {settings.weighting_norm} norm")
    return ", ".join(parts)


def _numbers(values: Iterable[float]) -> str:
    return listed((f"{value:g}" for value in values), most=100)
