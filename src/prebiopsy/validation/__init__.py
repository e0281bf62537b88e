"""External validation: judging finished models on men who are new to them."""
