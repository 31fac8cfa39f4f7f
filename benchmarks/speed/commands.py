"""Every command and its Python twin, as the job grows. All inputs are synthetic."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from codegen import export
from egsc_core import load_problem, load_result, select
from egsc_core.files import write_text
from egsc_core.materials import Material, replay, triaxial
from egsc_core.problem.draft_tests import draft_from_tests
from egsc_core.problem.replaying import load_bench
from flac_bridge import Session, check, run_job

_EXAMPLES = Path(__file__).parents[2] / "examples"
_STATED = {"unit": "Pa", "material": "intact", "calibration_length": "none"}
# A name, a size, the command's words, and its twin.
Task = tuple[str, int, list[Any], Callable[[], object]]


def _table(folder: Path, rows: int = 40, variables: int = 1, pool: int = 0) -> Path:
    rng, names = np.random.default_rng(rows), [f"x{n}" for n in range(variables)]
    data = pd.DataFrame(rng.uniform(0, 2, (rows, variables)), columns=names)
    data["y"] = 2 + data.sum(axis=1) + np.tanh(2 * data.x0) + rng.normal(0, 0.03, rows)
    write_text(folder / "data.csv", data.to_csv(index=False))
    write_text(
        folder / "pool.csv",
        pd.DataFrame(rng.uniform(0, 3, (pool or 1, variables)), columns=names).to_csv(index=False),
    )
    text = f'[data]\nfile = "data.csv"\nresponse = "y"\n[baseline]\nformula = "2 + {" + ".join(names)}"\n[variables]\n'
    write_text(
        folder / "p.toml",
        text
        + "".join(f"{name} = [0, 3]\n" for name in names)
        + '[acquisition]\npool = "pool.csv"' * bool(pool),
    )
    return folder / "p.toml"


def _curves(folder: Path, tests: int = 3, readings: int = 60) -> Path:
    rock = Material(
        "strain-softening",
        {"young": 2e4, "poisson": 0.25, "friction": 35, "cohesion": "2 + 6/(1 + kappa/0.003)"},
    )
    rng, strain = np.random.default_rng(tests), np.linspace(0, 0.04, readings)
    for confinement in np.linspace(1, 20, tests).round(3):
        deviator = replay(rock, triaxial(strain, confinement))["deviator"] + rng.normal(0, 0.3, readings)
        write_text(
            folder / "tests" / f"pc{confinement}.csv",
            pd.DataFrame({"axial_strain": strain, "deviator": deviator}).to_csv(index=False),
        )
    head = (_EXAMPLES / "cohesion" / "problem.toml").read_text(encoding="utf-8").partition("[[tests]]")[0]
    write_text(folder / "p.toml", head + '[[tests]]\nkind = "triaxial"\nfile = "tests/pc{confinement}.csv"\n')
    return folder / "p.toml"


def _tunnel(folder: Path, sectors: int, rings: int) -> Path:
    for name in ("mesh.dat", "tunnel.dat", "job.toml"):
        text = (
            (_EXAMPLES / "tunnel" / name)
            .read_text(encoding="utf-8")
            .replace("24, 30)", f"{sectors}, {rings})")
        )
        write_text(folder / name, text.partition("[laws.exponential]")[0])
    write_text(
        folder / "cycles.dat",
        "program call 'tunnel.dat'\nzone cmodel assign null range group 'heading'\nmodel cycle 1000\n",
    )
    return folder / "job.toml"


def _selecting(name: str, size: int, problem: Path) -> Task:
    return (
        name,
        size,
        ["select", problem, "--out", problem.with_name("result")],
        lambda: select(load_problem(problem)),
    )


def tasks(folder: Path, scales: tuple[int, ...]) -> Iterator[Task]:
    """Later tasks use what earlier ones wrote."""
    for times in scales:
        own = partial(folder.joinpath, str(times))
        variables, table = {1: 1, 10: 3, 100: 6}[times], _table(own("rows"), rows=40 * times)
        yield _selecting("select: rows", 40 * times, table)
        yield _selecting("select: variables", variables, _table(own("variables"), 200, variables))
        yield _selecting("select: pool points", 250 * times, _table(own("pool"), pool=250 * times))
        yield _selecting(
            "select: readings of a curve", 60 * times, curves := _curves(own("readings"), readings=60 * times)
        )
        yield _selecting("select: tests", 3 * times, tests := _curves(own("tests"), tests=3 * times))
        result, law, pooled = table.with_name("result"), curves.with_name("result"), own("pool", "result")
        points = np.linspace(0, 3, 1000 * times)
        write_text(own("points.csv"), pd.DataFrame({"x0": points}).to_csv(index=False))
        yield (
            "predict: points",
            len(points),
            ["predict", result, own("points.csv")],
            lambda r=result, x=points: load_result(r).interval(0.9, x0=x),
        )
        yield "next: pool points", 250 * times, ["next", pooled], lambda r=pooled: load_result(r).plan()
        yield (
            "init: tests",
            3 * times,
            ["init", tests.with_name("tests"), "--out", own("draft.toml")],
            partial(draft_from_tests, tests.with_name("tests"), folder),
        )
        yield (
            "inspect: readings of a curve",
            60 * times,
            ["inspect", curves, "--out", own()],
            partial(load_problem, curves),
        )
        yield (
            "replay: readings of a curve",
            60 * times,
            ["replay", curves, "--out", own("histories")],
            lambda p=curves: load_bench(p).histories(),
        )
        options = [word for key, value in _STATED.items() for word in (f"--{key.replace('_', '-')}", value)]
        words = ["export", law, *options, "--provisional", "--knots", 200 * times, "--out", own("law")]
        yield (
            "export: knots",
            200 * times,
            words,
            partial(export, load_result(law), own("law"), **_STATED, provisional=True, knots=200 * times),
        )
        yield "check: knots", 200 * times, ["check", own("law")], partial(check, own("law"))
        sectors, rings = 4 * round(4 * times**0.5), round(18 * times**0.5)
        job, zones = _tunnel(own("tunnel"), sectors, rings), sectors * (rings + 2) + sectors**2 // 8
        yield (
            "standin: zones",
            zones,
            ["standin", job.with_name("cycles.dat")],
            partial(Session(job.parent).run, job.with_name("cycles.dat")),
        )
        yield "run: zones", zones, ["run", job, "--out", own("job")], partial(run_job, job, own("twin"))
    yield "--help", 1, ["--help"], lambda: None


def timed_command(words: list[Any], **environment: str) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    began, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "egsc_cli", *map(str, words)]
    process = psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | environment
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return time.perf_counter() - began, peak / 1e6


def command_times(folder: Path, scales: tuple[int, ...], cold: bool) -> pd.DataFrame:
    """Cold is with nothing compiled. The twin draws nothing, and runs in a process that has made its imports."""
    rows = []
    for number, (name, size, words, twin) in enumerate(tasks(folder, scales)):
        row = {"task": name, "size": size}
        row["warm_s"], row["peak_mb"] = timed_command(words)
        began = time.perf_counter()
        twin()
        row["python_s"] = time.perf_counter() - began
        if cold and name not in {each["task"] for each in rows}:
            fresh = [
                f"{word}.cold" if before == "--out" else word
                for before, word in zip(["", *words], words, strict=False)
            ]
            row["cold_s"] = timed_command(fresh, NUMBA_CACHE_DIR=str(folder / f"cache_{number}"))[0]
        print(row, file=sys.stderr)
        rows.append(row)
    table = pd.DataFrame(rows).set_index(["task", "size"]).sort_index()
    return table.assign(over_smallest=table.warm_s / table.warm_s.groupby("task").transform("first"))
