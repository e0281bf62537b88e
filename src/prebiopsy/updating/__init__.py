"""Recalibrating or refitting a finished model."""
