"""Replaying tests on a material point, and the histories that result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError
from egsc_core.materials import driver
from egsc_core.materials.loadings import COMPONENTS, Loading
from egsc_core.materials.material import STRENGTHS, Material
from egsc_core.materials.softening import STATE_VARIABLES, Laws, pack, scratch_for

if TYPE_CHECKING:
    import pandas as pd

MAX_SUBSTEPS = 20_000_000  # in one replay
PLASTIC_STRAINS = (
    "strain-shear-plastic",
    "strain-tension-plastic",
    "strain-shear-plastic-joint",
    "strain-tensile-plastic-joint",
)
_NAMED = (
    *(kind + c for kind in "se" for c in COMPONENTS),
    *PLASTIC_STRAINS,
    *STRENGTHS,
    "state",
    "dissipation",
)
ANY_STRESS = np.array([[-np.inf, -np.inf], [np.inf, np.inf]])


@dataclass(frozen=True, eq=False)
class History:
    """A point's state after each row. Tensors are in FLAC3D's signs; the test's own readings are in its.

    ``history["deviator"]``, ``history["sxz"]`` and ``history["joint-cohesion"]`` are columns.
    """

    loading: Loading
    table: Array

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys((*self.loading.readings, *_NAMED[: self.table.shape[1]])))

    def __getitem__(self, name: str) -> Array:
        if name in self.loading.readings:
            return self.loading.readings[name].of(self.table)
        if name not in self.columns:
            raise KeyError(f"{name!r} is not one of {self.columns}")
        return self.table[:, _NAMED.index(name)]

    @property
    def stress(self) -> Array:
        return self.table[:, driver.STRESS : driver.STRESS + 6]

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({name: self[name] + 0.0 for name in self.columns}).astype(
            {"state": int} if "state" in self.columns else {}
        )


class Rig:
    """Tests made ready to be replayed many times. `attributes` names those that the laws may use."""

    def __init__(self, loadings: Sequence[Loading], attributes: Sequence[str], finer: int = 1) -> None:
        self.loadings, self.inputs = loadings, (*STATE_VARIABLES, *attributes)
        held = np.array([loading.held for loading in loadings])
        steps, substeps = np.ones(len(loadings)), 0.0
        for test in np.flatnonzero(held.any(axis=1)).tolist():
            strains = np.vstack([np.zeros(6), loadings[test].strains])
            steps[test] = (np.ptp(strains, axis=0).max() or 1.0) / (loadings[test].substeps * finer)
            substeps += np.abs(np.diff(strains, axis=0)).sum() / steps[test]
        if substeps > MAX_SUBSTEPS:
            raise InputError(
                f"These tests would take more than {MAX_SUBSTEPS} sub-steps, which is the limit."
            )
        self.batch = driver.Batch(
            np.cumsum([0, *(len(loading.strains) for loading in loadings)], dtype=np.int64),
            np.vstack([loading.strains for loading in loadings]),
            held.astype(np.int64),
            np.array([loading.initial_stress for loading in loadings]),
            steps,
            np.array(
                [[loading.attributes.get(name, 0.0) for name in self.inputs] for loading in loadings],
                dtype=float,
            ),
        )

    def run(self, laws: Laws, properties: Array, width: int = driver.PLASTIC) -> tuple[Array, int]:
        """The rows of all tests, and the first that cannot be reached, or −1. From that row on they are NaN."""
        table = np.empty((len(self.batch.strains), width))
        failed = driver.drive(laws, properties, self.batch, scratch_for(laws, len(self.inputs)), table)
        if failed >= 0:
            table[failed:] = np.nan
        return table, failed

    def locate(self, row: int) -> tuple[int, int]:
        """The test to which a row belongs, and its row in that."""
        test = int(np.searchsorted(self.batch.first, row, side="right")) - 1
        return test, row - int(self.batch.first[test])

    def histories(
        self, laws: Laws, properties: Array, places: Sequence[str], full: bool = True
    ) -> list[History]:
        """Raises if a test starts outside the material's strength, or cannot be followed."""
        start = driver.Batch(
            np.arange(len(properties) + 1),
            np.zeros((len(properties), 6)),
            0 * self.batch.held,
            *self.batch[3:],
        )
        rest = np.zeros((len(properties), driver.PLASTIC))
        if driver.drive(laws, properties, start, scratch_for(laws, len(self.inputs)), rest) < 0:
            for place, after, before in zip(places, rest[:, :6], start.initial_stress, strict=True):
                if not np.allclose(after, before, rtol=1e-9, atol=1e-9 * np.abs(before).max()):
                    raise InputError(
                        f"{place}: the material cannot carry the initial stress {before.tolist()} (tension positive)."
                    )
        table, failed = self.run(laws, properties, driver.LAW_STRAINS if full else driver.PLASTIC)
        if failed >= 0:
            test, row = self.locate(failed)
            raise InputError(
                f"{places[test]}, row {row + 1}: the material cannot carry the stresses that this test holds, "
                "or a law is not finite there. A sudden loss of strength at low confinement can do this."
            )
        return [
            History(*pair)
            for pair in zip(self.loadings, np.split(table, self.batch.first[1:-1]), strict=True)
        ]


def replay(
    material: Material,
    loading: Loading,
    /,
    *,
    full: bool = True,
    limits: Array = ANY_STRESS,
    **attributes: float,
) -> History:
    """Drive a point of this material along one test. Unless `full`, only stresses and strains are kept.

    Beyond `limits`, the lows and then the highs of s3 and sn, a law is read at the limit.

    >>> from egsc_core.materials import triaxial
    >>> rock = Material("mohr-coulomb", {"young": 2e4, "poisson": 0.25, "cohesion": 5, "friction": 30})
    >>> print(replay(rock, triaxial([0.001, 0.01], confinement=10))["deviator"].round(2))
    [20.   37.32]
    """
    material.check()
    known: Mapping[str, float] = {**loading.attributes, **attributes}
    if missing := material.variables - {*STATE_VARIABLES, *known}:
        raise InputError(f"{material.place}: a law needs the attribute {min(missing)!r}.")
    rig = Rig([replace(loading, attributes=known) if attributes else loading], list(known))
    laws = pack(material.laws, rig.inputs, limits, 1.0, material.heals)
    return rig.histories(laws, material.vector()[None], [f"The {loading.kind} test"], full)[0]
