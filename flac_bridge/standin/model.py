"""The state that `model new` clears and `model save` keeps, but for FISH."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from egsc_core.arrays import Array, Mask
from flac_bridge.standin import properties
from flac_bridge.standin.columns import Lining
from flac_bridge.standin.grid import MATRIX, TETRAHEDRA, Grid
from flac_bridge.standin.relaxation import Relaxation
from flac_bridge.standin.tables import Tables
from flac_bridge.standin.zone_kernels import mean_stresses, principal_values

NORMAL = np.array([1.0, 1.0, 1.0, 0.0, 0.0, 0.0])
STATE_NAMES = {
    f"{joint}{kind}-{time}": bit << 4 * bool(joint) << 2 * (time == "p")
    for joint in ("", "j-")
    for kind, bit in (("shear", 1), ("tension", 2))
    for time in "np"
}


@dataclass
class Callback:
    name: str
    point: float | str  # in the cycle, or an event
    interval: int = 1


@dataclass
class Model:
    grid: Grid = field(default_factory=Grid)
    lining: Lining = field(default_factory=Lining)
    tables: Tables = field(default_factory=Tables)
    callbacks: list[Callback] = field(default_factory=list)
    relaxations: list[Relaxation] = field(default_factory=list)
    precision: int = 6
    small_strain: bool = False  # until it is stated
    dynamic: bool = False
    timestep: float = 0.0  # as fixed for dynamic mode
    gravity: list[float] = field(default_factory=lambda: [0.0] * 3)
    damping: float = 0.8
    cycle: int = 0

    @property
    def live(self) -> Mask:
        return self.grid.zones.model != properties.NULL

    def model_names(self, index: Any) -> Any:
        return np.array(properties.MODELS, dtype=object)[self.grid.zones.model[index]]

    def get_property(self, index: Any, keyword: str) -> Any:
        return properties.get_property(self.grid.zones, self.tables, index, keyword)

    def set_property(self, index: Any, keyword: str, value: Any) -> None:
        properties.set_property(self.grid.zones, self.tables, index, keyword, value)

    def stress(self, index: Any) -> Array:
        """Total, and averaged over each zone."""
        zones = self.grid.zones
        total = mean_stresses(zones.stress, zones.shares, zones.pore_pressure, np.atleast_1d(index))
        return total if np.ndim(index) else total[0]

    def set_stress(self, index: Any, total: Array) -> None:
        zones = self.grid.zones
        effective = total + zones.pore_pressure[index, None] * NORMAL
        zones.stress[index] = (effective * self.live[index, None])[..., None, :]

    def principal_stresses(self, index: Any) -> Array:
        """From the most compressive to the least."""
        stress = self.stress(index)
        return principal_values(stress.reshape(-1, 6)).reshape(*stress.shape[:-1], 3)

    def state(self, index: Any, average: bool) -> Any:
        """The bits that any stress point has or, on `average`, that half of the volume has."""
        zones, bits = self.grid.zones, 1 << np.arange(8)
        shares = (zones.shares[index][..., None] * (zones.state[index][..., None] & bits > 0)).sum(axis=-2)
        return (shares > (0.5 - 1e-9 if average else 0.0)) @ bits

    @property
    def surface(self) -> Mask:
        """Zones × 6: the sides of live zones with no live zone beyond them."""
        return self.live[:, None] & ~np.append(self.live, False)[self.grid.neighbours]

    def loads(self) -> Array:
        """On each gridpoint: applied tractions and the zones' weight."""
        grid, zones = self.grid, self.grid.zones
        loaded = self.live[:, None] & zones.traction.any(axis=2)
        applied, areas = zones.traction[loaded], grid.face_areas[loaded]
        forces = np.einsum("fij,fj->fi", applied[:, MATRIX], areas) + applied[:, 6:] * areas
        loads = grid.gather(forces[:, None] / 4, grid.faces[loaded])
        return loads + self.weight(self.live) if any(self.gravity) else loads

    def weight(self, zones: Mask) -> Array:
        """Each tetrahedron gives a quarter of its own to each node, and each overlay counts half."""
        grid = self.grid
        masses = grid.tetrahedra[0][zones] * grid.zones.density[zones, None] / 8
        return grid.gather(masses[..., None, None], grid.zones.corners[zones][:, TETRAHEDRA]) * self.gravity
