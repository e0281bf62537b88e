"""Models of many image features."""
