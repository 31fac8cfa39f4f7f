"""`zone relax excavate`: zones made elastic, whose stiffness, stress and density fade until they are null."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Indices
from egsc_core.materials import stress_update as su
from flac_bridge.standin.properties import assign_model

if TYPE_CHECKING:
    from flac_bridge.standin.columns import Zones


@dataclass
class Relaxation:
    name: str
    number: int
    factor: float = 1.0
    minimum: float = 0.0
    step: int = 0  # the cycles from 1 to 0. Without them, a servo waits for the force ratio.
    increment: float = 0.005
    bound: float = 1e-3

    @property
    def moving(self) -> bool:
        return self.factor > self.minimum

    def begin(self, zones: Zones, index: Indices) -> None:
        moduli = zones.properties[index, su.BULK : su.SHEAR + 1]
        assign_model(zones, index, "elastic")
        zones.properties[index, su.BULK : su.SHEAR + 1], zones.relaxation[index] = moduli, self.number

    def advance(self, zones: Zones, ratio: float) -> bool:
        """After a cycle that ended on this average force ratio. Says whether anything changed."""
        if not self.moving or not (self.step or ratio < self.bound):
            return False
        factor = self.factor - (1 / self.step if self.step else self.increment)
        factor = factor if factor > self.minimum + 1e-9 else self.minimum
        index, scale = np.flatnonzero(zones.relaxation == self.number), factor / self.factor
        zones.properties[index, su.BULK : su.SHEAR + 1] *= scale
        for column in (zones.stress, zones.pore_pressure, zones.density):
            column[index] *= scale
        self.factor = factor
        if factor == 0:
            assign_model(zones, index, "null")
        return True
