"""The inventory of a DICOM export, and the manifest that `scan` drafts from it."""
