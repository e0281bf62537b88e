"""The model format, its one evaluator and the catalogue of published models."""
