"""The material-point driver: takes one point along each test, with some stresses held.

A strain path takes one step per row, exactly as FLAC3D would: each step uses the properties that the one
before left. A laboratory test must not depend on the logger, so it is cut into sub-steps, and in each the
properties are those of the plastic strain that the sub-step ends on. That is the limit of FLAC3D's scheme
as its steps shrink.
"""

from typing import NamedTuple

import numpy as np

from egsc_core.arrays import Array, Indices
from egsc_core.formula.kernels import Code
from egsc_core.materials import stress_update as su
from egsc_core.materials.compiling import kernel, lean_kernel
from egsc_core.materials.softening import LAW_SLOTS, Laws, Scratch, confinements, follows_stress, read_laws
from egsc_core.materials.stress_update import set_property, update

# The columns of a history. A narrower table ends before PLASTIC, or before LAW_STRAINS.
STRESS, STRAIN, PLASTIC, SOFTENING = 0, 6, 12, 16
STATE, DISSIPATION, LAW_STRAINS, LAW_S3, LAW_SN = 24, 25, 26, 30, 31
COLUMNS = 32

_NEAR_MISS = 2e-4  # of the largest stress
_GRADUAL = 3  # after these many halvings, the properties lag as FLAC3D's do
_HALVINGS = 9  # of the sub-step, in one row
_TOLERANCE = 1e-11  # on a held stress, and on the plastic strain of a sub-step, relative


class Batch(NamedTuple):
    """Tests, with their rows end to end. Strains are totals from the initial stress."""

    first: Code  # each test's first row, and one past the last
    strains: Array  # rows × 6; the components whose stress is held are ignored
    held: Code  # tests × 6: 1 where the stress stays at its initial value
    initial_stress: Array
    largest_step: Array  # of strain, in a sub-step
    attributes: Array  # tests × the inputs of a formula


class _Point(NamedTuple):
    properties: Array
    damage: Array
    stress: Array
    kappa: Array  # the four plastic strains, and the plastic work


@kernel
def _new_point() -> _Point:
    return _Point(np.zeros(su.PROPERTIES), np.zeros(2 * LAW_SLOTS), np.zeros(6), np.zeros(5))


