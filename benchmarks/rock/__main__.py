"""python -m benchmarks.rock --out DIR"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.peer import operon
from benchmarks.rock.raw_files import PROBLEMS, from_raw_files
from benchmarks.rock.tables import Measured, load_tables
from benchmarks.running import publish, run_all
from egsc_core import select


def withhold(table: Measured, group: Any) -> dict[str, Any]:
    """Each method's sum of squared errors on one group, having seen only the others."""
    held, seen = table.frame[table.frame.group == group], table.frame[table.frame.group != group]
    # Two groups are too few to withhold in turn, so they are offered as plain rows.
    result = select(table.problem(seen, **({} if seen.group.nunique() > 2 else {"group": []})))
    at_held, at_seen = (
        {name: rows[name].to_numpy(float) for name in table.keys["variables"]} for rows in (held, seen)
    )
    residuals = seen.y.to_numpy() - result.baseline(**at_seen)
    peer = operon(np.array(list(at_seen.values())), residuals, result.record.noise, seed=0)
    predictions = {
        "baseline": result.baseline(**at_held),
        "Operon": result.baseline(**at_held) + peer(np.array(list(at_held.values()))),
        "egsc": result.law(**at_held),
    }
    squares = {name: float(np.sum((held.y - values) ** 2)) for name, values in predictions.items()}
    return {"set": table.name, "rows": len(held), **squares}


def verdict(table: Measured) -> dict[str, Any]:
    record = select(table.problem(table.frame)).record
    return {
        "set": table.name,
        "reported": record.withheld.law,
        "status": record.status,
        "corrected": record.corrected,
    }


def main(
    out: Annotated[Path, typer.Option(help="The folder for the table. Finished runs in it are reused.")],
    labdata: Annotated[Path, typer.Option(exists=True, help="The folder of laboratory files.")] = Path(
        "../shared/labdata"
    ),
    peers: Annotated[
        bool, typer.Option(help="Also the tables' comparison with Operon, which is slow.")
    ] = True,
    workers: int = -1,
) -> None:
    """RMSE pooled over groups that are withheld one at a time, with the whole selection repeated for each."""
    files = {path.stem: partial(from_raw_files, path, labdata, out / "problems") for path in PROBLEMS}
    publish(run_all(files, out, workers).set_index("set"), out / "raw_files.csv")
    if not peers:
        return
    tables = load_tables(labdata)
    jobs = {
        f"{t.name}-{group}": partial(withhold, t, group) for t in tables for group in t.frame.group.unique()
    }
    sums = run_all(jobs, out, workers).groupby("set", sort=False).sum()
    errors = np.sqrt(sums.drop(columns="rows").div(sums.rows, axis=0))
    errors["ratio"] = errors.egsc / errors[["baseline", "Operon"]].min(axis=1)
    verdicts = run_all({t.name: partial(verdict, t) for t in tables}, out, workers).set_index("set")
    publish(errors.join(verdicts), out / "rock.csv")
    print(f"Geometric mean of egsc over the better of the two: {np.exp(np.log(errors.ratio).mean()):.3f}")


if __name__ == "__main__":
    typer.run(main)
