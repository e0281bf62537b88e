"""Measuring every lesion of a manifest, in parallel and from the cache where it can."""

import json
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike
from prebiopsy.progress import Progress, silent
from prebiopsy.radiomics.batch import workers
from prebiopsy.radiomics.batch.cases import Case, Outcome, run_group, sharing_images
from prebiopsy.radiomics.batch.manifest import case_from, folder_of, input_cells, with_gland_volumes
from prebiopsy.radiomics.batch.resuming import Cache
from prebiopsy.radiomics.batch.sharing import shareable
from prebiopsy.radiomics.perturbation_settings import UNPERTURBED, Perturbing
from prebiopsy.radiomics.recipes import Recipe
from prebiopsy.tables.table import Table


@dataclass(frozen=True)
class MeasuredManifest:
    manifest: Table  # as it may be shared
    outcomes: tuple[Outcome, ...]  # one for each row, in the manifest's order
    reused: int  # rows that came from the cache


def measure_manifest(
    manifest: Table,
    recipe: Recipe,
    *,
    perturbing: Perturbing = UNPERTURBED,
    jobs: int = -1,
    scheduler: str | None = None,
    cache: PathLike | None = None,
    progress: Progress = silent,
) -> MeasuredManifest:
    """A row that fails gets the cause as its status, and the others go on."""
    from joblib import effective_n_jobs

    kept = Cache(Path(cache), recipe, perturbing) if cache else None
    outcomes: dict[int, Outcome] = {}
    to_run: list[Case] = []
    for position, cells in enumerate(input_cells(manifest, recipe)):
        try:
            case = case_from(manifest, position, cells, recipe)
        except InputError as error:
            outcomes[position] = Outcome(error.without_options())
            continue
        if kept and (stored := kept.load(case)):
            outcomes[position] = stored
        else:
            to_run.append(case)
        progress("Checking files", position + 1, len(manifest))
    reused = sum(outcome.ok for outcome in outcomes.values())

    task = partial(run_group, json.dumps(recipe.to_dict()), folder_of(manifest), perturbing=perturbing)
    groups = sharing_images(to_run)
    if scheduler and groups:
        running = workers.on_cluster(task, groups, scheduler)
    elif len(groups) == 1 and not reused:
        # One man is not worth starting a worker for. One left over from an earlier run may be what ended it.
        running = workers.locally(task, groups, jobs=1)
    else:
        running = workers.locally(task, groups, jobs=effective_n_jobs(jobs))
    progress("Lesions", len(outcomes), len(manifest))
    with closing(running):
        for group, results in running:
            for case, outcome in zip(group, results, strict=True):
                outcomes[case.position] = outcome
                if kept:
                    kept.store(case, outcome)
            progress("Lesions", len(outcomes), len(manifest))

    # A disk that is offline fails every row, and must not empty the cache.
    if kept and all(outcome.ok for outcome in outcomes.values()):
        kept.drop_unused()
    shared, in_order = shareable(manifest, [outcomes[position] for position in range(len(manifest))])
    return MeasuredManifest(with_gland_volumes(shared, [each.gland_ml for each in in_order]), in_order, reused)
