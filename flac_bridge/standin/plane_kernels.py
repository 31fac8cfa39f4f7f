"""One explicit cycle in plane strain, in the x-z plane, with a time step of 1.

A zone abcd has five stress points, which are a brick's five tetrahedra without their out-of-plane shear: the
triangles abd, bcd, abc and acd, each with a third of its own area, and the zone's mean gradient, with a third of
the zone's. A node is a gridpoint of the front face, and its twin on the back.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from egsc_core.arrays import Array, Indices
from egsc_core.materials import stress_update as su
from egsc_core.materials.compiling import compilers
from egsc_core.materials.stress_update import elastic_margin
from flac_bridge.standin import zone_kernels
from flac_bridge.standin.zone_kernels import Materials, advance_point, finish_zone

kernel, lean_kernel, inlined_kernel = compilers(Path(__file__), Path(zone_kernels.__file__))

# A row of `Section.shapes`: b, c and d as seen from a; 1/(2A) of each point; the area; its elastic margin.
INVERSES, AREA, MARGIN = 6, 11, 12


class Section(NamedTuple):
    corners: (
        np.ndarray
    )  # for each live zone, its nodes a, b, c, d, anticlockwise. Unsigned, which spares a check.
    shapes: Array
    pore_pressure: Array
    thickness: float


class Nodes(NamedTuple):
    gridpoints: np.ndarray  # the front one and the back one
    mobility: Array  # 1/mass in x and z, or 0 where the velocity is fixed
    loads: Array
    motion: Array  # the velocity in x and z
    travel: Array  # in these cycles
    forces: Array
    totals: Array  # Σ⟨f⟩ in the last cycle
    damping: float


class Beams(NamedTuple):
    ends: Indices  # two nodes, and two joints: the rotation that the faces of one set share at a node
    shapes: Array  # the unit tangent, the length, EA/L and EI/L
    forces: Array
    joints: Array  # rows of spin, 1/inertia and moment


@inlined_kernel
def _spread(u: tuple, p: tuple, v: tuple, q: tuple) -> tuple[float, float, float]:
    """2A times εxx, εzz and γxz of the triangle (0, p, q), whose corners move by (0, u, v)."""
    shear = v[0] * p[0] - u[0] * q[0] + u[1] * q[1] - v[1] * p[1]
    return u[0] * q[1] - v[0] * p[1], v[1] * p[0] - u[1] * q[0], shear


@inlined_kernel
def _across(stress: tuple, edge: tuple) -> tuple[float, float]:
    """σ·n L, with n to the right of the edge."""
    return stress[0] * edge[1] - stress[2] * edge[0], stress[2] * edge[1] - stress[1] * edge[0]


@inlined_kernel
def _strain(spread: tuple, inverse: float, trace: float) -> tuple[float, float, float, float]:
    """εxx, εyy, εzz and εxz. A point keeps its own deviator, and takes the zone's `trace`."""
    xx, zz = spread[0] * inverse, spread[1] * inverse
    yy = (trace - xx - zz) * (1 / 3)
    return xx + yy, yy, zz + yy, spread[2] * inverse / 2


@inlined_kernel
def _size(strain: tuple) -> float:
    """At least that of its largest principal value."""
    return abs(strain[0]) + abs(strain[2]) + abs(strain[3]) + abs(strain[1])


@inlined_kernel
def _add_elastic(stress: Array, point: int, strain: tuple, twice_shear: float, pressure: float) -> None:
    stress[point, 0] += pressure + twice_shear * strain[0]
    stress[point, 1] += pressure + twice_shear * strain[1]
    stress[point, 2] += pressure + twice_shear * strain[2]
    stress[point, 5] += twice_shear * strain[3]


@inlined_kernel
def _update_fully(zones: Materials, zone: int, strains: tuple, scratch: Array) -> float:
    """Returns the zone's new margin, which is 0 while any point is yielding."""
    strain, now = scratch[8], 0
    for point in range(5):
        strain[0], strain[1], strain[2], strain[5] = strains[point]
        advance_point(zones, zone, point, strain, scratch)
        now |= zones.state[zone, point] & su.YIELDING
    if now:
        finish_zone(zones, zone, scratch)
        return 0.0
    margin = np.inf
    for point in range(5):
        margin = min(margin, elastic_margin(zones.properties[zone], zones.stress[zone, point]))
    return margin


