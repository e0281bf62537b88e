"""Images and masks from the files that scanners and segmentation programs write."""

from prebiopsy.errors import needs_extra

with needs_extra("imaging"):
    from prebiopsy.imaging.volumes import read_image

__all__ = ["read_image"]
