"""Terms, criteria, policies and subgroups as users type them. Nothing is evaluated as code."""
