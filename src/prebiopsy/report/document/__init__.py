"""A report as blocks, and their layout as HTML, Word and plain text."""
