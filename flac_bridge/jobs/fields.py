"""The state of a model after a stage. Stresses are in the model's unit, with tension positive."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy

from codegen.zone_size import stretched
from egsc_core.arrays import Array, Indices, Mask
from egsc_core.files import write_text
from flac_bridge.jobs.laws import Part
from flac_bridge.standin.grid import MATRIX

# FLAC3D's corners in VTK's order, by their number, as meshio has it. A brick of seven repeats one.
_CELLS = {
    4: ("tetra", [0, 1, 2, 3]),
    5: ("pyramid", [0, 1, 4, 2, 3]),
    6: ("wedge", [0, 1, 3, 2, 4, 5]),
    7: ("hexahedron", [0, 1, 4, 2, 3, 6, 6, 5]),
    8: ("hexahedron", [0, 1, 4, 2, 3, 6, 7, 5]),
}


@dataclass(frozen=True, eq=False)
class Fields:
    ids: Indices
    corners: Indices  # −1 where a zone has fewer than eight
    volumes: Array
    positions: Array
    normals: Array
    parts: Mask  # a row for each part of the law: the zones that took it
    there_before: Mask
    live: Mask
    state: Indices
    stress: Array
    pore_pressure: Array
    kappa: Array
    displacement: Array

    @classmethod
    def read(cls, start: Path, stage: Path) -> "Fields":
        with np.load(start) as first, np.load(stage) as last:
            return cls(**{**first, **last}, there_before=first["live"])

    def gridpoints_of(self, zones: Mask) -> Mask:
        return np.isin(np.arange(len(self.positions)), self.corners[zones])

    @cached_property
    def yielded(self) -> Mask:
        """Now or earlier, in at least half of the zone's volume."""
        return self.live & (self.state != 0)

    @cached_property
    def wall(self) -> Mask:
        """The gridpoints on the boundary of the null zones."""
        return self.gridpoints_of(self.live) & self.gridpoints_of(~self.live)

    @property
    def yield_depth(self) -> float:
        """To the far side of the yielded zones. Between gridpoints, so that a slab's thickness does not count."""
        if not (self.yielded.any() and self.wall.any()):
            return np.nan if self.yielded.any() else 0.0
        reached = self.positions[self.gridpoints_of(self.yielded)]
        return float(scipy.spatial.KDTree(self.positions[self.wall]).query(reached)[0].max())

    def nearest(self, point: Sequence[float]) -> int:
        distances = np.linalg.norm(self.positions - point, axis=1)
        return int(np.where(self.gridpoints_of(self.there_before), distances, np.inf).argmin())

    def movement(self, point: Sequence[float]) -> Array:
        """NaN once the point has been excavated."""
        index = self.nearest(point)
        return self.displacement[index] if self.gridpoints_of(self.live)[index] else np.full(3, np.nan)

    @cached_property
    def sizes(self) -> Array:
        """The cube root of the volume or, in a grid one zone thick, the square root of the area."""
        for values in self.positions.T[[1, 2, 0]]:
            if (np.minimum(values - values.min(), values.max() - values) <= 1e-6 * np.ptp(values)).all():
                return np.sqrt(self.volumes / np.ptp(values))
        return np.cbrt(self.volumes)

    def strain_read(self, part: Part, measure: int) -> Array:
        """The plastic strain at which each zone reads this law."""
        if not part.summary["length"]:
            return self.kappa[:, measure]
        return stretched(
            self.kappa[:, measure], part.summary["peaks"][str(measure)], self.sizes / part.summary["length"]
        )

    @cached_property
    def confinements(self) -> dict[str, Array]:
        """Effective, with compression positive."""
        effective = self.stress[:, MATRIX] + self.pore_pressure[:, None, None] * np.eye(3)
        return {
            "s3": -np.linalg.eigvalsh(effective)[:, 2],
            "sn": -np.einsum("zi,zij,zj->z", self.normals, effective, self.normals),
        }

    def beyond(self, parts: Sequence[Part], slack: float = 0.01) -> tuple[Array, Mask]:
        """Each zone's plastic strain as a multiple of the largest tested, and whether it has yielded at a
        confinement that was not tested: by over `slack` of the highest below the range, or by four times that above it."""
        confinements = self.confinements
        strain, outside = np.zeros(len(self.ids)), np.zeros(len(self.ids), dtype=bool)
        taken: dict[str, Mask] = {}  # by property: the zones where a later law holds
        for part, reach in zip(parts[::-1], self.parts[::-1], strict=True):
            laws, zones = part.summary.get("laws", [part.summary["name"]]), np.zeros_like(reach)
            for key in laws:
                later = taken.get(key, np.zeros_like(reach))
                zones, taken[key] = zones | (reach & ~later), reach | later
            for measure, reached in part.summary["plastic_strain"].items():
                strain = np.maximum(
                    strain, (zones & self.live) * self.strain_read(part, int(measure)) / reached
                )
            for name, (low, high) in part.summary["confinement"].items():
                gap = slack * max(abs(low), abs(high))
                outside |= (
                    zones
                    & self.yielded
                    & ((confinements[name] < low - gap) | (confinements[name] > high + 4 * gap))
                )
        return strain, outside

    def write_vtu(self, path: Path, parts: Sequence[Part], note: str) -> None:
        import meshio

        used, counts = self.gridpoints_of(self.live), (self.corners >= 0).sum(axis=1)
        blocks = {count: self.live & (counts == count) for count in np.unique(counts[self.live]).tolist()}
        strain, outside = self.beyond(parts)
        data = {"id": self.ids, "state": self.state, "stress": self.stress, "plastic_strain": self.kappa}
        data |= {"times_tested_strain": strain, "untested_confinement": outside.astype(np.uint8)}
        mesh = meshio.Mesh(
            self.positions[used],
            [
                (_CELLS[n][0], (np.cumsum(used) - 1)[self.corners[zones][:, _CELLS[n][1]]])
                for n, zones in blocks.items()
            ],
            {"displacement": self.displacement[used]},
            {name: [values[zones] for zones in blocks.values()] for name, values in data.items()},
        )
        with TemporaryDirectory() as folder:
            mesh.write(draft := Path(folder) / "stage.vtu")
            write_text(path, f"{draft.read_text(encoding='utf-8')}<!-- {note} -->\n")
