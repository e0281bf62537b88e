"""From a table's cells to the men of a study: its columns, its structure, and who is counted."""
