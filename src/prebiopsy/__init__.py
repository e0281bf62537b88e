"""Apply, validate, update and develop pre-biopsy risk models for prostate cancer."""
