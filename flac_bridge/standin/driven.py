"""Zones whose gridpoints are all driven: ten tetrahedra each, with mixed discretisation."""

import numpy as np

from flac_bridge.standin.balance import Balance
from flac_bridge.standin.grid import MATRIX, TETRAHEDRA
from flac_bridge.standin.model import NORMAL, Model
from flac_bridge.standin.zone_kernels import Materials, drive_zones, new_scratch


class Driven:
    def __init__(self, model: Model) -> None:
        self.model, self.timestep = model, model.timestep if model.dynamic else 1.0
        self.shares = model.grid.tetrahedra[0] / (2 * model.grid.volumes[:, None])
        self.velocity, self.strains = np.empty(0), np.empty(0)

    def reload(self) -> None:
        """Loads move nothing here."""

    def forget(self) -> None:
        """Nothing is remembered of the zones."""

    def step(self, zones: Materials, cycles: int) -> None:
        gridpoints = self.model.grid.gridpoints
        if not np.array_equal(self.velocity, gridpoints.velocity):
            self.velocity = gridpoints.velocity.copy()
            strains = self.model.grid.strains(self.velocity * self.timestep)
            traces = strains @ NORMAL
            strains[..., :3] += ((self.shares * traces).sum(axis=1, keepdims=True) - traces)[..., None] / 3
            self.strains = np.ascontiguousarray(strains)
        drive_zones(zones, self.strains, cycles, new_scratch())
        gridpoints.displacement += self.velocity * (self.timestep * cycles)

    def balance(self) -> Balance:
        grid, zones = self.model.grid, self.model.grid.zones
        volumes, gradients = grid.tetrahedra
        total = zones.stress - zones.pore_pressure[:, None, None] * NORMAL
        forces = -gradients @ total[..., MATRIX] * volumes[..., None, None] / 2
        nodes, loads = zones.corners[:, TETRAHEDRA], self.model.loads()
        sizes = (grid.gather(np.abs(forces), nodes) + np.abs(loads)).sum(axis=1)
        return Balance(
            grid.gather(forces, nodes) + loads, sizes, np.zeros(loads.shape, dtype=bool), sizes > 0
        )
