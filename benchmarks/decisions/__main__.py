"""python -m benchmarks.decisions --out DIR"""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.campaigns.laboratory import Laboratory
from benchmarks.running import publish, run_all
from egsc_core import select
from egsc_core.files import write_text
from flac_bridge import run_job
from flac_bridge.decisions.gate import largest
from flac_bridge.decisions.plausible import Plausible
from flac_bridge.jobs.excavation import Solver
from flac_bridge.jobs.schema import load_job

_MESH = Path(__file__).parents[2] / "examples" / "tunnel" / "mesh.dat"
_SHAPES = (
    "exp(-U)",
    "1/(1 + U)",
    "exp(-U**1.5)",
    "(0.6*exp(-2*U) + 0.4*exp(-U/3))",
    "(1 - tanh(U))",
    "1/sqrt(1 + 3*U**2)",
)
_NAME = "convergence_vertical"
_JOB = '''[model]
file = "{mesh}"
unit = "MPa"
commands = """
model large-strain off
[tunnel(4.0, 60.0, 12, 18)]
zone cmodel assign strain-softening
zone property young 25000 poisson 0.25 cohesion 10 friction 35 tension 3
zone initialize stress xx -{p} yy -{p} zz -{p}
zone gridpoint fix velocity range group 'outside'
"""
[[stages]]
remove = ["heading", "bench"]
release = 0.97
support = """
structure shell create by-zone-face internal range group 'rock' group 'heading' or 'bench'
structure shell property isotropic 10000 0.2 thickness 0.1
structure node fix velocity-y rotation-x rotation-z
structure node fix velocity-x rotation-y range position-x 0
"""
[monitor]
crown = [0, 0, 4]
invert = [0, 0, -4]
[convergence]
vertical = ["crown", "invert"]
[export]
material = "intact"
calibration_length = "none"
[laws.selected]
result = "result"
[laws.truth]
formula = "{law}"
property = "cohesion"
law_unit = "MPa"
domain = {{ kappa = [0, 0.2] }}
[decision]
law = "selected"
limits = {{ convergence_vertical = 1 }}
'''


def case(folder: Path, seed: int, many: int) -> dict[str, Any]:
    """Four tests of a random law, which often stop short of what the tunnel needs."""
    shutil.rmtree(folder, ignore_errors=True)
    rng = np.random.default_rng([8, seed])
    shape = _SHAPES[seed % len(_SHAPES)].replace("U", f"(kappa/{rng.uniform(0.003, 0.008):.4f})")
    laboratory = Laboratory(
        folder, law := f"{rng.uniform(2.5, 5):.2f} + {rng.uniform(5, 8):.2f}*{shape}", seed, reach=0.03
    )
    strain = rng.uniform(0.006, 0.014)
    for confinement in (1, 4, 8, 14):
        laboratory.test(confinement, strain)
    select(laboratory.problem()).save(folder / "result")
    write_text(
        path := folder / "job.toml",
        _JOB.format(mesh=_MESH.as_posix(), p=round(rng.uniform(45, 85), 1), law=law),
    )
    excavation = run_job(path, folder / "out", workers=1)
    (found,), truth = excavation.decision.quantities, largest(excavation, "truth", _NAME)
    row = {
        "case": seed,
        "runs": excavation.decision.runs,
        "low": found.low,
        "truth": truth,
        "high": found.high,
    }
    if many:
        plausible = Plausible(job := load_job(path), path)
        laws = {f"draw_{n}": plausible.parts(draw) for n, draw in enumerate(plausible.draws[:many])}
        batch = Solver(workers=1).run(job, path, laws, folder / "out")
        low, high = np.quantile(
            [largest(batch, name, _NAME) for name in laws], [0.05, 0.95], method="nearest"
        )
        row["width_over_many"] = (found.high - found.low) / (high - low)
    shutil.rmtree(folder / "out" / "standin")
    return row | {"holds": bool(found.low <= truth <= found.high)}


def main(
    out: Annotated[Path, typer.Option(help="The folder for the table. Finished cases in it are reused.")],
    cases: int = 24,
    checked: Annotated[int, typer.Option(help="The cases that are also run 200 times.")] = 4,
    workers: int = -1,
) -> None:
    """The 90% range of a small lined tunnel's convergence from 12 runs, against the true law's, on the stand-in."""
    jobs = {
        f"{n}-{n < checked}": partial(case, out / "data" / str(n), n, 200 * (n < checked))
        for n in range(cases)
    }
    publish(table := run_all(jobs, out, workers).set_index("case"), out / "decisions.csv")
    print(f"The range holds the truth in {table.holds.sum()} of {len(table)} cases.")
    print(f"{np.isinf(table.high).sum()} ranges are unbounded.")


if __name__ == "__main__":
    typer.run(main)
