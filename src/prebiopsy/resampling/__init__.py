"""The engine that repeats a whole procedure in bootstrap samples and folds."""
