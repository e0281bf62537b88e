"""From candidate predictors to the design matrix."""
