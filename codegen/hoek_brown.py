"""Reductions from GSI and the disturbance factor D.

Hoek, Carranza-Torres and Corkum (2002) give mb = mi exp((GSI − 100)/(28 − 14D)), s = exp((GSI − 100)/(9 − 3D)) and
a = 1/2 + (exp(−GSI/15) − exp(−20/3))/6, and the cohesion and friction that fit that envelope up to a confinement. Hoek
and Diederichs (2006) give the modulus.
"""

import math

from egsc_core.errors import InputError


def constants(mi: float, gsi: float, disturbance: float) -> tuple[float, float, float]:
    """mb, s and a."""
    return (
        mi * math.exp((gsi - 100) / (28 - 14 * disturbance)),
        math.exp((gsi - 100) / (9 - 3 * disturbance)),
        0.5 + (math.exp(-gsi / 15) - math.exp(-20 / 3)) / 6,
    )


def equivalent(
    sci: float, mi: float, gsi: float, disturbance: float, confinement: float
) -> tuple[float, float]:
    """Cohesion, and friction in degrees."""
    (mb, s, a), scaled = constants(mi, gsi, disturbance), confinement / sci
    power, both = (s + mb * scaled) ** (a - 1), (1 + a) * (2 + a)
    rise = 6 * a * mb * power
    cohesion = sci * ((1 + 2 * a) * s + (1 - a) * mb * scaled) * power / (both * math.sqrt(1 + rise / both))
    return cohesion, math.degrees(math.asin(rise / (2 * both + rise)))


def intact(cohesion: float, friction: float, confinement: float) -> tuple[float, float]:
    """The σci and mi whose envelope has this cohesion and friction, up to the confinement."""
    sci, mi = 2 * cohesion * math.tan(math.radians(45 + friction / 2)), 10.0
    sine = math.sin(math.radians(friction))
    for _ in range(500 if cohesion > 0 and friction > 0 else 0):
        found, angle = equivalent(sci, mi, 100, 0, confinement)
        ours = math.sin(math.radians(angle))
        steps = cohesion / found, sine / (1 - sine) * (1 - ours) / ours
        if max(abs(step - 1) for step in steps) < 1e-10:
            return sci, mi
        sci, mi = sci * steps[0], mi * steps[1]
        if not (sci > 1e-6 * cohesion and mi < 1e4):
            break
    raise InputError(
        f"--material: no Hoek-Brown envelope has a cohesion of {cohesion:.3g} and a friction of {friction:.3g} up to that "
        "--confinement. GSI is for strong rock: state factors instead."
    )


def factors(
    cohesion: float, friction: float, gsi: float, disturbance: float, confinement: float, mi: float | None
) -> tuple[dict[str, float], str]:
    """On the intact rock's peak, and the working. That on friction multiplies its tangent, and may exceed 1."""
    uniaxial = 2 * cohesion * math.tan(math.radians(45 + friction / 2))
    sci, mi = (uniaxial, mi) if mi and uniaxial * friction > 0 else intact(cohesion, friction, confinement)
    (mass, angle), (mb, s, a) = (
        equivalent(sci, mi, gsi, disturbance, confinement),
        constants(mi, gsi, disturbance),
    )
    found = {
        "cohesion": mass / cohesion,
        "friction": math.tan(math.radians(angle)) / math.tan(math.radians(friction)),
        "tension": s * mi / mb,
        "stiffness": 0.02 + (1 - disturbance / 2) / (1 + math.exp((60 + 15 * disturbance - gsi) / 11)),
    }
    working = f"sigma_ci = {sci:.4g}, mi = {mi:.3g}, mb = {mb:.3g}, s = {s:.3g}, a = {a:.3g}"
    return found, working
