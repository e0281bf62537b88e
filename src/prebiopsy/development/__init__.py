"""The cohort of a new model, its comparators and its model file."""
