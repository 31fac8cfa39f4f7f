"""python -m benchmarks.cavern --out DIR"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from benchmarks.cavern.derivation import derive
from benchmarks.cavern.job import FORMULAS, typed, write_job
from benchmarks.cavern.mesh import FINE, Mesh
from benchmarks.cavern.scores import misses, recorded, responses, scores
from benchmarks.running import publish
from egsc_core.files import write_text
from egsc_report import write_excavation_report
from flac_bridge import Excavation, run_job

_LOADS = (6e6, 8e6, 10e6)


def _run(out: Path, laws: Mapping[str, Any], mesh: Mesh, workers: int, **load: Any) -> Excavation:
    job = write_job(out / "input", laws, mesh, **load)
    return run_job(job, out, workers=workers, progress=lambda text: print(text, file=sys.stderr))


def _qualify(out: Path, workers: int) -> None:
    """The authors' screen: the highest load at which the reference law yields and converges. Then their two tests."""
    screen = {}
    for load in _LOADS:
        run = _run(out / f"{load / 1e6:g}MPa", {"reference": typed("reference")}, Mesh(), workers, major=load)
        yields = any(row.get("yielded_zones") for row in run.rows)
        screen[load] = {
            "stages_converged": run.last_converged("reference"),
            "qualifies": run.converged and yields,
        }
    publish(pd.DataFrame.from_dict(screen, orient="index").rename_axis("major_pa"), out / "screen.csv")
    if not (passed := [load for load, found in screen.items() if found["qualifies"]]):
        return
    folder = out / f"{passed[-1] / 1e6:g}MPa"
    for names, law, score, least in (
        (["baseline", "reference"], "baseline", "signal", 0.01),
        (FORMULAS, "discovered", "improvement", 0.5),
    ):
        table = scores(
            responses(_run(folder, {name: typed(name) for name in names}, Mesh(), workers, major=passed[-1]))
        )
        value = table[score][law] if law in table.index else float("nan")
        print(f"At {passed[-1] / 1e6:g} MPa the {score} is {value:.3g}, and at least {least:g} is needed.")
        if not value >= least:
            return


def main(
    out: Annotated[Path, typer.Option(help="The job's folder. Finished stages in it are reused.")],
    fine: Annotated[bool, typer.Option("--fine", help="Also the mesh of 3132 zones.")] = False,
    qualify: Annotated[
        bool, typer.Option("--qualify", help="Also the authors' qualification of the load.")
    ] = False,
    workers: int = -1,
) -> None:
    """The paper's cavern on the stand-in, beside the results recorded from FLAC3D 7.0."""
    result = derive(out / "derivation")
    print(f"Derived law ({result.status}): c = {result.formula}")
    laws = {name: typed(name) for name in FORMULAS}
    more = {"derived": {"export": "../derivation/export"}, "perturbed": typed("reference", scale=1 + 1e-6)}
    excavation = _run(out, laws | more, Mesh(), workers)
    write_excavation_report(excavation, out)
    ours = responses(excavation)
    write_text(out / "responses.csv", ours.loc[list(laws)].to_csv())
    publish(missed := misses(ours), out / "misses_as_shares_of_tolerance.csv")
    publish(
        pd.concat({"stand-in": scores(ours), "FLAC3D 7.0": scores(recorded())}, names=["solver"]),
        out / "table_4.csv",
    )
    print(
        f"\n{(missed.max(axis=1) <= 1).sum()} of 18 rows meet every tolerance. 'perturbed' is the noise floor."
    )
    if fine:
        finer = responses(_run(out / "fine", laws, FINE, workers))
        publish(finer, out / "fine" / "responses.csv")
        publish(scores(finer), out / "fine" / "table_4.csv")
    if qualify:
        _qualify(out / "qualification", workers)


if __name__ == "__main__":
    typer.run(main)
