"""Circles through the rim of a field of view: from its outline, or from a picture's edges."""

from typing import NamedTuple

import cv2
import numpy as np

from exudask.arrays import Array

# The square root lets the rim of a very dark fundus count as much as a bright one's.
_ROOT = np.rint(16 * np.sqrt(np.arange(256))).astype(np.uint8)
_TRIALS = np.random.default_rng(0).random((6000, 3))


class Circle(NamedTuple):
    x: float
    y: float
    radius: float


class Edges(NamedTuple):
    """`points` and their unit `normals` are (n, 2), x and y. `near` marks pixels beside a point."""

    points: Array
    normals: Array
    strengths: Array
    near: Array


def circle_of_outline(edge: Array, tolerance: float) -> Circle | None:
    """Fit the rim to an (n, 2) closed outline, ignoring straight cuts, the notch and shadows."""
    enclosing = cv2.minEnclosingCircle(cv2.convexHull(edge.astype(np.float32)))[1]
    on_cut = (edge < edge.min(0) + tolerance) | (edge > edge.max(0) - tolerance)
    rim = edge[~on_cut.any(1)]
    if len(rim) < 0.1 * len(edge):
        return None
    starts = np.linspace(0, len(rim), 24, endpoint=False)[:, None]
    spreads = [starts + len(rim) * share * np.arange(3) for share in (1 / 3, 1 / 5, 1 / 8)]
    trials = _through(rim[np.concatenate(spreads).astype(int) % len(rim)])
    best = trials[(np.abs(_misfit(trials, rim[::3])) < tolerance).sum(1).argmax()]
    best, near = _refine(best, rim, tolerance)
    # An oval or odd field has no such circle, and none of it may be cut away.
    spills = (_misfit(best[None], edge) > 2 * tolerance).mean() > 0.12
    if spills or near.mean() < 0.3 or not 0.8 * enclosing < best[2] < 1.4 * enclosing:
        return None
    return Circle(*best.tolist())


def find_edges(small: Array) -> Edges:
    """The sharp edges of a (y, x, 3) thumbnail, in whichever colour shows each best."""
    smooth = cv2.GaussianBlur(cv2.LUT(small, _ROOT), (5, 5), 1)
    across, down = (cv2.Sobel(smooth, cv2.CV_16S, *order) for order in ((1, 0), (0, 1)))
    marked = cv2.Canny(across, down, 30, 50, L2gradient=True)
    rows, columns = np.divmod(np.flatnonzero(marked), marked.shape[1])
    slopes = np.stack([across[rows, columns], down[rows, columns]], -1).astype(np.float32)
    lengths = np.hypot(slopes[..., 0], slopes[..., 1])
    steepest = np.arange(len(rows)), lengths.argmax(1)
    normals = slopes[steepest] / lengths[steepest][:, None]
    near = cv2.dilate(marked, np.ones((5, 5), np.uint8)) > 0
    return Edges(np.column_stack([columns, rows]) + 0.5, normals, lengths[steepest], near)


def circle_of_edges(edges: Edges) -> Circle | None:
    """The large circle that most edges follow. It needs no idea of the surround's colour."""
    height, width = edges.near.shape
    if len(edges.points) < 100:
        return None
    odds = np.cumsum(edges.strengths**2, dtype=float)
    triples = np.searchsorted(odds, _TRIALS * odds[-1])
    trials = _through(edges.points[triples])
    # The lower limit is above any optic disc.
    fits = (trials[:, 2] > 0.22 * min(height, width)) & (trials[:, 2] < 0.8 * max(height, width))
    fits &= _faces(trials[:, None], edges.points[triples], edges.normals[triples]).all(1)
    trials = trials[fits][:150]
    if not len(trials):
        return None
    sample = edges.points[:: 1 + len(edges.points) // 1500]
    best = trials[(np.abs(_misfit(trials, sample)) < 1.5).sum(1).argmax()]
    facing = edges.points[_faces(best, edges.points, edges.normals)]
    best, near = _refine(_refine(best, facing, 4)[0], facing, 1.5)

    angles = np.linspace(-np.pi, np.pi, 180, endpoint=False)
    round_it = best[:2] + best[2] * np.column_stack([np.cos(angles), np.sin(angles)])
    in_view = ((round_it > 0) & (round_it < (width, height))).all(1).sum()
    offsets = facing[near] - best[:2]
    counts = np.histogram(np.arctan2(offsets[:, 1], offsets[:, 0]), 180, (-np.pi, np.pi))[0]
    seen = counts > 0.5 * best[2] * 2 * np.pi / 180
    # One short arc may be a vessel. A rim shows on opposite sides.
    is_rim = seen.sum() > max(0.5 * in_view, 8) and abs(np.exp(1j * angles[seen]).mean()) < 0.6
    return Circle(*best.tolist()) if is_rim else None


def straight_cuts(edges: Edges, circle: Circle) -> tuple[float, float, float, float]:
    """Left, top, right and bottom: where a straight edge crosses the whole circle, if one does."""
    limits = []
    for axis, length in enumerate(edges.near.shape[::-1]):
        within = _misfit(np.array([circle]), edges.points)[0] < 0
        places = edges.points[within & (np.abs(edges.normals[:, axis]) > 0.97), axis].astype(int)
        counts = np.convolve(np.bincount(places, minlength=length), np.ones(2))[:length]
        offsets = np.arange(length) - circle[axis]
        chords = 2 * np.sqrt(np.maximum(circle.radius**2 - offsets**2, 0))
        cuts = np.flatnonzero((chords > 0.5 * circle.radius) & (counts > 0.7 * chords))
        before, after = cuts[cuts < circle[axis]], cuts[cuts > circle[axis]]
        limits.append((float(before.max(initial=-1) + 1), float(after.min(initial=length + 1) - 1)))
    (left, right), (top, bottom) = limits
    return left, top, right, bottom


def _through(triples: Array) -> Array:
    """The (n, 3) circles through (n, 3, 2) points. Points in a line give a huge one."""
    first, second, third = (triples[..., 0] + 1j * triples[..., 1]).T
    a, b = second - first, third - first
    area = (a.conj() * b).imag
    offset = (abs(a) ** 2 * b - abs(b) ** 2 * a) / (2j * np.where(area == 0, 1e-9, area))
    return np.column_stack([(first + offset).real, (first + offset).imag, abs(offset)])


def _misfit(circles: Array, points: Array) -> Array:
    """How far each point lies outside each circle: (circles, points)."""
    across, down = points[:, 0] - circles[:, :1], points[:, 1] - circles[:, 1:2]
    return np.asarray(np.sqrt(across**2 + down**2) - circles[:, 2:])


def _faces(circles: Array, points: Array, normals: Array) -> Array:
    """Whether the edge at each point runs along the circle."""
    offsets = points - circles[..., :2]
    return np.asarray((offsets * normals).sum(-1) ** 2 > 0.96 * (offsets**2).sum(-1))


def _refine(circle: Array, points: Array, tolerance: float) -> tuple[Array, Array]:
    """The least-squares circle through the points near `circle`, and which those are."""
    design, squares = np.column_stack([2 * points, np.ones(len(points))]), (points**2).sum(1)
    for _ in range(2):
        near = np.abs(_misfit(circle[None], points)[0]) < tolerance
        x, y, rest = np.linalg.lstsq(design[near], squares[near])[0]
        circle = np.array([x, y, np.sqrt(max(rest + x**2 + y**2, 0))])
    return circle, near
