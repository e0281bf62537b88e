"""Radiomic features under PyRadiomics's names and parameter files, or by the IBSI's conventions."""

from prebiopsy.errors import needs_extra

with needs_extra("imaging"):
    from prebiopsy.radiomics.catalogue import describe
    from prebiopsy.radiomics.extraction import Measurement, RadiomicsWarning, features, measure
    from prebiopsy.radiomics.parameters import Parameters, feature_names, load_parameters

__all__ = [
    "Measurement",
    "Parameters",
    "RadiomicsWarning",
    "describe",
    "feature_names",
    "features",
    "load_parameters",
    "measure",
]
