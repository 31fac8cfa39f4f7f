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
) -> None:
    """Select a correction, and write the result and its report."""
    with reporting_bad_input():
        import egsc_core
        from egsc_cli.terminal import progress, summarise
        from egsc_core.evidence.result import FILE_NAME, check_replaceable

        with progress() as stage:
            loaded = egsc_core.load_problem(problem)
            check_replaceable(out / FILE_NAME, [])
            result = egsc_core.select(loaded, seed=seed, rule=rule, progress=stage)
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
    data: Annotated[Path, typer.Argument(help="A table of tests: CSV, text or .xlsx.")],
    response: Annotated[str | None, typer.Option(help="The column that was measured.")] = None,
    out: Annotated[Path, typer.Option(help="The problem file to write.")] = Path("problem.toml"),
) -> None:
    """Write a commented problem file from a table's columns."""
    with reporting_bad_input():
        from egsc_core import InputError
        from egsc_core.files import write_text
        from egsc_core.problem.draft import draft_problem

        if out.exists():
            raise InputError(f"{out}: this file exists, and is kept. Name another with --out.")
        write_text(out, draft_problem(data, out.parent, response))
        todo = "your baseline" if response else "the response and your baseline"
        print(f"Wrote {out}. Fill in {todo}, then run: egsc select {out} --out result")