@inlined_kernel
def _push(nodes: Nodes, node: int, x: float, z: float, out_of_plane: float, measured: bool) -> None:
    nodes.forces[node, 0] += x
    nodes.forces[node, 1] += z
    if measured:
        nodes.totals[node] += abs(x) + abs(z) + out_of_plane


@inlined_kernel
def _zones(
    zones: Materials, section: Section, nodes: Nodes, moving: bool, measured: bool, scratch: Array
) -> None:
    motion = nodes.motion
    for row in range(len(zones.live)):
        zone, shape, corners = np.uint64(zones.live[row]), section.shapes[row], section.corners[row]
        na, nb, nc, nd = corners[0], corners[1], corners[2], corners[3]
        b, c, d = (shape[0], shape[1]), (shape[2], shape[3]), (shape[4], shape[5])
        if moving:
            ub = motion[nb, 0] - motion[na, 0], motion[nb, 1] - motion[na, 1]
            uc = motion[nc, 0] - motion[na, 0], motion[nc, 1] - motion[na, 1]
            ud = motion[nd, 0] - motion[na, 0], motion[nd, 1] - motion[na, 1]
            abd, abc, acd = _spread(ub, b, ud, d), _spread(ub, b, uc, c), _spread(uc, c, ud, d)
            whole = abc[0] + acd[0], abc[1] + acd[1], abc[2] + acd[2]
            bcd = whole[0] - abd[0], whole[1] - abd[1], whole[2] - abd[2]
            trace = (whole[0] + whole[1]) * shape[INVERSES + 4]
            e0, e1 = _strain(abd, shape[INVERSES], trace), _strain(bcd, shape[INVERSES + 1], trace)
            e2, e3 = _strain(abc, shape[INVERSES + 2], trace), _strain(acd, shape[INVERSES + 3], trace)
            e4 = _strain(whole, shape[INVERSES + 4], trace)
            twice = 2 * zones.properties[zone, su.SHEAR]
            pressure = (zones.properties[zone, su.BULK] - twice * (1 / 3)) * trace
            # Most zones are far from yield. Each step uses up some of that margin, and until it is gone is elastic.
            shape[MARGIN] -= abs(pressure) + twice * (_size(e0) + _size(e1) + _size(e2) + _size(e3))
            if shape[MARGIN] > 0:
                stress = zones.stress[zone]
                _add_elastic(stress, 0, e0, twice, pressure)
                _add_elastic(stress, 1, e1, twice, pressure)
                _add_elastic(stress, 2, e2, twice, pressure)
                _add_elastic(stress, 3, e3, twice, pressure)
                _add_elastic(stress, 4, e4, twice, pressure)
            else:
                shape[MARGIN] = _update_fully(zones, zone, (e0, e1, e2, e3, e4), scratch)
        # By virtual work. The strains of bcd and of the whole are sums of the other three, so these carry them.
        s, water = zones.stress[zone], 3 * section.pore_pressure[zone]
        rest = s[1, 0] + s[4, 0] - water, s[1, 2] + s[4, 2] - water, s[1, 5] + s[4, 5]
        on_abd = s[0, 0] - s[1, 0], s[0, 2] - s[1, 2], s[0, 5] - s[1, 5]
        on_abc = s[2, 0] + rest[0], s[2, 2] + rest[1], s[2, 5] + rest[2]
        on_acd = s[3, 0] + rest[0], s[3, 2] + rest[1], s[3, 5] + rest[2]
        b1, b2, c1 = _across(on_abd, d), _across(on_abc, c), _across(on_acd, d)
        c2, d1, d2 = _across(on_abc, b), _across(on_abd, b), _across(on_acd, c)
        sixth = section.thickness / 6
        bx, bz = -sixth * (b1[0] + b2[0]), -sixth * (b1[1] + b2[1])
        cx, cz = sixth * (c2[0] - c1[0]), sixth * (c2[1] - c1[1])
        dx, dz = sixth * (d1[0] + d2[0]), sixth * (d1[1] + d2[1])
        out_of_plane = abs(s[4, 1] - water / 3) * shape[AREA] / 2 if measured else 0.0
        _push(nodes, na, -bx - cx - dx, -bz - cz - dz, out_of_plane, measured)
        _push(nodes, nb, bx, bz, out_of_plane, measured)
        _push(nodes, nc, cx, cz, out_of_plane, measured)
        _push(nodes, nd, dx, dz, out_of_plane, measured)


