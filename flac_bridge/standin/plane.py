"""A model that is one zone thick along y, made ready for the plane-strain kernel."""

import numpy as np

from egsc_core.arrays import Array, Indices
from egsc_core.materials import stress_update as su
from flac_bridge.standin.balance import Balance
from flac_bridge.standin.grid import TETRAHEDRA
from flac_bridge.standin.model import Model
from flac_bridge.standin.plane_kernels import MARGIN, Beams, Nodes, Section, cycle_plane
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.zone_kernels import Materials, new_scratch

_SCOPE = "the stand-in solves only zones whose gridpoints are all fixed, and plane strain in a grid one zone thick along y"
_PLANE = [0, 2]


class Plane:
    def __init__(self, model: Model) -> None:
        self.model, self.scratch = model, new_scratch()
        grid, live = model.grid, model.live
        gridpoints, lining = grid.gridpoints, model.lining
        front, back = self._faces()
        twins = np.zeros(len(gridpoints), dtype=np.int64)
        twins[front] = back
        used = np.unique(front[live])
        self.pairs = np.column_stack([used, twins[used]])
        self.node_of = np.full(len(gridpoints), -1)
        self.node_of[self.pairs] = np.arange(len(used))[:, None]
        self._check_fixity()

        points = gridpoints.position[front][..., _PLANE]
        b, c, d = (points[:, 1:] - points[:, :1]).swapaxes(0, 1)
        abd, abc, acd = _cross(b, d), _cross(b, c), _cross(c, d)
        doubled = np.column_stack([abd, abc + acd - abd, abc, acd, abc + acd])
        self.shares = doubled / (3 * doubled[:, 4:])
        shapes = np.column_stack([b, c, d, 1 / doubled, doubled[:, 4] / 2, np.zeros(len(b))])
        thickness = float(np.ptp(gridpoints.position[:, 1]))
        corners = self.node_of[front[live]]
        self.section = Section(corners.astype(np.uint32), shapes[live], grid.zones.pore_pressure, thickness)

        masses = self._masses()
        self.beams = self._beams(masses) if len(lining) else _no_beams()
        mobility = np.ascontiguousarray(~gridpoints.fixed[used][:, _PLANE] / masses[:, None])
        loads, motion, travel, forces = np.zeros((4, len(used), 2))
        self.nodes = Nodes(
            self.pairs.astype(np.uint32),
            mobility,
            loads,
            motion,
            travel,
            forces,
            np.zeros(len(used)),
            model.damping,
        )
        self.reload()
        members = np.bincount(np.r_[corners.ravel(), self.beams.ends[:, :2].ravel()])
        self.several = (members + loads.any(axis=1) > 1)[self.node_of] & (self.node_of >= 0)
        self.free = ~gridpoints.fixed

    def _faces(self) -> tuple[Indices, Indices]:
        """Each zone's gridpoints on the front, anticlockwise in (x, z), and their twins on the back."""
        grid = self.model.grid
        position, rows = grid.gridpoints.position, np.arange(len(grid.zones))
        y = position[grid.faces, 1]
        sides = [(np.abs(y - level) <= grid.tolerance).all(axis=2) for level in (y.min(), y.max())]
        front, back = (grid.faces[rows, side.argmax(axis=1)] for side in sides)
        gaps = np.abs(position[front][:, :, None] - position[back][:, None])[..., _PLANE].sum(axis=3)
        straight = (
            sides[0].any(axis=1) & sides[1].any(axis=1) & (gaps.min(axis=2) <= grid.tolerance).all(axis=1)
        )
        if not straight.all():
            raise Refusal(
                f"{_SCOPE}, but zone {grid.zones.ids[straight.argmin()]} does not span it squarely."
            )
        return front, np.take_along_axis(back, gaps.argmin(axis=2), axis=1)

    def _check_fixity(self) -> None:
        gridpoints = self.model.grid.gridpoints
        fixed, velocity = gridpoints.fixed[self.pairs], gridpoints.velocity[self.pairs]
        for faulty, cause in (
            (~fixed[..., 1] | (velocity[..., 1] != 0), "does not have velocity-y fixed at 0"),
            ((fixed[:, :1] != fixed) | (velocity[:, :1] != velocity), "is not held and moved as its twin is"),
        ):
            if (faulty := faulty.reshape(len(fixed), 2, -1).any(axis=2)).any():
                raise Refusal(f"{_SCOPE}, but gridpoint {gridpoints.ids[self.pairs[faulty][0]]} {cause}.")
        if self.model.gravity[1] or self.model.dynamic:
            raise Refusal(f"{_SCOPE}, in static mode and with no gravity along y.")

    def _masses(self) -> Array:
        """Each tetrahedron gives each of its nodes (K + 4G/3) V max(∂N/∂xi)².

        A slab counts as at least a fifth as thick as its median zone is wide. A thinner one would only be slower.
        """
        grid, live = self.model.grid, self.model.live
        (volumes, gradients), own = grid.tetrahedra, grid.zones.properties
        stiffness = (own[:, su.BULK] + 4 * own[:, su.SHEAR] / 3)[:, None] * volumes
        thickness = np.ptp(grid.gridpoints.position[:, 1])
        gradients = gradients * [1, min(5 * thickness / np.median(np.sqrt(grid.volumes / thickness)), 1), 1]
        shares = stiffness[..., None] * np.maximum(gradients.max(axis=3), -gradients.min(axis=3)) ** 2
        return grid.gather(shares[live, ..., None], grid.zones.corners[live][:, TETRAHEDRA])[
            self.pairs, 0
        ].sum(axis=1)

    def _beams(self, masses: Array) -> Beams:
        """A face is a beam with EA = Et/(1 − ν²) and EI = Et³/(12(1 − ν²)) per width. Adds to `masses`."""
        lining, position = self.model.lining, self.model.grid.gridpoints.position
        nodes = np.sort(self.node_of[lining.corners], axis=1)
        if (nodes < 0).any() or (nodes[:, ::2] != nodes[:, 1::2]).any():
            raise Refusal(
                "the stand-in needs every shell to span the model's thickness, on the face of a live zone."
            )
        if not lining.held[..., [1, 3, 5]].all():
            raise Refusal(
                "plane strain needs every shell node fixed in velocity-y, rotation-x and rotation-z."
            )
        gridpoints = self.model.grid.gridpoints
        still = (gridpoints.fixed & (gridpoints.velocity == 0))[lining.corners]
        if (lining.held[..., :3] & ~still).any():
            raise Refusal(
                "the stand-in ties a shell node to its gridpoint, so it can be fixed only where that is."
            )
        young, poisson, depth, _ = lining.section.T
        if not (young * depth > 0).all():
            raise Refusal("a shell has no Young's modulus or no thickness.")
        ends = nodes[:, ::2]
        chords = np.diff(position[self.pairs[ends, 0]][..., _PLANE], axis=1)[:, 0]
        length = np.linalg.norm(chords, axis=1)
        axial = young * depth * self.section.thickness / (1 - poisson**2) / length
        bending = axial * depth**2 / 12
        np.add.at(masses, ends, (axial + 24 * bending / length**2)[:, None])
        joints = np.unique(lining.ids[:, None] * len(masses) + ends, return_inverse=True)[1].reshape(-1, 2)
        table = np.zeros((joints.max() + 1, 3))
        table[joints, 0], table[:, 1] = (
            lining.spin,
            1 / np.bincount(joints.ravel(), np.repeat(6 * bending, 2)),
        )
        clamped = lining.held[..., 4][:, None] & (self.node_of[lining.corners][:, None] == ends[..., None])
        table[joints[clamped.any(axis=2)], :2] = 0.0
        shapes = np.column_stack([chords / length[:, None], length, axial, bending])
        return Beams(np.column_stack([ends, joints]).copy(), shapes.copy(), lining.forces, table)

    def reload(self) -> None:
        """After the weight of some zones has changed."""
        model, loads = self.model, self.nodes.loads
        loads[:] = model.loads()[self.pairs].sum(axis=1)[:, _PLANE]
        masses = model.lining.section[:, 2:].prod(axis=1) * self.beams.shapes[:, 2] * self.section.thickness
        np.add.at(loads, self.beams.ends[:, :2], masses[:, None, None] * np.array(model.gravity)[_PLANE] / 2)

    def forget(self) -> None:
        """After anything but cycling has changed a zone's properties or stress."""
        self.section.shapes[:, MARGIN] = 0.0

    def step(self, zones: Materials, cycles: int) -> None:
        gridpoints, beams = self.model.grid.gridpoints, self.beams
        motion = gridpoints.velocity, gridpoints.displacement
        cycle_plane(zones, self.section, self.nodes, beams, *motion, cycles, self.scratch)
        self.model.lining.spin[:] = beams.joints[beams.ends[:, 2:], 0]

    def balance(self) -> Balance:
        """Of the last cycle. The reactions along y are left out of the forces."""
        halves = np.zeros((len(self.pairs) + 1, 4))
        halves[:-1, :3:2], halves[:-1, 3] = self.nodes.forces, self.nodes.totals
        halves = halves.take(self.node_of, axis=0) / 2
        if not np.isfinite(halves.sum()):
            raise Refusal("the forces are no longer finite: the model is unstable.")
        return Balance(halves[:, :3], halves[:, 3], self.free, self.several)


def _cross(first: Array, second: Array) -> Array:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]


def _no_beams() -> Beams:
    return Beams(np.zeros((0, 4), dtype=np.int64), np.zeros((0, 5)), np.zeros((0, 3)), np.zeros((0, 3)))
