"""Reading a point's properties from its laws: tables in plastic strain, or formulas."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program
from egsc_core.formula.kernels import COEF, VAR, Code, backward, value_at
from egsc_core.materials import stress_update as su
from egsc_core.materials.compiling import inlined_kernel, lean_kernel
from egsc_core.materials.stress_update import principal_stresses, set_property, traction

# A formula's first three inputs; a specimen's attributes follow. The stresses are compression positive.
STATE_VARIABLES = ("kappa", "s3", "sn")
KAPPA, S3, SN = range(3)
JOINT_STRENGTH = 8  # a law for τ(σn), which sets the joint's cohesion and friction to those of its tangent
LAW_SLOTS = 9
# The measure of plastic strain that drives each law.
MEASURES = (0, 0, 0, 1, 2, 2, 2, 3, 2)
MAX_FRICTION = 89.0

Law = Formula | Array  # a table has rows of plastic strain and value

_PROPERTY, _FIRST, _LAST, _IS_FORMULA, _ON_STRESS = range(5)


class Laws(NamedTuple):
    """The laws of one material, packed for the kernels."""

    entries: Code  # a row for each law
    code: Code
    constants: Array
    theta: Array
    tables: Array
    limits: Array  # the lows and highs of s3 and sn; beyond them a law is read at the limit
    strain_unit: float  # a fraction, in the unit of plastic strain that the laws use
    heals: bool


class Scratch(NamedTuple):
    inputs: Array
    values: Array
    adjoints: Array
    gradient: Array
    seed: Array
    work: Array


def pack(
    laws: Mapping[int, Law], inputs: Sequence[str], limits: Array, strain_unit: float, heals: bool
) -> Laws:
    """The laws' coefficients are in `theta`, one law's after another's."""
    index: list[list[int]] = []
    code, tables = [np.empty((0, 4), dtype=np.int64)], [np.empty((0, 2))]
    constants: list[float] = []
    theta: list[float] = []
    for slot, law in laws.items():
        if isinstance(law, Formula):
            program, first = Program(law, inputs), len(constants)
            index.append([slot, first, first + len(program.code), 1, bool(law.variables & {"s3", "sn"})])
            code.append(program.code + np.outer(program.code[:, 0] == COEF, [0, len(theta), 0, 0]))
            constants += program.constants.tolist()
            theta += program.start.tolist()
        else:
            first = sum(map(len, tables))
            index.append([slot, first, first + len(law), 0, 0])
            tables.append(law)
    # Friction is read before dilation, which it limits.
    packed = np.array(sorted(index), dtype=np.int64).reshape(-1, 5)
    floats = (np.array(values, dtype=float) for values in (constants, theta))
    return Laws(
        packed, np.vstack(code), next(floats), next(floats), np.vstack(tables), limits, strain_unit, heals
    )


def scratch_for(laws: Laws, width: int) -> Scratch:
    rows = len(laws.code)
    inputs, values, adjoints, gradient = (
        np.zeros((count, 1)) for count in (width, rows, rows, len(laws.theta))
    )
    return Scratch(inputs, values, adjoints, gradient, np.ones(1), np.zeros((6, 3)))


@inlined_kernel
def interpolate(tables: Array, first: int, last: int, x: float) -> float:
    """Linear between the points, and holding the end values."""
    low, high = first, last - 1
    if x <= tables[low, 0] or x >= tables[high, 0]:
        return tables[low if x <= tables[low, 0] else high, 1]
    guess = low + int((x - tables[low, 0]) / (tables[high, 0] - tables[low, 0]) * (high - low))
    if (
        low <= guess < high and tables[guess, 0] <= x < tables[guess + 1, 0]
    ):  # as it is, if the points are even
        low, high = guess, guess + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tables[middle, 0] <= x else (low, middle)
    share = (x - tables[low, 0]) / (tables[high, 0] - tables[low, 0])
    return tables[low, 1] + share * (tables[high, 1] - tables[low, 1])