@inlined_kernel
def _beams(beams: Beams, nodes: Nodes, moving: bool, measured: bool) -> None:
    """ΔN = (EA/L) Δu·t, and ΔM1 = (EI/L)(4θ1 + 2θ2 − 6ψ), with ψ = Δu·n/L the turn of the chord."""
    for beam in range(len(beams.ends)):
        ends, shape, forces = beams.ends[beam], beams.shapes[beam], beams.forces[beam]
        tx, tz, length = shape[0], shape[1], shape[2]
        if moving:
            ux = nodes.motion[ends[1], 0] - nodes.motion[ends[0], 0]
            uz = nodes.motion[ends[1], 1] - nodes.motion[ends[0], 1]
            chord = (uz * tx - ux * tz) / length
            first, second = beams.joints[ends[2], 0] - chord, beams.joints[ends[3], 0] - chord
            forces[0] += shape[3] * (ux * tx + uz * tz)
            forces[1] += shape[4] * (4 * first + 2 * second)
            forces[2] += shape[4] * (2 * first + 4 * second)
        shear = (forces[1] + forces[2]) / length
        x, z = forces[0] * tx + shear * tz, forces[0] * tz - shear * tx
        _push(nodes, ends[0], x, z, 0.0, measured)
        _push(nodes, ends[1], -x, -z, 0.0, measured)
        beams.joints[ends[2], 2] -= forces[1]
        beams.joints[ends[3], 2] -= forces[2]


@inlined_kernel
def _damped(force: float, velocity: float, damping: float) -> float:
    """Local damping: F − α |F| sign(v)."""
    return force - damping * np.copysign(force, velocity) * (velocity != 0)


@lean_kernel
def cycle_plane(
    zones: Materials,
    section: Section,
    nodes: Nodes,
    beams: Beams,
    velocity: Array,
    displacement: Array,
    cycles: int,
    scratch: Array,
) -> None:
    """Leaves the forces of the last cycle in `nodes`. With no cycles, it only works them out."""
    count = len(nodes.loads)
    forces, loads = nodes.forces.reshape(2 * count), nodes.loads.reshape(2 * count)
    motion, travel = nodes.motion.reshape(2 * count), nodes.travel.reshape(2 * count)
    mobility, joints = nodes.mobility.reshape(2 * count), beams.joints
    for node in range(count):
        nodes.totals[node] = abs(nodes.loads[node, 0]) + abs(nodes.loads[node, 1])
        for axis in range(2):
            nodes.motion[node, axis], nodes.travel[node, axis] = (
                velocity[nodes.gridpoints[node, 0], 2 * axis],
                0.0,
            )
    for cycle in range(max(cycles, 1)):
        for freedom in range(2 * count):
            forces[freedom] = loads[freedom]
        for joint in range(len(joints)):
            joints[joint, 2] = 0.0
        _zones(zones, section, nodes, cycles > 0, cycle >= cycles - 1, scratch)
        _beams(beams, nodes, cycles > 0, cycle >= cycles - 1)
        if cycles == 0:
            return
        for freedom in range(2 * count):
            motion[freedom] += mobility[freedom] * _damped(forces[freedom], motion[freedom], nodes.damping)
        for freedom in range(2 * count):
            travel[freedom] += motion[freedom]
        for joint in range(len(joints)):
            joints[joint, 0] += joints[joint, 1] * _damped(joints[joint, 2], joints[joint, 0], nodes.damping)
    for node in range(count):
        for twin in range(2):
            for axis in range(2):
                velocity[nodes.gridpoints[node, twin], 2 * axis] = nodes.motion[node, axis]
                displacement[nodes.gridpoints[node, twin], 2 * axis] += nodes.travel[node, axis]
