"""One step of FLAC3D's Mohr-Coulomb and ubiquitous-joint models, in small strain.

Tension is positive. Tensors are six components in the order xx, yy, zz, xy, yz, xz, and shear strains are
tensor components: half the engineering ones. Angles are in degrees. With α1 = K + 4G/3 and α2 = K − 2G/3,
a step is an elastic trial, one pass of the matrix, and one pass of the joint; nothing is iterated.
"""

import numpy as np

from egsc_core.arrays import Array
from egsc_core.materials.compiling import inlined_kernel, lean_kernel

# A point's properties. The first eight may soften.
COHESION, FRICTION, DILATION, TENSION, JOINT_COHESION, JOINT_FRICTION, JOINT_DILATION, JOINT_TENSION = range(
    8
)
BULK, SHEAR, NORMAL_X, NORMAL_Y, NORMAL_Z, BRITTLE, HAS_MATRIX, HAS_JOINT = range(8, 16)
# Kept up to date by `set_property`: N = (1 + sin)/(1 − sin), and the angles' functions.
N_FRICTION, N_DILATION, TAN_FRICTION, TAN_JOINT_FRICTION, TAN_JOINT_DILATION = range(16, 21)
SIN_FRICTION, COS_FRICTION, PROPERTIES = range(21, 24)

# What a step adds: the four measures of plastic strain, and the plastic work σ : Δεp of its returns.
MATRIX_SHEAR, MATRIX_TENSION, JOINT_SHEAR, JOINT_OPENING, WORK = range(5)

# FLAC3D's state bits for this step. Each one's bit for earlier steps is four times as large.
SHEAR_NOW, TENSION_NOW, JOINT_SHEAR_NOW, JOINT_TENSION_NOW = 1, 2, 16, 32
YIELDING = SHEAR_NOW | TENSION_NOW | JOINT_SHEAR_NOW | JOINT_TENSION_NOW


@inlined_kernel
def aged(state: int) -> int:
    """The state bits at the start of the next step, when "now" has become "past"."""
    return (state & ~YIELDING) | ((state & YIELDING) << 2)


@lean_kernel
def set_property(properties: Array, index: int, value: float) -> None:
    properties[index] = value
    if index in (FRICTION, DILATION):
        sine = np.sin(np.radians(value))
        properties[N_FRICTION if index == FRICTION else N_DILATION] = (1 + sine) / (1 - sine)
        if index == FRICTION:
            properties[SIN_FRICTION], properties[COS_FRICTION] = sine, np.sqrt(1 - sine * sine)
            properties[TAN_FRICTION] = sine / properties[COS_FRICTION]
    elif index == JOINT_FRICTION:
        properties[TAN_JOINT_FRICTION] = np.tan(np.radians(value))
    elif index == JOINT_DILATION:
        properties[TAN_JOINT_DILATION] = np.tan(np.radians(value))


@lean_kernel
def principal_stresses(stress: Array, work: Array) -> tuple[int, int, int]:
    """Jacobi's method. Leaves the values on the diagonal of work[:3], and their directions in the columns
    of work[3:]. Returns their places, from the most compressive to the least."""
    for i in range(3):
        for j in range(3):
            work[i, j] = stress[i] if i == j else stress[3 if i + j == 1 else 4 if i + j == 3 else 5]
            work[3 + i, j] = 1.0 if i == j else 0.0
    for sweep in range(60):
        p, q = (0, 1) if sweep % 3 == 0 else (0, 2) if sweep % 3 == 1 else (1, 2)
        size = abs(work[0, 0]) + abs(work[1, 1]) + abs(work[2, 2])
        if abs(work[0, 1]) + abs(work[0, 2]) + abs(work[1, 2]) <= 1e-17 * size:
            break
        if work[p, q] == 0:
            continue
        half = (work[q, q] - work[p, p]) / (2 * work[p, q])
        t = (1.0 if half >= 0 else -1.0) / (abs(half) + np.sqrt(1 + half * half))
        c = 1 / np.sqrt(1 + t * t)
        s, other = t * c, 3 - p - q
        work[p, p] -= t * work[p, q]
        work[q, q] += t * work[p, q]
        work[p, q] = work[q, p] = 0.0
        for i in (other, 3, 4, 5):
            work[i, p], work[i, q] = c * work[i, p] - s * work[i, q], s * work[i, p] + c * work[i, q]
        work[p, other], work[q, other] = work[other, p], work[other, q]
    a, b, c3 = 0, 1, 2
    if work[a, a] > work[b, b]:
        a, b = b, a
    if work[b, b] > work[c3, c3]:
        b, c3 = c3, b
    if work[a, a] > work[b, b]:
        a, b = b, a
    return a, b, c3


