"""The neighbours of a region's voxels. They depend on the mask alone, so all derived images share them."""

from functools import cache, cached_property
from itertools import product

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.radiomics.kernels.discretise import Integers, Unsigned
from prebiopsy.radiomics.preparation.grids import Voxels, check_voxel_count, flat_positions

_NORMS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}


class Neighbours:
    """The region in a flat array with a margin of zeros, where each direction is one positive step.

    The margin is as wide as the longest offset, so no step from a voxel of the region, forward or back,
    leaves the array or wraps to another row. The kernels rely on that and check no bounds.
    """

    def __init__(self, inside: Voxels, spacing_mm: Floats, distances: tuple[int, ...], flat_axis: int | None) -> None:
        self._inside, self._spacing_mm = inside, spacing_mm
        self._distances, self._flat_axis = distances, flat_axis
        margins = tuple(min(max(distances), size - 1) for size in inside.shape)
        shape = tuple(size + 2 * margin for size, margin in zip(inside.shape, margins, strict=True))
        check_voxel_count(shape, "Resample to a coarser grid.")
        positions = flat_positions(inside, shape, margins)
        self._padded = np.zeros(shape[0] * shape[1] * shape[2], bool)
        self._padded[positions] = True
        self._strides: Integers = np.array([shape[1] * shape[2], shape[2], 1])
        self.voxels: Unsigned = positions.astype(np.uint32)
        self.longest_run = max(inside.shape)

    def laid_out(self, values: Voxels) -> Unsigned:
        """Place one positive value per voxel in the flat array, with 0 outside the region."""
        array = np.zeros(len(self._padded), np.uint32)
        array[self._padded] = values
        return array

    @cached_property
    def pair_steps(self) -> Integers:
        """The directions at the chosen distances in which the region has a pair of voxels."""
        return self._pair_offsets @ self._strides

    @cached_property
    def run_steps(self) -> Integers:
        """The directions between touching voxels in which some line meets the region twice."""
        return self._run_offsets @ self._strides

    def pair_weights(self, norm: str) -> Floats:
        squares = self._lengths_mm(self._pair_offsets, norm) ** 2
        return np.asarray(np.exp(squares.min() - squares))  # exp(−d²), scaled so that it cannot underflow

    def run_weights(self, norm: str) -> Floats:
        return self._lengths_mm(self._run_offsets, norm)

    @cached_property
    def _pair_offsets(self) -> Integers:
        offsets = self._offsets_in_box(self._distances)
        return offsets[[self._has_pair(step) for step in (offsets @ self._strides).tolist()]]

    @cached_property
    def _run_offsets(self) -> Integers:
        offsets = self._offsets_in_box((1,))
        steps = (offsets @ self._strides).tolist()
        return offsets[[self._has_pair(s) or self._shares_a_line(o) for s, o in zip(steps, offsets, strict=True)]]

    def _offsets_in_box(self, distances: tuple[int, ...]) -> Integers:
        offsets = _half_offsets(distances, self._flat_axis)
        return np.asarray(offsets[(np.abs(offsets) < self._inside.shape).all(axis=1)])

    def _has_pair(self, step: int) -> bool:
        middle = int(self.voxels[len(self.voxels) // 2])  # nearly always settles it
        return bool(self._padded[middle + step] or np.count_nonzero(self._padded[step:] & self._padded[:-step]))

    def _shares_a_line(self, offset: Integers) -> bool:
        points = np.argwhere(self._inside)
        axis = np.flatnonzero(offset)[0]
        return len(np.unique(points - points[:, [axis]] * offset, axis=0)) < len(points)

    def _lengths_mm(self, offsets: Integers, norm: str) -> Floats:
        if norm == "no_weighting":
            return np.ones(len(offsets))
        return np.asarray(np.linalg.norm(offsets * self._spacing_mm, _NORMS[norm], axis=1))


@cache
def _half_offsets(distances: tuple[int, ...], flat_axis: int | None) -> Integers:
    """List one of each two opposite offsets whose largest component is among the distances."""
    reach = range(-max(distances), max(distances) + 1)
    return np.array(
        [
            offset
            for offset in product(reach, repeat=3)
            if offset > (0, 0, 0)
            and max(map(abs, offset)) in distances
            and (flat_axis is None or not offset[flat_axis])
        ]
    )
