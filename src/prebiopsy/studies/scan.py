"""Listing what a DICOM export holds, and drafting a manifest from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from prebiopsy.errors import InputError, Setting, needs_extra
from prebiopsy.files.reading import PathLike
from prebiopsy.options import UNCHECKED, command, option
from prebiopsy.result import RESULTS_VERSION, Result
from prebiopsy.studies.extract import WorkerOptions
from prebiopsy.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from prebiopsy.imaging.inventory.listing import ListedSeries
    from prebiopsy.imaging.inventory.manifest_draft import Needs, Row
    from prebiopsy.radiomics.recipes.format import RecipeLike
else:  # the options are defined without the imaging extra
    RecipeLike = str | Any


class ScanOptions(WorkerOptions):
    """The export."""

    folder: Annotated[PathLike, UNCHECKED] = Field(
        kw_only=False, exclude=True, title="FILE", description="A DICOM export, with any layout of subfolders."
    )
    recipe: Annotated[RecipeLike | None, UNCHECKED] = option(
        None, "NAME", "List and draft only what this recipe needs: a published recipe or a recipe file."
    )


@dataclass(frozen=True, repr=False)
class Scan(Result):
    """What a DICOM export holds, as `scan` returns it.

    Attributes
    ----------
    folder : Path
        The export.
    series : tuple
        Each series with its patient, study, contents, plane, size, b-values, segments and any problem.
    manifest : tuple of dict
        A row for each lesion, with whole paths and with empty cells to fill.
    unreadable : tuple of str
        The files that could not be read, each with its cause.
    notes : tuple of str
        What was left out.

    See Also
    --------
    scan : Makes one, and has an example.
    """

    folder: Path
    series: tuple["ListedSeries", ...]
    manifest: tuple["Row", ...]
    unreadable: tuple[str, ...]
    notes: tuple[str, ...]

    def to_frame(self) -> "pd.DataFrame":
        """The draft manifest.

        Returns
        -------
        DataFrame
            A row for each lesion, with whole paths. `extract` takes it once the column `to_do` is dealt with.
        """
        import pandas as pd

        return pd.DataFrame(self._manifest_texts())

    def _manifest_texts(self) -> list[dict[str, str]]:
        return [{column: str(cell) for column, cell in row.items()} for row in self.manifest]

    def _content(self) -> Mapping[str, object]:
        series = []
        for one in self.series:
            segments = [{"path": str(path), "number": each.number, "name": each.name} for path, each in one.segments]
            series.append(vars(one) | {"path": str(one.path), "segments": segments})
        return {
            "version": RESULTS_VERSION,
            "folder": str(self.folder),
            "series": series,
            "manifest": self._manifest_texts(),
            "unreadable": self.unreadable,
            "notes": self.notes,
        }


@command(ScanOptions)
def scan(options: ScanOptions) -> Scan:
    """List the studies and series under a folder, and draft a manifest for `extract`.

    Where two series or segments fit, the cell is left empty and the column `to_do` names them. The result repeats
    the descriptions in the headers, which may identify patients.

    Returns
    -------
    Scan
        `to_frame()` gives the draft manifest, and `prebiopsy.save` writes it.

    Examples
    --------
    >>> import shutil, tempfile
    >>> from pydicom import examples
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = shutil.copy(examples.mr.filename, folder)
    ...     found = scan(folder, jobs=1)
    >>> [(series.plane, series.size) for series in found.series]
    [('axial', '64 × 64 × 1')]
    """
    with needs_extra("imaging"):
        from prebiopsy.imaging.dicom.headers import find_series
        from prebiopsy.imaging.inventory.listing import list_studies
        from prebiopsy.imaging.inventory.manifest_draft import draft_manifest
        from prebiopsy.imaging.inventory.mask_files import with_mask_files

    needs = _recipe_needs(options.recipe)
    folder = Path(options.folder).absolute()
    if not folder.is_dir():
        raise InputError("not a folder.", place=str(folder), remedy="Name the folder of the export, unpacked.")
    found, unreadable = find_series(folder, jobs=options.jobs, progress=options.progress)
    if not found:
        remedy = "" if unreadable else "Check the path, and unpack any archive first."
        cause = "no readable DICOM file in it or below it."
        raise InputError(cause, place=str(folder), remedy=remedy, details=unreadable[:1])
    studies, unplaced = with_mask_files(list_studies(found), folder, options.progress)
    series, notes = [one for study in studies for one in study], []
    if options.recipe is not None:
        serving = [one for one in series if _is_wanted(one, needs)]
        if left_out := len(series) - len(serving):
            notes.append(f"Series that cannot serve the recipe are not listed: {left_out:,}.")
        series = serving
    if unplaced:
        files = listed((file.relative_to(folder) for file in unplaced), most=3)
        notes.append(f"These masks lie in no one study's folder, so add them by hand: {files}.")
    return Scan(
        folder=folder,
        series=tuple(series),
        manifest=draft_manifest(studies, folder, needs),
        unreadable=tuple(error.without_options() for error in unreadable),
        notes=tuple(notes),
    )


def _recipe_needs(given: "RecipeLike | None") -> "Needs":
    from prebiopsy.imaging.inventory.manifest_draft import Needs

    if given is None:
        return Needs()
    from prebiopsy.radiomics.recipes import load_recipe

    recipe = load_recipe(given)
    if "image" in recipe.images:
        raise InputError("it does not say which series it is for.", place=Setting("recipe"), remedy="Leave it out.")
    return Needs(
        images=tuple(recipe.needed),
        reference=any(parameters and parameters.setting.needs_reference for parameters in recipe.needed.values()),
        b_value=recipe.images["dwi"].b_value if "dwi" in recipe.needed else None,
    )


def _is_wanted(series: "ListedSeries", needs: "Needs") -> bool:
    """Whether to list a series for a recipe. An unreadable one without slices may be a mask, so it is listed."""
    is_mask = "mask" in series.contents or (series.problem and not series.plane)
    return bool(is_mask) or any(needs.served_by(series, contrast) for contrast in needs.images)
