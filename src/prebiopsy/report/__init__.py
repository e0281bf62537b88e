"""Presenting results: sentences, tables, figures, HTML and Word."""
