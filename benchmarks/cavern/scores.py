"""The paper's responses and scores, and the tolerances against FLAC3D 7.0's recordings."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cavern.mesh import BENCHES, RADIUS, SPRINGLINE, floor_after
from flac_bridge import Excavation

SCORED = ["max_m", "crown_m", "convergence_m", "invert_m"]
# For each stage: shares of the largest displacement, of convergence and of each wall; the crown's, in m; zones.
_LIMITS = {
    1: (0.05, 0, 0, 0.001, 6),
    2: (0.05, 0, 0, 0.001, 6),
    3: (0.05, 0.05, 0.06, 0.0015, 8),
    4: (0.06, 0.05, 0.1, 0.002, 10),
    5: (0.07, 0.05, 0.1, 0.003, 13),
    6: (0.1, 0.06, 0.1, None, 20),
}


def recorded() -> pd.DataFrame:
    return pd.read_csv(
        Path(__file__).with_name("cavern_flac3d7.csv"), comment="#", index_col=["law", "stage"]
    )


def responses(excavation: Excavation) -> pd.DataFrame:
    """Of the stages that converged. All are absolute values, and a probe reads 0 until the opening reaches it."""
    rows = []
    for row in (row for row in excavation.rows if row["status"] == "converged"):
        stage, fields = row["stage"], excavation.fields(row["law"], row["stage"])
        x, _, z = fields.positions.T
        floor, near = floor_after(stage), 1e-5
        sides = ((np.abs(np.abs(x) - RADIUS) < near) & (z > floor - near)) | (
            (np.abs(z - floor) < near) & (np.abs(x) < RADIUS)
        )
        opening = np.where(z > SPRINGLINE + near, np.abs(np.hypot(x, z - SPRINGLINE) - RADIUS) < near, sides)
        left, right = (abs(row[f"{side}_ux"]) * (stage >= 3) for side in ("left", "right"))
        rows.append(
            {
                "law": row["law"],
                "stage": stage,
                "max_m": np.linalg.norm(fields.displacement[opening], axis=1).max(),
                "crown_m": abs(row["crown_uz"]),
                "left_wall_m": left,
                "right_wall_m": right,
                "convergence_m": left + right,
                "invert_m": abs(row["invert_uz"]) * (stage == BENCHES),
                "plastic_zones": row["yielded_zones"],
                "support_elements": row["support_elements"],
            }
        )
    return pd.DataFrame(rows, columns=["law", "stage", *recorded().columns]).set_index(["law", "stage"])


def misses(ours: pd.DataFrame) -> pd.DataFrame:
    """Each response's miss as a share of its tolerance, so that 1 is the limit. A lining's count must be exact."""
    rows = {}
    for key, theirs in recorded().iterrows():
        if key in ours.index:
            gap, (most, convergence, wall, crown, zones) = ours.loc[key] - theirs, _LIMITS[key[1]]
            allowed = {
                "max_m": most * theirs.max_m,
                "crown_m": crown or 0.15 * theirs.crown_m,
                "plastic_zones": zones,
            }
            allowed |= {"convergence_m": convergence * theirs.convergence_m, "support_elements": 1e-9}
            allowed |= {side: wall * theirs[side] for side in ("left_wall_m", "right_wall_m")}
            rows[key] = {name: abs(gap[name]) / limit for name, limit in allowed.items() if limit}
            if key[1] == BENCHES:
                rows[key]["crown_and_invert"] = abs(gap.crown_m + gap.invert_m) / (
                    0.08 * (theirs.crown_m + theirs.invert_m)
                )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["law", "stage"])


def scores(table: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 4, in mm: each law that finished, against the same solver's reference run."""
    runs = {
        law: 1000 * rows[SCORED].to_numpy()
        for law, rows in table.groupby("law", sort=False)
        if len(rows) == BENCHES
    }
    rows = {}
    for law in (law for law in runs if law != "reference" and "reference" in runs):
        errors = runs[law] - runs["reference"]
        rows[law] = {"rmse_mm": np.sqrt(np.mean(errors**2)), "largest_mm": np.abs(errors).max()}
        rows[law] |= dict(
            zip((f"{name}m" for name in SCORED), np.sqrt(np.mean(errors**2, axis=0)), strict=True)
        )
        rows[law]["signal"] = np.linalg.norm(errors) / np.linalg.norm(runs["reference"])
    found = pd.DataFrame.from_dict(rows, orient="index").rename_axis("law")
    return (
        found.assign(improvement=1 - found.rmse_mm / found.rmse_mm["baseline"])
        if "baseline" in rows
        else found
    )
