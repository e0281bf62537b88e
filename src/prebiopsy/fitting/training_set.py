"""The rows that a model is fitted on, with the cohort that they came from."""

from dataclasses import dataclass

from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.fitting.design.development_data import DevelopmentData
from prebiopsy.prediction.sample import Sample


@dataclass(frozen=True)
class TrainingSet:
    cohort: BiopsyCohort
    sample: Sample  # which of the cohort's rows
    data: DevelopmentData  # the method's candidates in those rows
