"""The commands that find a law."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from egsc_cli.app import app, reporting_bad_input


@app.command()
def select(
    problem: Annotated[Path, typer.Argument(help="The problem file, in TOML.")],
    out: Annotated[Path, typer.Option(help="The folder for result.json and report.html.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same result.")] = 0,
    rule: Annotated[str | None, typer.Option(help="evidence (the default), or paper.")] = None,
    console: Annotated[
        Path | None, typer.Option(help="FLAC3D's console, if a job does the measuring.")
    ] = None,
    after: Annotated[
        Path | None, typer.Option(help="An earlier result to continue, if it is not in --out.")
    ] = None,
) -> None:
    """Select a correction, and write the result and its report.

    If the folder holds a result on some of the same data, that is scored on the rest, and kept as a step.
    """
    with reporting_bad_input():
        import egsc_core
        from egsc_cli.terminal import progress, summarise
        from egsc_core.evidence.campaign import continued
        from egsc_core.evidence.result import FILE_NAME, check_replaceable
        from egsc_core.files import sole_use

        with sole_use(out), progress() as stage:
            loaded = egsc_core.load_problem(problem)
            earlier = egsc_core.load_result(after) if after else continued(out / FILE_NAME, loaded)
            check_replaceable(
                out / FILE_NAME, earlier.acquired if earlier else [], earlier.record.steps if earlier else []
            )
            measure = None
            if laboratory := loaded.spec.acquisition.measure:
                from flac_bridge import job_measure
                from flac_bridge.checking import SOLVERS

                measure = job_measure(laboratory.job, laboratory.quantity, out / "runs", console)
            try:
                result = egsc_core.select(loaded, measure, seed, rule=rule, progress=stage, after=earlier)
            except egsc_core.MeasurementError as error:
                error.result.save(out)
                raise egsc_core.InputError(f"{error.__cause__} The result so far is in {out}.") from None
            if laboratory:
                before = (earlier.record.notes, len(earlier.acquired)) if earlier else ([], 0)
                for name, solver in SOLVERS.items():
                    note, ran = f"It has measurements from {solver}.", (name == "flac3d") == bool(console)
                    if note in before[0] or (ran and len(result.acquired) > before[1]):
                        result = result.noting(note)
            stage("Writing the report")
            from egsc_report import write_report

            try:
                if loaded.locked:
                    result = egsc_core.score_locked(result, loaded)
            finally:  # a fault in the locked file must not cost the selection
                result.save(out)
                report = write_report(result, out)
        print(summarise(result), f"\nReport: {report}", sep="\n")


@app.command()
def predict(
    result: Annotated[Path, typer.Argument(help="The folder that select wrote.")],
    points: Annotated[Path, typer.Argument(help="A table with a column for each variable.")],
    level: Annotated[float, typer.Option(help="The probability that the interval holds the true law.")] = 0.9,
) -> None:
    """Print the law and its interval at the given points, as CSV."""
    with reporting_bad_input():
        import csv

        from egsc_core import load_result
        from egsc_core.problem.table_loading import input_columns, read_points

        loaded = load_result(result)
        values = read_points(points, input_columns(loaded.spec), loaded.domain)[0]
        variables = dict(zip(loaded.domain.names, values, strict=True))
        columns = [*values, loaded.law(**variables), *loaded.interval(level, **variables)]
        if loaded.status != "accepted":
            print(f"egsc: this result is {loaded.status}. {loaded.record.verdict}", file=sys.stderr)
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow([*variables, "law", "low", "high"])
        writer.writerows(zip(*(column.tolist() for column in columns), strict=True))


@app.command()
def replay(
    problem: Annotated[Path, typer.Argument(help="A file with a material and its tests, in TOML.")],
    out: Annotated[Path, typer.Option(help="The folder for a CSV of each test, and a plot.")],
    result: Annotated[
        Path | None, typer.Option(help="Use this result's law in place of the baseline.")
    ] = None,
) -> None:
    """Drive a material point along each test, with no FLAC3D."""
    with reporting_bad_input():
        from egsc_cli.terminal import progress
        from egsc_core import InputError, load_result
        from egsc_core.problem.replaying import load_bench
        from egsc_report.histories import history_files, write_histories

        with progress():
            bench = load_bench(problem)
            inputs = {test.file.resolve() for test in bench.spec.tests if test.file}
            if clash := [path for path in history_files(out, len(bench.names)) if path.resolve() in inputs]:
                raise InputError(f"{clash[0]}: this is one of the tests' own files. Use another folder.")
            if result is None:
                histories = bench.histories()
            elif bench.problem is None:
                raise InputError(f"{problem}: to use a result's law, declare its [baseline] and [variables].")
            else:
                loaded = load_result(result)
                loaded.check_applies(bench.problem)
                histories = bench.histories(loaded.formulas, loaded.parameters)
            paths = write_histories(histories, out, bench.names, bench.spec.units.stress)
        print(
            *(f"{name}: {path}" for name, path in zip([*bench.names, "Plot"], paths, strict=True)), sep="\n"
        )


@app.command()
def init(
    data: Annotated[
        Path, typer.Argument(help="A table (CSV, text or .xlsx), or a folder of triaxial tests.")
    ],
    response: Annotated[str | None, typer.Option(help="The column that was measured.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook, if several hold numbers.")] = None,
    out: Annotated[Path, typer.Option(help="The problem file to write.")] = Path("problem.toml"),
) -> None:
    """Write a commented problem file from a table's columns, or from a folder of tests."""
    with reporting_bad_input():
        from egsc_core import write_draft

        for line in write_draft(data, out, response, sheet).splitlines():
            if line.startswith("# NO"):
                print(line.removeprefix("# "))
        todo = (
            "what it asks for"
            if data.is_dir()
            else "your baseline"
            if response
            else "the response and your baseline"
        )
        print(f"Wrote {out}. Fill in {todo}, then run: egsc inspect {out}")


@app.command()
def inspect(
    problem: Annotated[Path, typer.Argument(help="The problem file, in TOML.")],
    out: Annotated[Path, typer.Option(help="The folder for the plot.")] = Path(),
) -> None:
    """Show and plot what is read from a problem's files. Nothing is fitted."""
    with reporting_bad_input():
        from egsc_core import load_problem
        from egsc_report.inspection import write_data_plot

        loaded = load_problem(problem)
        plot = write_data_plot(loaded, out / f"{problem.stem}_inspected.png")
        print(loaded, f"Plot: {plot}", sep="\n")


@app.command("next")
def next_tests(
    result: Annotated[Path, typer.Argument(help="The folder that select wrote.")],
    count: Annotated[int, typer.Option(min=1, max=100, help="The most tests in the batch.")] = 1,
    limit: Annotated[
        list[str] | None, typer.Option(help="What the laboratory can do, as stress=0:20.")
    ] = None,
    spend: Annotated[float | None, typer.Option(min=0, help="The most that the batch may cost.")] = None,
) -> None:
    """Name the tests to run next, and what each rival law expects of them."""
    with reporting_bad_input():
        from egsc_core import load_result
        from egsc_core.problem.schema import OPTIONS, Acquisition, validate

        limits = validate(Acquisition, {"limits": limit or []}, OPTIONS).limits
        print(load_result(result).plan(count, limits, float("inf") if spend is None else spend))
