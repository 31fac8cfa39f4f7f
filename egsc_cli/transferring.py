"""The commands that carry a law into FLAC3D."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from egsc_cli.app import app, reporting_bad_input

Texts = list[str] | None
ConsolePath = Annotated[
    Path | None, Option(help="FLAC3D's console program. Without it, the stand-in is used.")
]


@app.command()
def export(
    context: typer.Context,
    out: Annotated[Path, Option(help="The folder for law.dat and its check deck.")],
    unit: Annotated[str, Option(help="The unit of stress in the FLAC3D model: Pa, kPa, MPa, psi ...")],
    material: Annotated[
        str,
        Option(
            help="intact, if the zones are the tested material; gsi=60,disturbance=0; or cohesion=0.3,friction=0.8."
        ),
    ],
    calibration_length: Annotated[
        str, Option(help="The length to which the softening belongs; recorded, for the problem's; or none.")
    ],
    result: Annotated[
        Path | None, Argument(help="The folder that select wrote. Leave it out for --formula.")
    ] = None,
    confinement: Annotated[
        float | None, Option(help="For GSI: the most that matters, in the model's unit.")
    ] = None,
    properties: Annotated[
        Texts, Option(help="Another strength to set, in the model's unit: dilation=10.")
    ] = None,
    group: Annotated[str | None, Option(help="Only the zones of this group.")] = None,
    slot: Annotated[str | None, Option(help="The group's slot. By default, any.")] = None,
    elastic: Annotated[bool, Option("--elastic", help="Set the elastic properties too.")] = False,
    assumed: Annotated[
        bool, Option("--assumed", help="Set the strengths that the problem took as known too.")
    ] = False,
    provisional: Annotated[
        bool, Option("--provisional", help="Export a provisional law, marked so.")
    ] = False,
    residual: Annotated[
        Texts, Option(help="VALUE or PROPERTY=VALUE, in the law's unit: where its fall stops.")
    ] = None,
    tolerance: Annotated[
        float, Option(help="A table's largest error, as a share of the law's range.")
    ] = 0.001,
    knots: Annotated[
        int | None, Option(help="This many evenly spaced knots, in place of the fewest.")
    ] = None,
    tab: Annotated[bool, Option("--tab", help="Also write each table as a .tab file.")] = False,
    csv: Annotated[bool, Option("--csv", help="Also write each table as CSV.")] = False,
    formula: Annotated[str | None, Option(help="A law of your own, in kappa, s3 and sn.")] = None,
    also: Annotated[Texts, Option(help="Another law of your own, to go with it: friction=FORMULA.")] = None,
    domain: Annotated[
        Texts, Option(help="Where the formula holds, as kappa=0:0.03. One for each variable.")
    ] = None,
    property: Annotated[
        str | None, Option(help="The property that a formula, or a table's law, governs.")
    ] = None,
    law_unit: Annotated[
        str | None, Option(help="The unit of stress of a formula, or of a table's law.")
    ] = None,
    bind: Annotated[
        Texts, Option(help="What a variable is in a zone, as d=kappa/0.001 or porosity=0.1.")
    ] = None,
    scale: Annotated[float, Option(help="Multiply the law by this.")] = 1.0,
    stresses: Annotated[
        Texts, Option(help="For a function: a variable, or the response, that is a stress.")
    ] = None,
) -> None:
    """Write a law as FLAC3D input: law.dat, and a deck that checks it."""
    with reporting_bad_input():
        from codegen import Settings, prepare
        from egsc_cli.terminal import progress
        from egsc_core import load_result
        from egsc_core.display import entry
        from egsc_core.problem.schema import OPTIONS, validate

        given: dict[str, Any] = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in context.params.items()
            if key in Settings.model_fields and value not in (None, ())
        }
        with progress():
            settings = validate(Settings, given, OPTIONS)
            made = prepare(load_result(result) if result else None, settings)
            path = made.write(out)
        print(*(entry(label, text, 21) for label, text in made.facts.items()), sep="\n")
        print(f"\nWrote {path}. Check it with: egsc check {out}")


@app.command()
def check(
    folder: Annotated[Path, Argument(help="The folder that export wrote.")],
    console: ConsolePath = None,
    recorded: Annotated[
        bool, Option("--recorded", help="Compare what FLAC3D wrote when you ran check.dat.")
    ] = False,
    timeout: Annotated[float, Option(help="Seconds to wait for the console.")] = 600,
) -> None:
    """Run an export's check deck, and compare it with the standalone driver. Exits 1 if they differ."""
    with reporting_bad_input():
        import flac_bridge
        from egsc_cli.terminal import progress, summarise_check
        from egsc_report import write_check_plot

        with progress() as stage:
            found = flac_bridge.check(
                folder, console, recorded, timeout, stage if console else lambda text: None
            )
            plot = write_check_plot(
                found, folder / f"check_{'flac3d' if console or recorded else 'standin'}.png"
            )
        print(summarise_check(found), f"Plot: {plot}", sep="\n")
    raise typer.Exit(0 if found.passed else 1)


@app.command()
def standin(
    script: Annotated[Path, Argument(help="A .dat file, or a Python script that imports itasca.")],
) -> None:
    """Run a file as FLAC3D would, on egsc's stand-in solver. It is not FLAC3D."""
    with reporting_bad_input():
        import sys

        from egsc_cli.terminal import noting_compilation
        from flac_bridge import Session

        print("Solver: egsc's stand-in (not FLAC3D).", file=sys.stderr)
        with noting_compilation():
            Session(progress=lambda text: print(text, file=sys.stderr)).run(script)


@app.command()
def run(
    job: Annotated[Path, Argument(help="The job file, in TOML.")],
    out: Annotated[Path, Option(help="The job's folder. An interrupted run in it is resumed.")],
    console: ConsolePath = None,
    prepare: Annotated[
        bool, Option("--prepare", help="Only write the folder, for FLAC3D to run elsewhere.")
    ] = False,
    recorded: Annotated[
        bool, Option("--recorded", help="Read what FLAC3D wrote when you ran run.dat.")
    ] = False,
    workers: Annotated[
        int | None, Option(min=1, help="Laws to run at once. By default, one for each core.")
    ] = None,
) -> None:
    """Run a staged excavation with each law. Exits 1 if a stage did not converge."""
    with reporting_bad_input():
        from egsc_cli.terminal import progress, summarise_excavation
        from flac_bridge import prepare_job, run_job

        with progress() as stage:
            if prepare:
                print(f"In FLAC3D, from {out}, run: program call '{prepare_job(job, out).name}'")
                return
            excavation = run_job(job, out, console, recorded, workers or -1, stage)
            stage("Writing the report")
            from egsc_report import write_excavation_report

            report = write_excavation_report(excavation, out)
        print(summarise_excavation(excavation), f"\nReport: {report}", sep="\n")
    raise typer.Exit(0 if excavation.converged else 1)
