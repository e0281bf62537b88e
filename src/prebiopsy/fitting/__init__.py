"""Procedures that turn a cohort into a model, and the one engine that resamples them whole."""
