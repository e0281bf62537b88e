"""Putting a lesion's files to every check that applies. It is refused at the first objection that stands."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics.quality import checks, contrasts, doubts
from prebiopsy.radiomics.quality.checks import Objection
from prebiopsy.radiomics.recipes.inputs import Lesion
from prebiopsy.radiomics.recipes.lesion_files import LesionFiles


def overruled_of_images(files: LesionFiles, lesion: Lesion) -> list[Objection]:
    """The checks that need no outline."""
    return _overruled(lesion, _objections_to_images(files, lesion))


def overruled_of_outlines(
    files: LesionFiles, lesion: Lesion, volumes: Mapping[str, Volume], gland: Volume | None
) -> list[Objection]:
    """The checks of what lies in and around the outlines. `volumes` has the images and masks by their columns."""
    return _overruled(
        lesion,
        chain(
            checks.about_belonging(lesion, volumes),
            _objections_to_tissue(files, lesion),
            _objections_to_references(files, lesion, gland),
        ),
    )


def doubts_about(files: LesionFiles, lesion: Lesion, gland: Volume | None) -> Iterator[str]:
    for part in lesion.parts:
        name, image = part.image.name, files.image(part.image)
        yield from (f"{name}: {doubt}" for doubt in doubts.about_image(image, files.recipe.images[name].b_value))
        if name == "adc":
            yield from doubts.about_adc(image, files.mask(part.mask))
    for mask in dict.fromkeys(part.mask for part in lesion.parts):
        yield from (f"{mask.column}: {doubt}" for doubt in doubts.about_pieces(files.mask(mask).image))
    outlines = {part.image.name: files.mask(part.mask) for part in lesion.parts}
    yield from doubts.about_alignment(outlines)
    if gland:
        yield from doubts.about_gland(gland, files.mask(lesion.parts[0].mask), files.image(lesion.images[0]).image)


def _overruled(lesion: Lesion, objections: Iterable[Objection]) -> list[Objection]:
    distinct = list(dict.fromkeys(objections))
    for objection in distinct:
        if objection.check not in lesion.overruled:
            raise objection.refusal()
    return distinct


def _objections_to_images(files: LesionFiles, lesion: Lesion) -> Iterator[Objection]:
    images = {source.name: files.image(source) for source in lesion.images}
    contrasts.refuse_repeats(images)
    for part in lesion.parts:
        name = part.image.name
        yield from contrasts.about_header(part, images[name], files.recipe.images[name].b_value)
    yield from contrasts.about_order(images)


def _objections_to_tissue(files: LesionFiles, lesion: Lesion) -> Iterator[Objection]:
    images = {source.name: files.image(source) for source in lesion.images}
    outlines = {part.image.name: files.mask(part.mask) for part in lesion.parts}
    yield from contrasts.about_copies(images, files.mask(lesion.parts[0].mask))
    if "t2" in images:
        yield from contrasts.about_t2(images["t2"], outlines["t2"])
    if "dwi" in images:
        yield from contrasts.about_dwi(images["dwi"], outlines["dwi"])
    if "adc" in images:
        yield from contrasts.about_adc(images["adc"], outlines["adc"])
    if "adc" in images and "t2" in images:
        yield from contrasts.about_adc_beside_t2(images["adc"], images["t2"], outlines["adc"])


def _objections_to_references(files: LesionFiles, lesion: Lesion, gland: Volume | None) -> Iterator[Objection]:
    references = {part: files.mask(part.reference) for part in lesion.parts if part.reference}
    if gland:
        yield from checks.about_gland(gland, references.values())
    for part, reference in references.items():
        if (name := part.image.name) == "image":  # it may be any organ
            continue
        image, outline = files.image(part.image), files.mask(part.mask)
        if name != "adc" and files.recipe.images[name].parameters.setting.normalize_method == "referenceMean":
            yield from contrasts.about_zero(name, image, outline)
        yield from checks.about_reference(name, image, outline, reference)