@lean_kernel
def _yield_matrix(properties: Array, stress: Array, plastic: Array, work: Array, a1: float, a2: float) -> int:
    """Shear: −σ1 + Nφ σ3 − 2c√Nφ > 0, with potential −σ1 + Nψ σ3. Tension: σ3 − σt > 0. σ1 ≤ σ2 ≤ σ3."""
    n_phi, n_psi, limit = properties[N_FRICTION], properties[N_DILATION], properties[TENSION]
    strength = 2 * properties[COHESION] * np.sqrt(n_phi)
    apex = properties[COHESION] / properties[TAN_FRICTION] if properties[FRICTION] > 0 else np.inf
    first, second, third = principal_stresses(stress, work)
    s1, s2, s3 = work[first, first], work[second, second], work[third, third]
    shear, f3 = -s1 + n_phi * s3 - strength, s3 - limit
    distance = shear / np.sqrt(1 + n_phi * n_phi)
    r1, r2, r3, state = s1, s2, s3, 0
    if distance > 0 and distance >= f3:
        multiplier = shear / ((a1 - a2 * n_psi) + (a1 * n_psi - a2) * n_phi)
        r1 += multiplier * (a1 - a2 * n_psi)
        r2 += multiplier * a2 * (1 - n_psi)
        r3 += multiplier * (a2 - a1 * n_psi)
        # Δκ = √(½[(e1 − em)² + em² + (e3 − em)²]), with e1 = −λ, e3 = λNψ and em = (e1 + e3)/3.
        plastic[MATRIX_SHEAR] = multiplier * np.sqrt((1 + n_psi + n_psi * n_psi) / 3)
        state = SHEAR_NOW
    elif f3 > 0:
        if properties[BRITTLE]:
            properties[TENSION] = limit = 0.0
        f1, f2, state = s1 - limit, s2 - limit, TENSION_NOW
        if f1 > 0:
            r1 = r2 = r3 = limit
            plastic[MATRIX_TENSION] = (f1 + f2 + f3) / (a1 + 2 * a2)
        elif f2 > 0:
            plastic[MATRIX_TENSION] = (f2 + f3) / (a1 + a2)
            r1, r2, r3 = s1 - a2 * plastic[MATRIX_TENSION], limit, limit
        else:
            plastic[MATRIX_TENSION] = f3 / a1
            r1, r2, r3 = s1 - f3 * a2 / a1, s2 - f3 * a2 / a1, limit
    if state == 0:
        return 0
    if max(r1, r2, r3) >= apex:
        r1 = r2 = r3 = apex
        plastic[MATRIX_SHEAR] = 0.0
        plastic[MATRIX_TENSION] = max((s1 + s2 + s3 - 3 * limit) / (a1 + 2 * a2), 0.0)
        state |= TENSION_NOW
    mean = (s1 + s2 + s3 - r1 - r2 - r3) / 3
    distortion = r1 * (s1 - r1 - mean) + r2 * (s2 - r2 - mean) + r3 * (s3 - r3 - mean)
    plastic[WORK] += distortion / (a1 - a2) + (r1 + r2 + r3) * mean / (a1 + 2 * a2)
    for component in range(6):
        i = 3 + (component if component < 3 else 1 if component == 4 else 0)
        j = 3 + (component if component < 3 else 1 if component == 3 else 2)
        stress[component] = (
            r1 * work[i, first] * work[j, first]
            + r2 * work[i, second] * work[j, second]
            + r3 * work[i, third] * work[j, third]
        )
    return state


@inlined_kernel
def traction(properties: Array, stress: Array) -> tuple[float, float, float, float]:
    """The normal stress on the joint, and the three components of its shear traction."""
    x, y, z = properties[NORMAL_X], properties[NORMAL_Y], properties[NORMAL_Z]
    tx = stress[0] * x + stress[3] * y + stress[5] * z
    ty = stress[3] * x + stress[1] * y + stress[4] * z
    tz = stress[5] * x + stress[4] * y + stress[2] * z
    normal = tx * x + ty * y + tz * z
    return normal, tx - normal * x, ty - normal * y, tz - normal * z


@inlined_kernel
def _yield_joint(properties: Array, stress: Array, plastic: Array, a1: float, a2: float) -> int:
    """Shear: τ + σn tan φ − c > 0, with potential τ + σn tan ψ. Tension: σn − σt > 0.

    Any return is Δσ = Δn [n⊗n + (α2/α1)(I − n⊗n)] + Δτ (m⊗n + n⊗m), with m the direction of shear.
    """
    cohesion, tan_phi, tan_psi = (
        properties[JOINT_COHESION],
        properties[TAN_JOINT_FRICTION],
        properties[TAN_JOINT_DILATION],
    )
    normal, sx, sy, sz = traction(properties, stress)
    compliance = 1 / a1
    tau = np.sqrt(sx * sx + sy * sy + sz * sz)
    shear, opening = tau + normal * tan_phi - cohesion, normal - properties[JOINT_TENSION]
    if shear > 0 and (opening <= 0 or shear**2 >= (1 + tan_phi * tan_phi) * opening**2):
        multiplier = shear / (a1 - a2 + a1 * tan_psi * tan_phi)
        slip = -(a1 - a2) * multiplier if tau > 1e-6 * cohesion else 0.0
        relief, state = -a1 * multiplier * tan_psi, JOINT_SHEAR_NOW
        plastic[JOINT_SHEAR] = multiplier * np.sqrt(1 + tan_psi * tan_psi / 3) if tan_psi else multiplier
    elif opening > 0:
        slip, relief, state = 0.0, -opening, JOINT_TENSION_NOW
        plastic[JOINT_OPENING] = opening * compliance
    else:
        return 0
    if (normal + relief) * tan_phi > cohesion:
        slip, relief, state = -tau, cohesion / tan_phi - normal, state | JOINT_TENSION_NOW
        plastic[JOINT_SHEAR], plastic[JOINT_OPENING] = 0.0, -relief * compliance
    x, y, z = properties[NORMAL_X], properties[NORMAL_Y], properties[NORMAL_Z]
    plastic[WORK] -= (normal + relief) * relief * compliance + 2 * (tau + slip) * slip / (a1 - a2)
    share = slip / tau if tau > 0 else 0.0
    around = relief * compliance * a2
    along = relief - around
    stress[0] += around + along * x * x + 2 * share * sx * x
    stress[1] += around + along * y * y + 2 * share * sy * y
    stress[2] += around + along * z * z + 2 * share * sz * z
    stress[3] += along * x * y + share * (sx * y + sy * x)
    stress[4] += along * y * z + share * (sy * z + sz * y)
    stress[5] += along * x * z + share * (sx * z + sz * x)
    return state


