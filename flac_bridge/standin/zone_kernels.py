"""What happens to a zone in a step, whatever its stress points: the core's update, then its averages and tables."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from egsc_core.arrays import Array, Indices
from egsc_core.materials import stress_update as su
from egsc_core.materials.compiling import compilers
from egsc_core.materials.softening import MEASURES, interpolate
from egsc_core.materials.stress_update import limit_tension, principal_stresses, set_property, update

kernel, lean_kernel, inlined_kernel = compilers(Path(__file__))

FAULTS = (
    "",
    "bulk and shear must be positive",
    "cohesion and tension cannot be negative",
    "friction must be at least 0 and below 90 degrees",
    "dilation cannot exceed friction",
    "flag-brittle cannot be combined with table-tension",
)


class Materials(NamedTuple):
    """The zones' own arrays, and the tables that they use."""

    live: Indices
    properties: Array
    stress: Array
    state: Indices
    shares: Array
    kappa: Array
    tables: Indices
    stale: np.ndarray
    first: Indices  # each table's first row of `points`
    points: Array


@inlined_kernel
def _table_value(zones: Materials, zone: int, slot: int) -> float:
    table = zones.tables[zone, slot]
    return interpolate(
        zones.points, zones.first[table], zones.first[table + 1], zones.kappa[zone, MEASURES[slot]]
    )


@inlined_kernel
def _fault(own: Array, tension_table: int) -> int:
    if not (own[su.BULK] > 0 and own[su.SHEAR] > 0):
        return 1
    for first in (su.COHESION, su.JOINT_COHESION):
        if own[first] < 0 or own[first + 3] < 0:
            return 2
        if not 0 <= own[first + 1] < 90:
            return 3
        if own[first + 2] > own[first + 1]:
            return 4
    return 5 if own[su.BRITTLE] and tension_table else 0


@lean_kernel
def initialise(zones: Materials) -> tuple[int, int]:
    """A table replaces the value that was typed. Returns a zone that FLAC3D would refuse, and its fault."""
    for zone in zones.live:
        own = zones.properties[zone]
        for slot in range(8):
            if zones.stale[zone, slot]:
                if zones.tables[zone, slot]:
                    own[slot] = _table_value(zones, zone, slot)
                set_property(own, slot, own[slot])
                zones.stale[zone, slot] = False
        fault = _fault(own, zones.tables[zone, su.TENSION])
        if fault > 0:
            return zone, fault
        limit_tension(own)
    return 0, 0


@inlined_kernel
def advance_point(zones: Materials, zone: int, point: int, strain: Array, scratch: Array) -> None:
    """Adds its share of the plastic strains to `scratch[0]`."""
    plastic, work = scratch[1], scratch[2:]
    own, stress = zones.properties[zone], zones.stress[zone, point]
    zones.state[zone, point] = update(own, stress, strain, zones.state[zone, point], plastic, work)
    for measure in range(4):
        scratch[0, measure] += zones.shares[zone, point] * plastic[measure]


@inlined_kernel
def finish_zone(zones: Materials, zone: int, scratch: Array) -> None:
    """Give every point the zone's mean pressure, and read the tables of the plastic strains that grew."""
    stress, own, mean = zones.stress[zone], zones.properties[zone], 0.0
    for point in range(len(stress)):
        mean += zones.shares[zone, point] * (stress[point, 0] + stress[point, 1] + stress[point, 2])
    for point in range(len(stress)):
        shift = (mean - stress[point, 0] - stress[point, 1] - stress[point, 2]) * (1 / 3)
        for axis in range(3):
            stress[point, axis] += shift
    for measure in range(4):
        zones.kappa[zone, measure] += scratch[0, measure]
    for slot in range(8):
        if zones.tables[zone, slot] and scratch[0, MEASURES[slot]] > 0:
            value = _table_value(zones, zone, slot)
            set_property(own, slot, min(value, own[slot]) if slot % 4 == su.TENSION else value)
    for measure in range(4):
        scratch[0, measure] = 0.0


@lean_kernel
def drive_zones(zones: Materials, strains: Array, cycles: int, scratch: Array) -> None:
    for zone in zones.live:
        for _ in range(cycles):
            for point in range(strains.shape[1]):
                advance_point(zones, zone, point, strains[zone, point], scratch)
            finish_zone(zones, zone, scratch)


@kernel
def mean_stresses(stress: Array, shares: Array, pore_pressure: Array, index: Indices) -> Array:
    total = np.empty((len(index), 6))
    for row, zone in enumerate(index):
        for component in range(6):
            mean = -pore_pressure[zone] if component < 3 else 0.0
            for point in range(shares.shape[1]):
                mean += shares[zone, point] * stress[zone, point, component]
            total[row, component] = mean
    return total


@kernel
def principal_values(stress: Array) -> Array:
    values, work = np.empty((len(stress), 3)), np.empty((6, 6))
    for row in range(len(stress)):
        first, second, third = principal_stresses(stress[row], work)
        values[row, 0], values[row, 1], values[row, 2] = (
            work[first, first],
            work[second, second],
            work[third, third],
        )
    return values


def new_scratch() -> Array:
    return np.zeros((9, 6))
