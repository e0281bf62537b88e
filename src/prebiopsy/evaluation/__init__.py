"""How good risks are: discrimination, calibration, net benefit, thresholds and sample size."""
