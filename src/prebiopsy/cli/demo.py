"""The `demo` command."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from prebiopsy.cli import SUCCESS
from prebiopsy.cli.arguments import add_out_flags
from prebiopsy.cli.terminal import progress_bars, say, show
from prebiopsy.errors import needs_extra
from prebiopsy.files.ownership import copy_folder
from prebiopsy.output.folder import REPORT
from prebiopsy.output.presenting import summary_blocks
from prebiopsy.output.saving import DEMO_DEVELOPMENT, demo_folders, save
from prebiopsy.shell import shell_word
from prebiopsy.studies.demo import COHORT_FILE, demo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_out_flags(parser, default="prebiopsy-demo", metavar="DIR", help="Default: %(default)s.")
    parser.add_argument("--mri", action="store_true", help="Instead, write a small synthetic MRI cohort for `extract`.")


def run(arguments: argparse.Namespace) -> int:
    if arguments.mri:
        manifest = _write_mri_cohort(Path(arguments.out, "synthetic-mri"), overwrite=arguments.overwrite)
        say("These images are synthetic. They show how the commands work and nothing about cancer.")
        features = shell_word(str(Path(arguments.out, "features.csv")))
        say(f"Next: prebiopsy extract {shell_word(str(manifest))} --recipe corsi_2022 --out {features}")
        return SUCCESS
    for folder in demo_folders(arguments.out, overwrite=arguments.overwrite):
        folder.check()
    with progress_bars() as progress:
        result = demo(progress=progress)
        report = save(result, arguments.out, overwrite=arguments.overwrite, progress=progress)
    show(summary_blocks(result))
    say(f"Simulated cohort: {Path(arguments.out, COHORT_FILE)}")
    say(f"A nomogram developed on it: {Path(arguments.out, DEMO_DEVELOPMENT, REPORT)}")
    say(f"Report: {report}")
    return SUCCESS


def _write_mri_cohort(folder: Path, *, overwrite: bool) -> Path:
    with needs_extra("imaging"):
        from prebiopsy.imaging.simulation import simulate_mri_cohort

    with TemporaryDirectory() as scratch:
        manifest = simulate_mri_cohort(scratch)
        copy_folder(Path(scratch), folder, overwrite=overwrite)
    return folder / manifest.name