@lean_kernel
def follows_stress(laws: Laws) -> bool:
    """Whether any law must be read in every step, and not only after yield."""
    count = 0
    for row in range(len(laws.entries)):
        count += laws.entries[row, _ON_STRESS]
    return count > 0


@lean_kernel
def confinements(properties: Array, stress: Array, work: Array) -> tuple[float, float]:
    """s3 and sn: the least compressive principal stress, and the stress across the joint."""
    least = principal_stresses(stress, work)[2]
    return -work[least, least], -traction(properties, stress)[0]


@inlined_kernel
def read_laws(
    laws: Laws, properties: Array, damage: Array, kappa: Array, stress: Array, scratch: Scratch
) -> bool:
    """Set each property that has a law, within FLAC3D's limits. False if a law is not finite.

    A law in stress could give back lost strength when a point is confined again. To prevent that, `damage`
    keeps, for each law, the plastic strain of its peak and the least share of that peak held since.
    """
    index, inputs, values = laws.entries, scratch.inputs, scratch.values
    located = False
    for row in range(len(index)):
        slot, first, last = index[row, _PROPERTY], index[row, _FIRST], index[row, _LAST]
        strain, slope, beyond = kappa[MEASURES[slot]] * laws.strain_unit, 0.0, 0.0
        if not index[row, _IS_FORMULA]:
            value = interpolate(laws.tables, first, last, strain)
        else:
            guarded = index[row, _ON_STRESS] and not laws.heals
            if index[row, _ON_STRESS] and not located:
                inputs[S3, 0], inputs[SN, 0] = confinements(properties, stress, scratch.work)
                for axis in (S3, SN):
                    inputs[axis, 0] = min(
                        max(inputs[axis, 0], laws.limits[0, axis - 1]), laws.limits[1, axis - 1]
                    )
                located = True
            peak = 0.0
            if guarded:
                inputs[KAPPA, 0] = damage[slot]
                peak = value_at(laws.code, first, last, laws.constants, laws.theta, inputs, values)
            inputs[KAPPA, 0] = strain
            value = value_at(laws.code, first, last, laws.constants, laws.theta, inputs, values)
            if slot == JOINT_STRENGTH:
                code = laws.code[first:last]
                backward(code, values, scratch.seed, scratch.adjoints, scratch.gradient, np.bool_(True))
                for i in range(last - first):
                    slope += scratch.adjoints[i, 0] if code[i, 0] == VAR and code[i, 1] == SN else 0.0
                beyond = inputs[SN, 0]
            if guarded and peak > 0 and slot not in (su.DILATION, su.JOINT_DILATION):
                if value >= peak and damage[LAW_SLOTS + slot] == 1:
                    damage[slot] = strain
                else:
                    damage[LAW_SLOTS + slot] = min(damage[LAW_SLOTS + slot], value / peak)
                    slope *= damage[LAW_SLOTS + slot] * peak / value if value > 0 else 0.0
                    value = damage[LAW_SLOTS + slot] * peak
        if not abs(value) < np.inf or np.isnan(slope):
            return False
        if slot == JOINT_STRENGTH:
            set_property(
                properties, su.JOINT_FRICTION, min(np.degrees(np.arctan(max(slope, 0.0))), MAX_FRICTION)
            )
            slot, value = su.JOINT_COHESION, value - beyond * properties[su.TAN_JOINT_FRICTION]
        if slot in (su.TENSION, su.JOINT_TENSION):
            value = min(value, properties[slot])  # tensile strength only falls
        elif slot in (su.FRICTION, su.JOINT_FRICTION):
            value = min(value, MAX_FRICTION)
        if slot in (su.DILATION, su.JOINT_DILATION):
            value = max(min(value, properties[slot - 1]), -MAX_FRICTION)
        else:
            value = max(value, 0.0)
        if value != properties[slot]:
            set_property(properties, slot, value)
    return True
