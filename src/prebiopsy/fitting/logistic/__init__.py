"""Logistic regression, with selection, penalties and inference."""
