"""Procedures for many features and few men: screening, classifiers and their calibration."""
