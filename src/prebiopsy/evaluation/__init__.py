"""Evaluation of risks: discrimination, calibration, net benefit, thresholds and sample size.

The functions here take outcomes and risks from any source, as lists, arrays or pandas Series.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that importing one module of this package does not bring pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
