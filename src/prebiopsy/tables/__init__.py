"""From files to cells and back. No cell is interpreted here."""
