"""python -m benchmarks.campaigns --out DIR"""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.campaigns.laboratory import Laboratory
from benchmarks.running import publish, run_all
from egsc_core import select

LAWS = {
    "slower under confinement": "3 + 8*exp(-kappa/(0.002 + 0.0002*s3))",
    "ductile beyond 25 MPa": "11 - 8*(1 - exp(-kappa/0.003))*max(1 - s3/25, 0)",
    "residual that saturates": "2 + 5*tanh(s3/8) + (9 - 5*tanh(s3/8))/(1 + (kappa/0.004)**2)",
    "a second, slow fall": "1 + 5*exp(-kappa/0.002) + 5*exp(-kappa/(0.01 + 0.0005*s3))",
}
_FIRST, _STRAIN, _MORE = (2, 5, 10), 0.012, (1, 2, 3, 4, 6)


def campaign(folder: Path, law: str, seed: int, policy: str, counts: tuple[int, ...]) -> dict[str, Any]:
    """The error after each count of further tests. An even spread is laid out for its own count."""
    shutil.rmtree(folder, ignore_errors=True)
    laboratory, errors = Laboratory(folder, LAWS[law], seed), {}
    for confinement in _FIRST:
        laboratory.test(confinement, _STRAIN)
    if policy != "recommended":
        for confinement in np.linspace(max(_FIRST), laboratory.stress, counts[0] + 1)[1:]:
            laboratory.test(round(confinement, 1), laboratory.longest if policy == "even" else _STRAIN)
        errors[str(counts[0])] = laboratory.error(select(laboratory.problem()))
    else:
        result = select(laboratory.problem())
        for count in range(1, max(counts) + 1):
            settings = result.plan().tests[0].settings
            laboratory.test(settings["stress"], settings["strain"])
            errors[str(count)] = laboratory.error(result := select(laboratory.problem(), after=result))
    return {"law": law, "seed": seed, "policy": policy, **errors}


def main(
    out: Annotated[Path, typer.Option(help="The folder for the tables. Finished runs in it are reused.")],
    seeds: int = 3,
    workers: int = -1,
) -> None:
    """The error in strength, in MPa, against the number of tests added to three at low confinement."""
    runs = [("recommended", _MORE[:-1]), *(("even", (count,)) for count in _MORE)]
    runs += [
        ("even-short", (count,)) for count in (2, 4, 6)
    ]  # to the strain of the first three, not the longest
    jobs = {
        f"{number}-{seed}-{policy}-{counts[-1]}": partial(
            campaign, out / "data" / f"{number}-{seed}-{policy}-{counts[-1]}", law, seed, policy, counts
        )
        for policy, counts in runs
        for number, law in enumerate(LAWS)
        for seed in range(seeds)
    }
    errors = run_all(jobs, out, workers).groupby(["policy", "law", "seed"]).first()
    publish(errors, out / "campaigns.csv")
    publish(np.exp(np.log(errors).groupby("policy").mean()), out / "geometric_means.csv")


if __name__ == "__main__":
    typer.run(main)
