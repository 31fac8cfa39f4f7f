"""python -m benchmarks.families --out DIR"""

from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from matplotlib.figure import Figure

from benchmarks.families.catalogue import HELD_OUT, TUNING
from benchmarks.families.contestants import run_egsc, run_operon
from benchmarks.families.paper_laws import PAPER, SEEDS
from benchmarks.families.random_laws import already_right, random_law
from benchmarks.families.studies import against_no_acquisition, study_jobs
from benchmarks.running import Job, publish, run_all
from egsc_core.files import write_text

# Random laws numbered below 2000 are for tuning.
SETS = {
    "paper": [(law, seed) for law in PAPER for seed in SEEDS],
    "tuning": [(law, seed) for law in TUNING for seed in (1, 2)],
    "held-out": [(law, seed) for law in HELD_OUT for seed in (1, 2, 3)],
    "random": [(random_law(number), 1) for number in range(2000, 2050)],
    "already-right": [(already_right(law), seed) for law in HELD_OUT for seed in (1, 2)],
}


def summarise(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    flags = ("adequate", "accepted", "unresolved", "proved", "structure", "kept", "selected")
    rows = rows.astype({flag: float for flag in flags if flag in rows})
    groups = rows.assign(accepted_adequate=rows.accepted * rows.adequate).groupby(by, sort=False)
    counts = groups[[*(flag for flag in flags if flag in rows), "accepted_adequate"]].sum(min_count=1)
    means = groups.agg(
        cases=("error", "size"),
        error=("error", "mean"),
        median=("error", "median"),
        queries=("queries", "mean"),
        coverage=("coverage", "mean"),
        seconds=("seconds", "mean"),
    )
    return means.join(counts)


def plot(summary: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for name, methods in summary.dropna(subset="error").groupby("set", sort=False):
        (line,) = axes.plot(methods.seconds, methods.error, lw=0.8, label=name)
        for (_, method), row in methods.iterrows():
            axes.plot(row.seconds, row.error, "o" if method == "egsc" else "s", color=line.get_color())
    for method, marker in (("egsc", "o"), ("Operon", "s")):
        axes.plot([], [], marker, color="0.3", label=method)
    axes.set(
        xlabel="CPU seconds per case", ylabel="mean error, relative to the baseline's", yscale="log", xlim=0
    )
    axes.legend(frameon=False, title="synthetic laws")
    figure.savefig(path, dpi=130)


def main(
    out: Annotated[Path, typer.Option(help="The folder for the tables. Finished runs in it are reused.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Any of: {', '.join(SETS)}, studies.")] = None,
    limit: Annotated[int | None, typer.Option(help="Run only this many cases of each set.")] = None,
    pysr: Annotated[
        str | None, typer.Option(help="A Python that has PySR, for the study of sources.")
    ] = None,
    workers: int = -1,
) -> None:
    """Synthetic laws with a known truth: egsc beside Operon, and the studies of the paper."""
    wanted = only or [*SETS, "studies"]
    if unknown := set(wanted) - {*SETS, "studies"}:
        raise typer.BadParameter(f"there is no set {min(unknown)!r}")
    tables = []
    for name in (name for name in SETS if name in wanted):
        jobs: dict[str, Job] = {
            f"{name}-{law.index}-{seed}-{run.__name__}": partial(run, law, seed)
            for law, seed in SETS[name][:limit]
            for run in (run_egsc, run_operon)[: 1 if name == "already-right" else 2]
        }
        tables.append(run_all(jobs, out, workers).assign(set=name))
    if tables:
        rows = pd.concat(tables)
        write_text(out / "cases.csv", rows.to_csv(index=False))
        publish(summary := summarise(rows, ["set", "method"]), out / "summary.csv")
        plot(summary, out / "error_against_time.png")
    if "studies" in wanted:
        rows = run_all(study_jobs(pysr), out, workers)
        write_text(out / "study_cases.csv", rows.to_csv(index=False))
        publish(summarise(rows, ["method"]), out / "studies.csv")
        publish(against_no_acquisition(rows), out / "against_no_acquisition.csv")


if __name__ == "__main__":
    typer.run(main)