@inlined_kernel
def _matrix_margin(properties: Array, least: float, most: float) -> float:
    """Each principal stress between these two may move this far before the matrix yields. Negative if it has."""
    radius = properties[COHESION] * properties[COS_FRICTION] - (most + least) / 2 * properties[SIN_FRICTION]
    return min(properties[TENSION] - most, radius - (most - least) / 2)


@inlined_kernel
def _matrix_margin_in_plane(properties: Array, stress: Array) -> float:
    centre, radius = (stress[0] + stress[2]) / 2, np.sqrt((stress[0] - stress[2]) ** 2 / 4 + stress[5] ** 2)
    return _matrix_margin(properties, min(centre - radius, stress[1]), max(centre + radius, stress[1]))


@inlined_kernel
def _surely_elastic(properties: Array, stress: Array) -> bool:
    """No principal stress is further from the mean than 2√(J2/3), which often spares finding them."""
    if stress[3] == 0 and stress[4] == 0:
        return _matrix_margin_in_plane(properties, stress) > 0
    mean = (stress[0] + stress[1] + stress[2]) / 3
    squares = (stress[0] - mean) ** 2 + (stress[1] - mean) ** 2 + (stress[2] - mean) ** 2
    reach = np.sqrt((squares + 2 * (stress[3] ** 2 + stress[4] ** 2 + stress[5] ** 2)) * (2 / 3))
    return _matrix_margin(properties, mean - reach, mean + reach) > 0


@inlined_kernel
def elastic_margin(properties: Array, stress: Array) -> float:
    """Any change of stress whose largest principal value, in size, is below this is elastic. Only a stress with y
    as a principal axis is given a margin."""
    if stress[3] != 0 or stress[4] != 0:
        return 0.0
    margin = _matrix_margin_in_plane(properties, stress) if properties[HAS_MATRIX] else np.inf
    if properties[HAS_JOINT]:
        normal, sx, sy, sz = traction(properties, stress)
        tangent = properties[TAN_JOINT_FRICTION]
        shear = properties[JOINT_COHESION] - normal * tangent - np.sqrt(sx * sx + sy * sy + sz * sz)
        margin = min(margin, properties[JOINT_TENSION] - normal, shear / (1 + tangent))
    return margin


@inlined_kernel
def limit_tension(properties: Array) -> None:
    """Cut the tensile strengths to the apex c/tan φ for good, as FLAC3D does."""
    for cohesion, tangent in ((COHESION, TAN_FRICTION), (JOINT_COHESION, TAN_JOINT_FRICTION)):
        if properties[cohesion + 3] * properties[tangent] > properties[cohesion]:
            properties[cohesion + 3] = properties[cohesion] / properties[tangent]
    if properties[COHESION] == 0:
        properties[TENSION] = 0.0


@inlined_kernel
def update(properties: Array, stress: Array, strain: Array, state: int, plastic: Array, work: Array) -> int:
    """Advance `stress` by the increment `strain`, put what the step adds in `plastic`, and return
    the new state bits. `work` is a 6 × 3 scratch array."""
    shear = properties[SHEAR]
    a1, a2 = properties[BULK] + (4 / 3) * shear, properties[BULK] - (2 / 3) * shear
    pressure = a2 * (strain[0] + strain[1] + strain[2])
    for i in range(6):
        stress[i] += 2 * shear * strain[i] + (pressure if i < 3 else 0.0)
    for i in range(5):
        plastic[i] = 0.0
    state = aged(state)
    limit_tension(properties)
    if properties[HAS_MATRIX] and not _surely_elastic(properties, stress):
        state |= _yield_matrix(properties, stress, plastic, work, a1, a2)
    if properties[HAS_JOINT]:
        state |= _yield_joint(properties, stress, plastic, a1, a2)
    return state
