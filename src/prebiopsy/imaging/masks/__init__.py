"""Masks from label maps, DICOM SEG and RTSTRUCT. `reading` chooses the reader."""
