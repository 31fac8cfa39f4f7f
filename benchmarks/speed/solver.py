"""The stand-in's cost for each zone and cycle, as the cavern's mesh grows and with a callback."""

import time
from pathlib import Path

import pandas as pd

from benchmarks.cavern.job import typed, write_job
from benchmarks.cavern.mesh import Mesh
from codegen import export
from flac_bridge import Session, run_job

_MESHES = (Mesh(), Mesh(16, 4, 12, 48), Mesh(26, 6, 20, 76))
_CYCLES = 2000


def cost_of_a_cycle(folder: Path) -> pd.DataFrame:
    """Over the first cycles after the top bench is removed."""
    rows = []
    callback = {
        "formula": "1.5*exp(-kappa/(1.6e-4 + 1e-5*sn))",
        "domain": "kappa=0:0.0042,sn=0:10",
        "knots": None,
    }
    for mesh in _MESHES:
        write_job(folder, {}, mesh)
        for kind, law in (("table", typed("reference")), ("callback", typed("reference", **callback))):
            export(None, folder / "law", unit="Pa", **law)
            session = Session(folder, say=lambda text: None)
            session.command(
                "call 'cavern.dat'\ncall 'law/law.dat'\nzone cmodel assign null range group 'Stage01'\nmodel cycle 1"
            )
            began = time.perf_counter()
            session.command(f"model cycle {_CYCLES}")
            cost = (time.perf_counter() - began) / _CYCLES / session.model.live.sum()
            rows.append({"law": kind, "zones": len(session.model.live), "ns": 1e9 * cost})
    table = pd.DataFrame(rows).set_index(["law", "zones"]).sort_index(ascending=[False, True])
    return table.assign(ratio_to_first=table.ns / table.ns.iloc[0])


def whole_cavern(folder: Path) -> dict[str, float]:
    """One law through all six stages, with its files written. `folder` must be new."""
    job, began = write_job(folder / "input", {"reference": typed("reference")}, Mesh()), time.perf_counter()
    cycles = sum(row["cycles"] for row in run_job(job, folder).rows)
    return {"seconds": time.perf_counter() - began, "cycles": cycles}