@lean_kernel
def _assign(target: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@lean_kernel
def _invert(matrix: Array, inverse: Array, count: int) -> None:
    """Gauss-Jordan elimination with pivoting, which destroys `matrix`. LAPACK's would allocate."""
    for i in range(count):
        for j in range(count):
            inverse[i, j] = 1.0 if i == j else 0.0
    for column in range(count):
        best = column
        for i in range(column, count):
            best = i if abs(matrix[i, column]) > abs(matrix[best, column]) else best
        for table in (matrix, inverse):
            for j in range(count):
                table[column, j], table[best, j] = table[best, j], table[column, j]
        pivot = matrix[column, column]
        for j in range(count):
            matrix[column, j] /= pivot
            inverse[column, j] /= pivot
        for i in range(count):
            factor = matrix[i, column] if i != column else 0.0
            for j in range(count):
                matrix[i, j] -= factor * matrix[column, j]
                inverse[i, j] -= factor * inverse[column, j]


@lean_kernel
def _try_step(properties: Array, start: Array, step: Array, out: _Point, work: Array) -> int:
    _assign(out.properties, properties)
    _assign(out.stress, start)
    return update(out.properties, out.stress, step, np.int64(0), out.kappa, work)


@lean_kernel
def _hold(
    properties: Array,
    start: Array,
    goal: Array,
    held: Indices,
    step: Array,
    inverse: Array,
    out: _Point,
    work: Array,
) -> int:
    """Find the held components of `step` that keep their stresses at `goal`, by Newton's method.

    Leaves the stress and the plastic increments in `out`, and returns the state bits, or −1 if no strain
    will do. The update is nearly linear on each face, so `inverse`, the tangent's, serves until the point changes face.
    Its rows after the sixth are scratch.
    """
    modulus = properties[su.BULK] + 4 * properties[su.SHEAR] / 3
    size, level = 0.0, 0.0
    for i in range(6):
        size, level = max(size, abs(step[i])), max(level, abs(start[i]))
    previous, least, misses, moves, best = np.inf, np.inf, inverse[6], inverse[7], inverse[15]
    face = 0
    for iteration in range(32):
        state = _try_step(properties, start, step, out, work)
        # The shear strains are left alone while their stresses need no help: on an edge they have no stiffness.
        miss, count, tolerance = 0.0, 0, _TOLERANCE * (level + modulus * size)
        for i in range(len(held)):
            misses[i] = out.stress[held[i]] - goal[held[i]]
            miss = max(miss, abs(misses[i]))
            if held[i] < 3 or state >= su.JOINT_SHEAR_NOW or abs(misses[i]) > tolerance:
                count = i + 1
        if miss <= tolerance:
            return state
        if not miss < np.inf:
            break
        if miss < least:
            least = miss
            _assign(best, step)
        if (
            miss > 2 * previous and state != face and iteration % 8
        ):  # overshot onto another face: go half as far
            for i in range(int(inverse[8, 0])):
                moves[i] /= 2
                step[held[i]] -= moves[i]
            continue
        if miss > 0.01 * previous or inverse[8, 0] != count:
            # On an edge, where two principal stresses are equal, first lean to one of its faces.
            lean = min(1e-3 * size, 0.01 * miss / modulus)
            nudge = max(1e-3 * lean, 1e-9 * (size + level / modulus))
            for i in range(count):
                step[held[i]] += lean * (i + 1) if held[i] < 3 else 0.0
            _try_step(properties, start, step, out, work)
            for i in range(count):
                misses[i] = out.stress[held[i]] - goal[held[i]]
            tangent = inverse[9:]
            for j in range(count):
                step[held[j]] += nudge
                _try_step(properties, start, step, out, work)
                step[held[j]] -= nudge
                for i in range(count):
                    tangent[i, j] = (out.stress[held[i]] - goal[held[i]] - misses[i]) / nudge
                tangent[j, j] += 1e-7 * modulus  # a face may offer no stiffness at all
            _invert(tangent, inverse, count)
            inverse[8, 0] = count
        previous, face, longest = miss, state, 0.0
        for i in range(count):
            moves[i] = 0.0
            for j in range(count):
                moves[i] -= inverse[i, j] * misses[j]
            longest = max(longest, abs(moves[i]))
        reach = 4.0 * 1.5**iteration * (size + miss / properties[su.SHEAR])
        for i in range(count):
            moves[i] *= min(1.0, reach / longest)
            step[held[i]] += moves[i]
    # At a corner, where the update jumps from one return to another, no strain may hold the stress exactly.
    # A near miss is taken, as a servo would take it, and the next sub-step aims at the goal again.
    _assign(step, best)
    return _try_step(properties, start, step, out, work) if least <= _NEAR_MISS * level else -1


@lean_kernel
def _substep(
    laws: Laws,
    point: _Point,
    goal: Array,
    held: Indices,
    step: Array,
    inverse: Array,
    trial: _Point,
    out: _Point,
    scratch: Scratch,
) -> int:
    """One sub-step whose properties are those at its end: the first root of t = plastic increment(t).

    Where softening is steeper than the elastic unloading, that root lies beyond a drop in stress.
    """
    state = _hold(point.properties, point.stress, goal, held, step, inverse, out, scratch.work)
    low, low_gap = 0.0, out.kappa[0] + out.kappa[1] + out.kappa[2] + out.kappa[3]
    if state <= 0 or low_gap == 0 or len(laws.entries) == 0:
        return state
    shares, tolerance = trial.stress, _TOLERANCE * 100 * low_gap
    for i in range(4):
        shares[i] = out.kappa[i] / low_gap
    high, high_gap, guess, last, last_gap = np.inf, 0.0, low_gap, low, low_gap
    for _ in range(80):
        _assign(trial.properties, point.properties)
        _assign(trial.damage, point.damage)
        for i in range(4):
            trial.kappa[i] = point.kappa[i] + guess * shares[i]
        if not read_laws(laws, trial.properties, trial.damage, trial.kappa, point.stress, scratch):
            return -1
        state = _hold(trial.properties, point.stress, goal, held, step, inverse, out, scratch.work)
        gap = out.kappa[0] + out.kappa[1] + out.kappa[2] + out.kappa[3] - guess
        if state < 0 or abs(gap) <= tolerance or high - low <= tolerance:
            return state
        if gap > 0:
            low, low_gap = guess, gap
        else:
            high, high_gap = guess, gap
        secant = guess - gap * (guess - last) / (gap - last_gap)
        last, last_gap = guess, gap
        if high == np.inf:
            guess = min(secant, 4 * low) if secant > low else 2 * low
        else:
            guess = secant if low < secant < high else (low + high) / 2
    return state if high_gap < 0 else -1


@lean_kernel
def _follow(
    laws: Laws,
    batch: Batch,
    test: int,
    held: Indices,
    points: tuple[_Point, _Point, _Point],
    vectors: Array,
    inverse: Array,
    scratch: Scratch,
    history: Array,
) -> int:
    """Take a point that has its initial properties and stress along one test. `vectors` is zeroed scratch."""
    point, trial, out = points
    own, stress, kappa, plastic, work = point.properties, point.stress, point.kappa, out.kappa, scratch.work
    strain, step, before, read_at = vectors[0], vectors[1], vectors[2], vectors[3, :4]
    felt = vectors[4]  # the plastic strains at which the laws are read
    strains, is_held, goal = batch.strains, batch.held[test], batch.initial_stress[test]
    detailed, traced = history.shape[1] > PLASTIC, history.shape[1] > LAW_STRAINS
    if not read_laws(laws, own, point.damage, kappa, stress, scratch):
        return batch.first[test]
    on_stress = follows_stress(laws)
    state, last = 0, 0.0
    for row in range(batch.first[test], batch.first[test + 1]):
        travel = 0.0
        for i in range(6):
            travel = max(travel, 0.0 if is_held[i] else abs(strains[row, i] - strain[i]))
        left, halvings = int(np.ceil(travel / batch.largest_step[test] - 1e-9)) if len(held) else 1, 0
        while left > 0:
            driven = 0.0
            for i in range(6):
                if not is_held[i]:
                    step[i] = (strains[row, i] - strain[i]) / left
                    driven += step[i]
            if traced:
                _assign(before, stress)
                _assign(read_at, kappa)
            if len(held):
                for axis in held:  # the sub-step before is a good first guess
                    step[axis] = step[axis] * driven / last if last * driven > 0 else 0.0
                if halvings < _GRADUAL:
                    now = _substep(laws, point, goal, held, step, inverse, trial, out, scratch)
                else:
                    now = _hold(own, stress, goal, held, step, inverse, out, work)
                last = driven
                if now < 0:  # one pass of the update is discontinuous in a step that is too long
                    if halvings == _HALVINGS:
                        return row
                    left, halvings, last, inverse[8, 0] = 2 * left, halvings + 1, 0.0, 0.0
                    continue
                state = su.aged(state) | now
                _assign(own, out.properties)
                _assign(stress, out.stress)
            else:
                state = update(own, stress, step, state, plastic, work)
            left -= 1
            for i in range(6):
                strain[i] += step[i]
            for i in range(5):
                kappa[i] += plastic[i]
            changed = on_stress
            for i in range(4):
                # A sudden drop in strength would be one long step for the update, so it is spread out.
                gradual = halvings >= _GRADUAL and left > 0
                reached = min(kappa[i], felt[i] + 50 * abs(driven)) if gradual else kappa[i]
                changed, felt[i] = changed or reached != felt[i], reached
            if changed and not read_laws(laws, own, point.damage, felt, stress, scratch):
                return row
        for i in range(6):
            history[row, STRESS + i], history[row, STRAIN + i] = stress[i], strain[i]
        if detailed:
            for i in range(4):
                history[row, PLASTIC + i] = kappa[i]
            for i in range(8):
                history[row, SOFTENING + i] = own[i]
            history[row, STATE], history[row, DISSIPATION] = state, kappa[su.WORK]
        if traced:
            for i in range(4):
                history[row, LAW_STRAINS + i] = kappa[i] if len(held) else read_at[i]
            history[row, LAW_S3] = confinements(own, stress if len(held) else before, work)[0]
            history[row, LAW_SN] = -su.traction(own, stress)[0]
    return -1


@kernel
def drive(laws: Laws, properties: Array, batch: Batch, scratch: Scratch, history: Array) -> int:
    """Fill `history`, a row for each row of `batch`. Returns the first row that cannot be reached, or −1."""
    for test in range(len(properties)):
        point = _new_point()
        _assign(point.properties, properties[test])
        for slot in range(8):
            set_property(point.properties, slot, point.properties[slot])
        _assign(point.stress, batch.initial_stress[test])
        point.damage[LAW_SLOTS:] = 1.0
        for axis in range(len(scratch.inputs)):
            scratch.inputs[axis, 0] = batch.attributes[test, axis]
        held, points = np.flatnonzero(batch.held[test]), (point, _new_point(), _new_point())
        failed = _follow(
            laws, batch, test, held, points, np.zeros((5, 6)), np.zeros((16, 6)), scratch, history
        )
        if failed >= 0:
            return failed
    return -1
