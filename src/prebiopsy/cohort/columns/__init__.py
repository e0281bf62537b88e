"""Reading columns: which holds what, its values, and whether they are plausible."""
