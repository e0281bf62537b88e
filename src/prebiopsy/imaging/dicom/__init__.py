"""DICOM images: headers, the series and volumes in them, and their values."""
