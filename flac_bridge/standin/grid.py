"""Gridpoints and brick zones, and their geometry."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from egsc_core.arrays import Array, Indices, Mask
from flac_bridge.standin.columns import Columns, Gridpoints, Zones
from flac_bridge.standin.fish.values import Pointer
from flac_bridge.standin.refusal import Refusal

MAX_ZONES = 200_000
CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]])
# Two overlays of five tetrahedra, each positively oriented.
TETRAHEDRA = np.array(
    [[int(corner) for corner in each] for each in "0123 4217 5327 6137 1237 1406 2045 3560 7654 0456".split()]  # noqa: SIM905
)
# Anticlockwise from outside.
SIDES = np.array([[0, 3, 5, 2], [1, 4, 7, 6], [0, 1, 6, 3], [2, 5, 7, 4], [0, 2, 4, 1], [3, 6, 7, 5]])
ROWS, COLUMNS = [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]  # of xx, yy, zz, xy, yz, xz in a matrix
MATRIX = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2]])


@dataclass
class Grid:
    """Its geometry is worked out once, so a change of shape makes a new grid."""

    gridpoints: Gridpoints = field(default_factory=Gridpoints)
    zones: Zones = field(default_factory=Zones)
    generation: int = 0

    def members(self, kind: str) -> Columns:
        return self.zones if kind == "zone" else self.gridpoints

    def index(self, pointer: Pointer) -> Any:
        if pointer.generation != self.generation:
            raise Refusal(f"this pointer to a {pointer.kind} is from before zones were deleted.")
        return pointer.index

    def find(self, kind: str, number: int) -> int | None:
        return next(iter(np.flatnonzero(self.members(kind).ids == number).tolist()), None)

    def nearest(self, kind: str, point: Array) -> int | None:
        positions = self.centroids if kind == "zone" else self.gridpoints.position
        return int(((positions - point) ** 2).sum(axis=1).argmin()) if len(positions) else None

    def containing(self, point: Array) -> int | None:
        first = self.gridpoints.position[self.zones.corners[:, TETRAHEDRA[:, 0]]]
        weights = np.einsum("ztnx,ztx->ztn", self.tetrahedra[1], point - first) + np.eye(4)[0]
        return next(iter(np.flatnonzero((weights > -1e-9).all(axis=2).any(axis=1)).tolist()), None)

    def with_zones(
        self, positions: Array, corners: Indices, ids: tuple[Indices, Indices] | None = None
    ) -> "Grid":
        """`corners` index `positions`. Without the gridpoints' and zones' `ids`, gridpoints that touch merge."""
        if len(self.zones) + len(corners) > MAX_ZONES:
            raise Refusal(f"the stand-in takes at most {MAX_ZONES} zones.")
        old, new = self.gridpoints, np.ones(len(positions), dtype=bool)
        places = np.zeros(len(positions), dtype=np.int64)
        if ids is None and len(old):
            from scipy.spatial import KDTree

            touching = 1e-7 * np.ptp(positions, axis=0).max()
            distances, nearest = KDTree(positions).query(old.position, distance_upper_bound=touching)
            shared = np.flatnonzero(np.isfinite(distances))
            new[nearest[shared]], places[nearest[shared]] = False, shared
        places[new] = len(old) + np.arange(new.sum())
        ids = ids or (old.next_ids(int(new.sum())), self.zones.next_ids(len(corners)))
        points = self.zones.shares.shape[1]
        shares = np.full((len(corners), points), 1 / points)
        grid = Grid(
            old.extended(ids[0], position=positions[new]),
            self.zones.extended(ids[1], corners=places[corners], shares=shares),
            self.generation,
        )
        for kind in ("zone", "gridpoint"):
            numbers, counts = np.unique(grid.members(kind).ids, return_counts=True)
            if counts.max(initial=0) > 1:
                raise Refusal(f"two {kind}s have the id {numbers[counts.argmax()]}.")
        Grid(grid.gridpoints, grid.zones.kept(np.arange(len(grid.zones)) >= len(self.zones))).validated()
        return grid

    def without(self, zones: Mask) -> "Grid":
        left = self.zones.kept(~zones)
        used = np.bincount(left.corners.ravel(), minlength=len(self.gridpoints)) > 0
        left.corners = (np.cumsum(used) - 1)[left.corners]
        return Grid(self.gridpoints.kept(used), left, self.generation + 1)

    def validated(self) -> "Grid":
        if not (sound := (self.tetrahedra[0] > 0).all(axis=1)).all():
            raise Refusal(
                f"zone {self.zones.ids[sound.argmin()]} has illegal geometry: it is flat or inside out."
            )
        return self

    @cached_property
    def tetrahedra(self) -> tuple[Array, Array]:
        """Their volumes, zones × 10, and the gradients of their shape functions, zones × 10 × 4 × 3."""
        volumes, gradients = np.empty((len(self.zones), 10)), np.empty((len(self.zones), 10, 4, 3))
        for place, nodes in enumerate(TETRAHEDRA):
            points = self.gridpoints.position[self.zones.corners[:, nodes]]
            edges = points[:, 1:] - points[:, :1]
            normals = np.cross(np.roll(edges, -1, axis=1), np.roll(edges, -2, axis=1))
            volumes[:, place] = (normals[:, 0] * edges[:, 0]).sum(axis=1) / 6
            with np.errstate(all="ignore"):
                gradients[:, place, 1:] = normals / (6 * volumes[:, place, None, None])
                gradients[:, place, 0] = -gradients[:, place, 1:].sum(axis=1)
        return volumes, gradients

    @cached_property
    def volumes(self) -> Array:
        return self.tetrahedra[0].sum(axis=1) / 2

    @cached_property
    def centroids(self) -> Array:
        return self.gridpoints.position[self.zones.corners].mean(axis=1)

    @cached_property
    def tolerance(self) -> float:
        return 1e-6 * float(np.cbrt(self.volumes.min())) if len(self.zones) else 0.0

    @cached_property
    def faces(self) -> Indices:
        """Zones × 6 × 4 gridpoints."""
        return self.zones.corners[:, SIDES]

    @cached_property
    def face_areas(self) -> Array:
        """Zones × 6 vectors, pointing out."""
        points = self.gridpoints.position[self.faces]
        return np.cross(points[:, :, 2] - points[:, :, 0], points[:, :, 3] - points[:, :, 1]) / 2

    @cached_property
    def neighbours(self) -> Indices:
        """Zones × 6: the zone across each side, or −1."""
        keys = np.sort(self.faces.reshape(-1, 4), axis=1)
        order = np.lexsort(keys.T)
        paired = np.flatnonzero((keys[order[1:]] == keys[order[:-1]]).all(axis=1))
        across = np.full(len(keys), -1)
        across[order[paired]], across[order[paired + 1]] = order[paired + 1] // 6, order[paired] // 6
        return across.reshape(-1, 6)

    def strains(self, motion: Array, index: Any = slice(None)) -> Array:
        """Of each tetrahedron: sym Σ u ⊗ ∇N, with tensor shear components."""
        gradient = (
            motion[self.zones.corners[index][..., TETRAHEDRA]].swapaxes(-1, -2) @ self.tetrahedra[1][index]
        )
        return (gradient[..., ROWS, COLUMNS] + gradient[..., COLUMNS, ROWS]) / 2

    def strain(self, index: Any) -> Array:
        """The zones' total strain, from the displacements as they stand."""
        volumes = self.tetrahedra[0][index][..., None]
        return (self.strains(self.gridpoints.displacement, index) * volumes).sum(axis=-2) / volumes.sum(
            axis=-2
        )

    def gather(self, values: Array, nodes: Indices) -> Array:
        """At each gridpoint, the sum of the vectors that `nodes` assigns to it."""
        flat = np.broadcast_to(values, (*nodes.shape, values.shape[-1])).reshape(nodes.size, values.shape[-1])
        return np.array(
            [np.bincount(nodes.ravel(), each, len(self.gridpoints)) for each in flat.T], dtype=float
        ).T
