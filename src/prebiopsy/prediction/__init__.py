"""Applying a model to a cohort or to one man, and who is eligible for it."""
