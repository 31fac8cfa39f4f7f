"""Laboratory tests as conditions on a material point.

A laboratory's numbers are compression positive, and are turned into FLAC3D's signs here. The specimen's axis
is z. Strains are fractions, counted from the initial stress, and stresses are effective.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from egsc_core.arrays import Array
from egsc_core.errors import InputError

COMPONENTS = ("xx", "yy", "zz", "xy", "yz", "xz")
SUBSTEPS = 60  # at least these many cover a laboratory test's range of strain


@dataclass(frozen=True)
class Reading:
    """What an instrument reads: ``weights @ (stress, strain) + offset``."""

    weights: Array
    offset: float = 0.0

    @property
    def is_strain(self) -> bool:
        return bool(self.weights[6:].any())

    def of(self, history: Array) -> Array:
        return history[:, :12] @ self.weights + self.offset


def _reading(offset: float = 0.0, **weights: float) -> Reading:
    return Reading(
        np.array([weights.get(kind + component, 0.0) for kind in "se" for component in COMPONENTS]), offset
    )


@dataclass(frozen=True, eq=False)
class Loading:
    kind: str
    strains: Array  # rows × 6
    held: tuple[bool, ...]  # the components whose stress keeps its initial value
    initial_stress: Array
    readings: Mapping[str, Reading]  # the first is what the machine drives, and the second its response
    substeps: int = SUBSTEPS
    attributes: Mapping[str, float] = field(default_factory=dict)  # of the specimen, for laws that use them

    def __post_init__(self) -> None:
        if self.strains.ndim != 2 or self.strains.shape[1] != 6 or self.initial_stress.shape != (6,):
            raise InputError(
                f"A {self.kind} test needs six components of strain in each row, and six of stress."
            )
        if not (
            len(self.strains) and np.isfinite(self.strains).all() and np.isfinite(self.initial_stress).all()
        ):
            raise InputError(f"A {self.kind} test needs at least one row, and finite strains and stresses.")


def strain_path(strains: ArrayLike, initial_stress: ArrayLike = (0.0,) * 6) -> Loading:
    """Total tensor strains after each step, and stresses, both in FLAC3D's signs: tension positive."""
    readings = {kind + c: _reading(**{kind + c: 1.0}) for kind in "es" for c in COMPONENTS}
    return Loading(
        "strain-path",
        np.array(strains, dtype=float),
        (False,) * 6,
        np.array(initial_stress, dtype=float),
        readings,
    )


def triaxial(axial_strain: ArrayLike, confinement: float = 0.0, intermediate: float | None = None) -> Loading:
    """Compression, or extension where the strain is negative. The sides carry no shear.

    With an `intermediate` stress it is a true triaxial test, held along y, whose axial stress starts there.
    """
    middle = confinement if intermediate is None else intermediate
    readings = {
        "axial_strain": _reading(ezz=-1),
        "deviator": _reading(-confinement, szz=-1),
        "axial_stress": _reading(szz=-1),
        "lateral_strain": _reading(exx=-0.5, eyy=-0.5),
        "volumetric_strain": _reading(exx=-1, eyy=-1, ezz=-1),
    }
    strains = np.outer(np.asarray(axial_strain, dtype=float), [0, 0, -1.0, 0, 0, 0])
    initial = -np.array([confinement, middle, middle, 0.0, 0.0, 0.0])
    return Loading("triaxial", strains, (True, True, False, True, True, True), initial, readings)


def direct_shear(shear_strain: ArrayLike, normal_stress: float) -> Loading:
    """Engineering shear strain along x, in a box with rigid sides, under a constant normal stress along z."""
    readings = {
        "shear_strain": _reading(exz=2),
        "shear_stress": _reading(sxz=1),
        "normal_strain": _reading(ezz=-1),
    }
    strains = np.outer(np.asarray(shear_strain, dtype=float), [0, 0, 0, 0, 0, 0.5])
    initial = -normal_stress * np.array([1.0, 1.0, 1.0, 0.0, 0.0, 0.0])
    return Loading("direct-shear", strains, (False, False, True, False, False, False), initial, readings)
