"""The report on a radiomics model."""
