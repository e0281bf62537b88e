"""The methods that fit a new model."""
