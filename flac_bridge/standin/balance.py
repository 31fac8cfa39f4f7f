"""FLAC3D's measures of equilibrium.

With ⟨f⟩ = |fx| + |fy| + |fz|, a gridpoint has U = ⟨Σ f⟩ over its free components, and T = Σ ⟨f⟩ over the forces
of its zones, its lining and its loads.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from egsc_core.arrays import Array, Mask

RATIOS = ("ratio-average", "ratio-local", "ratio-maximum", "convergence", "unbalanced-maximum")
_TARGET = 1e-4


@dataclass
class Balance:
    forces: Array  # unbalanced, gridpoints × 3, with the reactions of fixed components
    totals: Array
    free: Mask
    several: Mask  # the gridpoints with more than one force

    @cached_property
    def ratios(self) -> dict[str, float]:
        loose = np.abs(self.forces) * self.free
        unbalanced, total = loose @ np.ones(3), max(float(self.totals.sum()), 1e-300)
        local = float(np.max(self.several * unbalanced / np.maximum(self.totals, 1e-300), initial=0.0))
        largest = unbalanced.max(initial=0.0) * np.count_nonzero(self.totals) / total
        values = unbalanced.sum() / total, local, largest, local / _TARGET, loose.max(initial=0.0)
        return dict(zip(RATIOS, map(float, values), strict=True))
