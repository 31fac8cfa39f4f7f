"""The cavern's mesh, by its authors' rule. x is across, z up, and the origin at the cavern's centre; in metres."""

from dataclasses import dataclass

import numpy as np

FLOOR, SPRINGLINE, RADIUS, HEIGHT = -44.35, 27.35, 17.0, 88.7
BENCHES = 6
_EXTENT = np.array([100.0, 120.0])


@dataclass(frozen=True)
class Mesh:
    columns: int = 8
    rows: int = 2  # of each bench
    arch: int = 6
    rings: int = 24

    def _core(self) -> np.ndarray:
        """Levels × columns × (x, z)."""
        benches = FLOOR + HEIGHT * np.arange(BENCHES * self.rows + 1) / (BENCHES * self.rows)
        arch = SPRINGLINE + RADIUS * np.sin(np.pi / 2 * np.arange(self.arch + 1) / self.arch)
        levels = np.unique(np.round(np.r_[benches, arch], 10))
        widths = np.maximum(np.sqrt(np.maximum(RADIUS**2 - np.maximum(levels - SPRINGLINE, 0) ** 2, 0)), 2)
        return np.stack(
            np.broadcast_arrays(np.outer(widths, np.linspace(-1, 1, self.columns + 1)), levels[:, None]),
            axis=2,
        )

    def cells(self) -> tuple[np.ndarray, int]:
        """Each zone's corners a, b, c, d, in the order of its id; and how many of the first are the core's."""
        core = self._core()
        inner = np.stack([core[:-1, :-1], core[:-1, 1:], core[1:, 1:], core[1:, :-1]], axis=2).reshape(
            -1, 4, 2
        )
        wall = np.vstack([core[0, :-1], core[:-1, -1], core[-1, :0:-1], core[:0:-1, 0]])
        centre = np.array([0, SPRINGLINE])
        rays = wall - centre
        with np.errstate(divide="ignore"):
            reach = ((_EXTENT - np.sign(rays) * centre) / np.abs(rays)).min(axis=1)
        shares = (np.arange(self.rings + 1) / self.rings) ** 1.5
        rings = wall + shares[:, None, None] * (centre + reach[:, None] * rays - wall)
        following = np.roll(rings, -1, axis=1)
        outer = np.stack([rings[:-1], rings[1:], following[1:], following[:-1]], axis=2).reshape(-1, 4, 2)
        return np.vstack([inner, outer]), len(inner)

    def text(self) -> str:
        """As a .f3grid file."""
        cells, core = self.cells()
        numbers: dict[tuple[float, float, float], int] = {}
        zones = []
        for number, cell in enumerate(cells.round(10).tolist(), 1):
            order = zip((0, 1, 0, 3, 1, 3, 2, 2), (0, 0, 1, 0, 1, 1, 0, 1), strict=True)
            corners = [numbers.setdefault((cell[k][0], y, cell[k][1]), len(numbers) + 1) for k, y in order]
            zones.append(f"Z B8 {number} {' '.join(map(str, corners))}")
        ids = np.arange(1, len(cells) + 1)
        stages = BENCHES - np.floor((cells[:core, :, 1].mean(axis=1) - FLOOR) / HEIGHT * BENCHES)
        groups = {("Excavation", "Default"): ids[:core], ("Rock", "MaterialRegion"): ids[core:]}
        groups |= {
            (f"Stage{n:02}", "ExcavationStage"): ids[:core][stages == n] for n in range(1, BENCHES + 1)
        }
        lines = [f"G {number} {x + 0.0} {y} {z + 0.0}" for (x, y, z), number in numbers.items()] + zones
        for (name, slot), members in groups.items():
            lines.append(f'ZGROUP "{name}" SLOT "{slot}"')
            lines += [
                " " + " ".join(map(str, members[first : first + 16])) for first in range(0, len(members), 16)
            ]
        return "\n".join(lines) + "\n"


FINE = Mesh(12, 3, 9, 36)  # inferred: the authors give only its count of 3132 zones


def floor_after(stage: int) -> float:
    return FLOOR + HEIGHT * (BENCHES - stage) / BENCHES
