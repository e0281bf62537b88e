"""External validation: evaluating finished models on men who are new to them."""
