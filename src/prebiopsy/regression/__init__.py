"""Logistic regression for many resamples at once. A single fit is a batch of one."""
