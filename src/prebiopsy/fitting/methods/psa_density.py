"""PSA density alone, which a model of features must beat. It is only ever a comparator."""

from dataclasses import dataclass, replace

from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.fitting.analysis import AnalysisPlan
from prebiopsy.fitting.comparison import PSA_DENSITY, Comparator
from prebiopsy.fitting.design.development_data import DevelopmentData
from prebiopsy.fitting.features.classifiers.algorithms import MARKER
from prebiopsy.fitting.features.classifiers.learners import FixedLearner
from prebiopsy.fitting.features.pool import FeaturePool
from prebiopsy.fitting.method import Workers
from prebiopsy.fitting.methods.classifier import ClassifierMethod, ClassifierOptions
from prebiopsy.fitting.options import FittingOptions
from prebiopsy.formulas.terms import FormulaParser
from prebiopsy.model.terms import Logarithm


@dataclass(frozen=True, kw_only=True)
class PsaDensityAlone(ClassifierMethod):
    analysis = AnalysisPlan()  # one clinical predictor needs no screening

    def add_default_candidates(self, pool: FeaturePool, parser: FormulaParser) -> None:
        parser.settle(VARIABLES["psa_density"])  # tables and comparisons then show the very values that it uses
        pool.add_clinical("psa_density", "usual", Logarithm(input="psa_density", log="ln"))

    def learner(self, options: ClassifierOptions, *, in_fold: bool) -> FixedLearner:
        return FixedLearner(MARKER)

    def account(self, candidate_count: int, options: ClassifierOptions) -> str:
        return "PSA density alone was calibrated by logistic regression on its logarithm."

    def comparator(self, data: DevelopmentData, options: FittingOptions, workers: Workers) -> Comparator:
        return replace(super().comparator(data, options, workers), associations=())


PSA_DENSITY_ALONE = PsaDensityAlone(name=PSA_DENSITY, label="PSA density alone")
