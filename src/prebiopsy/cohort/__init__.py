"""Spreadsheets as clinics keep them: reading, matching columns to variables, the ledger, and writing."""

from prebiopsy.cohort.reading import TableSource, read_table
from prebiopsy.cohort.table import Table
from prebiopsy.cohort.writing import write_table

__all__ = ["Table", "TableSource", "read_table", "write_table"]
