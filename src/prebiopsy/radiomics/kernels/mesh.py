"""A mask's marching-cubes surface, summed cube by cube without being built.

A cube has eight neighbouring voxels as its corners. Bit 4z + 2y + x of its pattern says whether the corner
(z, y, x) is in the region, and the pattern alone decides the cube's triangles.
"""

from functools import cache

import numpy as np
from skimage.measure import marching_cubes

from prebiopsy.arrays import Floats
from prebiopsy.radiomics.kernels.discretise import Integers
from prebiopsy.radiomics.preparation.grids import Voxels

_PATTERNS = 256


def surface_cubes(padded: Voxels) -> tuple[Integers, Integers]:
    """Find the cubes that the surface crosses: the first corner [axis, cube] and the pattern of each.

    `padded` holds bytes of 0 and 1, with a border of 0.
    """
    _, rows, columns = padded.shape
    patterns = padded.ravel()
    for stride, weight in (1, 2), (columns, 4), (rows * columns, 16):
        patterns = patterns[:-stride] + weight * patterns[stride:]
    crossed = ((patterns != 0) & (patterns != _PATTERNS - 1)).nonzero()[0]
    return np.array(np.unravel_index(crossed, padded.shape)), patterns[crossed].astype(np.int64)


def volume_and_area(cubes: Integers, patterns: Integers, spacing_mm: Floats) -> tuple[float, float]:
    """Compute the mesh's volume and surface area.

    The volume is that of the tetrahedra between the triangles and the padded array's first voxel.
    """
    owners, normals, summed_normals, determinants = _triangles()
    counts, voxel_mm3 = np.bincount(patterns, minlength=_PATTERNS), spacing_mm.prod()
    area = counts[owners] @ np.sqrt(normals**2 @ (voxel_mm3 / spacing_mm) ** 2) / 2
    volume = counts @ determinants + (summed_normals.take(patterns, axis=1) * cubes).sum()
    return float(abs(volume) / 6 * voxel_mm3), float(area)


def vertices_in_half_steps(cubes: Integers, patterns: Integers) -> Integers:
    """Return the mesh's vertices [vertex, axis] in half voxels: the midpoints between voxels inside and outside."""
    vertices = []
    for axis, bit in enumerate((4, 2, 1)):
        midpoints = 2 * cubes.compress((patterns ^ patterns >> bit) & 1, axis=1)
        midpoints[axis] += 1
        vertices.append(midpoints)
    return np.ascontiguousarray(np.concatenate(vertices, axis=1).T)


@cache
def _triangles() -> tuple[Integers, Floats, Floats, Floats]:
    """Tabulate scikit-image's triangles in a unit cube.

    For each triangle, its pattern and its normal, whose length is twice its area. For each pattern, the sum
    of its normals [axis, pattern] and of the determinants of its triangles' corners.
    """
    # All cubes in a row, in one call; the cubes that form between them are dropped.
    corners = (np.arange(_PATTERNS)[:, None] >> np.arange(8)) & 1
    vertices, faces = marching_cubes(corners.reshape(-1, 2, 2), 0.5, method="lorensen")[:2]
    triangles = vertices[faces].astype(float)
    owners, depth = np.divmod(triangles[:, :, 0].mean(axis=1), 2)
    triangles[:, :, 0] -= 2 * owners[:, None]
    triangles, owners = triangles[depth < 1], owners[depth < 1].astype(np.int64)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    determinants = (triangles[:, 0] * normals).sum(axis=1)
    sums = np.array([np.bincount(owners, values, _PATTERNS) for values in (*normals.T, determinants)], float)
    return owners, normals, sums[:3], sums[3]
