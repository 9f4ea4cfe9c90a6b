"""Counting lesions found, and false detections.

Lesions fill a sliver of a photograph, so they are handled as runs of pixels along its rows.
"""

import numpy as np

from exudask.arrays import Array


class Lesions:
    """The 8-connected parts of a mask, from its `np.flatnonzero` and its width."""

    def __init__(self, pixels: Array, width: int) -> None:
        from scipy.sparse import csgraph, csr_array

        places = pixels + pixels // width  # A gap after each row keeps it from joining the next.
        breaks = np.diff(places, prepend=-2, append=-2) != 1
        self._starts, self._ends = places[breaks[:-1]], places[breaks[1:]] + 1
        upper, lower = self._overlaps(self._starts + width, self._ends + width + 2)
        runs = len(self._starts)
        firsts = np.searchsorted(upper, np.arange(runs + 1))
        graph = csr_array((np.ones(len(lower)), lower, firsts), (runs, runs))
        self.count, self._lesion = csgraph.connected_components(graph, directed=False)

    def against(self, truth: Lesions) -> tuple[int, int, int]:
        """True lesions, those of them that these touch, and those of these that touch none."""
        ours, theirs = truth._overlaps(self._starts, self._ends)
        found, right = len(set(truth._lesion[theirs])), len(set(self._lesion[ours]))
        return truth.count, found, self.count - right

    def _overlaps(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Each pair of a given span and a run of ours that share a pixel."""
        first = np.searchsorted(self._ends, starts, side="right")
        counts = np.searchsorted(self._starts, ends) - first
        spans = np.repeat(np.arange(len(starts)), counts)
        return spans, np.arange(len(spans)) + (first + counts - counts.cumsum())[spans]
