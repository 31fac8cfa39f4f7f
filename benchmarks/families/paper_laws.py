"""The paper's four families and eight seeds, from its authors' repository (commit ab54f93)."""

import numpy as np

from benchmarks.families.cases import Law, Range
from egsc_core.arrays import Array

SEEDS = (4238863871, 813519892, 2079297989, 1812275758, 3756040860, 1158657079, 2844560664, 516005977)

# The hidden residual of each family, with its coefficients by name.
RESIDUALS = {
    "creep": ("a*x2*(1 - exp(-b*x1))", {"a": 0.22, "b": 2.4}),
    "permeability": ("a*(exp(-b*x1) - 1)", {"a": 0.32, "b": 1.1}),
    "cyclic damage": ("a*x2**2*x1**2/(1 + b*x1)", {"a": 0.08, "b": 1.4}),
    "thermal damage": ("a*x1**2/(1 + b*x2)", {"a": -0.28, "b": 0.9}),
}


def _family(name: str, baseline: str, noise: float, ranges: dict[str, Range], **monotonic: list[str]) -> Law:
    residual, values = RESIDUALS[name]
    residual = residual.replace("a*", f"({values['a']})*").replace("b*", f"{values['b']}*")
    index = list(RESIDUALS).index(name)
    return Law(
        name, baseline, f"{baseline} + {residual}", ranges, {"min": 0, **monotonic}, noise, index=index
    )


PAPER = (
    _family("creep", "0.02*x2 + 0.06*x1*x2", 0.002, {"x1": (0, 0.02, 0.8, 2), "x2": (0.35, 0.55, 1.2, 1.5)}, increasing=["x1", "x2"]),
    _family("permeability", "1 - 0.12*x1", 0.006, {"x1": (0, 0, 0.85, 2.2)}, decreasing=["x1"]),
    _family("cyclic damage", "0.015*x1*x2", 0.0015, {"x1": (0, 0.02, 0.9, 2.2), "x2": (0.2, 0.3, 0.8, 1.1)}, increasing=["x1", "x2"]),
    _family("thermal damage", "1 - 0.1*x1 + 0.04*x2", 0.006, {"x1": (0, 0, 0.75, 1.4), "x2": (0, 0.2, 1, 1.5)}, decreasing=["x1"], increasing=["x2"]),
)  # fmt: skip


def terzaghi(tv: Array) -> Array:
    """The average degree of consolidation, 1 − Σ (2/M²) exp(−M² Tv) with M = π(2m + 1)/2."""
    roots = (np.pi * (2 * np.arange(200) + 1) / 2)[:, None]
    return 1 - (2 / roots**2 * np.exp(-(roots**2) * tv)).sum(axis=0)


# The paper's further family. Its settings were not published, so these are ours.
CONSOLIDATION = Law(
    "consolidation",
    "tv/(tv + 0.3)",
    terzaghi,
    {"tv": (0.005, 0.01, 0.4, 1.5)},
    {"min": 0, "max": 1, "increasing": ["tv"]},
    0.003,
    index=4,
)
