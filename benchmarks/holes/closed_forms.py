"""A hole of radius 1 in plane strain, under a far stress that is compression positive here.

The outer boundary, at 200 radii, is fixed. That stiffens the response by about 1e-4.
"""

from pathlib import Path

import numpy as np

from flac_bridge import Session

MESH = Path(__file__).parents[2] / "examples" / "tunnel" / "mesh.dat"
SHEAR, POISSON, PRESSURE = 2800.0, 0.21, 30.0


def model(sectors: int, material: str, horizontal: float = 1.0) -> Session:
    """The zones are about square, and there is a gridpoint at (1, 0, 0) and at (0, 0, 1)."""
    session = Session(MESH.parent)
    session.command(f"""
        model large-strain off
        program call 'mesh.dat'
        [tunnel(1.0, 200.0, {sectors}, {round(sectors * np.log(200) / np.pi)})]
        {material}
        zone property young {2 * SHEAR * (1 + POISSON)} poisson {POISSON}
        zone initialize stress xx {-horizontal * PRESSURE} yy {-PRESSURE} zz {-PRESSURE}
        zone gridpoint fix velocity range group 'outside'
    """)
    return session


def inward(session: Session) -> np.ndarray:
    """Of the wall and of the crown."""
    return -np.array(
        [session.fish.inline(f"gp.disp.{at})") for at in ("x(gp.near(1,0,0)", "z(gp.near(0,0,1)")]
    )


def _radial_and_hoop(session: Session) -> tuple[np.ndarray, ...]:
    """r, θ from x, σr and σθ of the zones within five radii."""
    x, _, z = session.model.grid.centroids.T
    near = session.model.live & (np.hypot(x, z) < 5)
    angle, (xx, _, zz, _, _, xz) = np.arctan2(z, x)[near], -session.model.stress(np.flatnonzero(near)).T
    radial = (xx + zz) / 2 + (xx - zz) / 2 * np.cos(2 * angle) + xz * np.sin(2 * angle)
    return np.hypot(x, z)[near], angle, radial, xx + zz - radial


def _errors(
    session: Session, displacement: np.ndarray, radial: np.ndarray, hoop: np.ndarray
) -> dict[str, float]:
    stresses = np.array(_radial_and_hoop(session)[2:]) - [radial, hoop]
    return {
        "displacement": float(np.abs(inward(session) - displacement).max() / np.max(displacement)),
        "stress": float(np.sqrt(np.mean(stresses**2)) / PRESSURE),
    }


_REMOVE = "zone cmodel assign null range group 'rock' not"
_SOLVE = "model solve ratio-local 1e-5"


def kirsch(sectors: int) -> dict[str, float]:
    """Elastic, with a horizontal stress of half the vertical."""
    session = model(sectors, "zone cmodel assign elastic", horizontal=0.5)
    session.command(f"{_REMOVE}\n{_SOLVE}")
    r, angle = _radial_and_hoop(session)[:2]
    mean, swing = 0.75 * PRESSURE, -0.25 * PRESSURE
    radial = mean * (1 - r**-2) + swing * (1 - 4 * r**-2 + 3 * r**-4) * np.cos(2 * angle)
    hoop = mean * (1 + r**-2) - swing * (1 + 3 * r**-4) * np.cos(2 * angle)
    return _errors(
        session, (mean + swing * (3 - 4 * POISSON) * np.array([1, -1])) / (2 * SHEAR), radial, hoop
    )


def salencon(sectors: int, dilation: float = 0.0) -> dict[str, float]:
    """Mohr-Coulomb, unloaded gradually (Salençon, 1969). His solution keeps σyy as the middle stress."""
    cohesion, friction = 8.0, 30.0
    strengths = f"cohesion {cohesion} friction {friction} dilation {dilation} tension 100"
    session = model(sectors, f"zone cmodel assign mohr-coulomb\nzone property {strengths}")
    session.command(
        "zone property bulk 4 shear 3 range group 'rock' not"
    )  # as a job does, so that the load falls evenly
    session.command(
        f"zone relax excavate servo-increment {1 / (100 * sectors)} range group 'rock' not\n{_SOLVE}"
    )
    kp, kps = (np.tan(np.radians(45 + angle / 2)) ** 2 for angle in (friction, dilation))
    shift = 2 * cohesion * np.sqrt(kp) / (kp - 1)
    edge = (2 / (kp + 1) * (PRESSURE + shift) / shift) ** (1 / (kp - 1))
    r = _radial_and_hoop(session)[0]
    relief = (PRESSURE + shift - shift * edge ** (kp - 1)) * (edge / r) ** 2
    radial = np.where(r < edge, shift * (r ** (kp - 1) - 1), PRESSURE - relief)
    hoop = np.where(r < edge, shift * (kp * r ** (kp - 1) - 1), PRESSURE + relief)
    chi = (2 * POISSON - 1) * (PRESSURE + shift) + shift * (
        (1 - POISSON) * (kp**2 - 1) / (kp + kps) * edge ** (kp + kps)
        + (1 - POISSON) * (kp * kps + 1) / (kp + kps)
        - POISSON
    )
    return _errors(session, chi / (2 * SHEAR), radial, hoop)


def lined(sectors: int) -> dict[str, float]:
    """Elastic, with a thin ring put in at once. It takes p = p0 k/(2G + k), where k = Et/(1 − ν²)."""
    session = model(sectors, "zone cmodel assign elastic")
    session.command(f"""
        {_REMOVE}
        structure shell create by-zone-face range group 'heading' or 'bench'
        structure shell property isotropic 25000 0.2 thickness 0.1
        structure node fix velocity-y rotation-x rotation-z
        {_SOLVE}
    """)
    ring, r = 2500 / 0.96, _radial_and_hoop(session)[0]
    relief = PRESSURE * 2 * SHEAR / (2 * SHEAR + ring)
    return _errors(session, relief / (2 * SHEAR), PRESSURE - relief / r**2, PRESSURE + relief / r**2)
