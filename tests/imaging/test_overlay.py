import io

import numpy as np
from PIL import Image

from prebiopsy.imaging.geometry import image_from
from prebiopsy.imaging.overlay import overlays


def test_the_largest_slice_is_shown_with_the_outline_s_edge_in_colour():
    """A square of 40 mm in a view of 80 mm and 256 pixels has its edges between pixels 63 and 64, and 191 and 192."""
    mask, grid = np.zeros((4, 100, 100), np.uint8), np.diag([1.0, 1, 3, 1])
    mask[2, 30:70, 30:70] = mask[1, 45:55, 45:55] = 1
    ((caption, jpeg),) = overlays(image_from(np.zeros(mask.shape), grid), {"lesion": image_from(mask, grid)})
    red = np.array(Image.open(io.BytesIO(jpeg)))[..., 0] > 128
    assert caption == "slice 3 of 4"
    assert np.flatnonzero(red[128]).tolist() == np.flatnonzero(red[:, 128]).tolist() == [63, 64, 191, 192]
