"""The paper's studies, under the rule `paper`."""

import time
from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.families.cases import Case, Law
from benchmarks.families.contestants import describe, warm_up
from benchmarks.families.paper_laws import CONSOLIDATION, PAPER, RESIDUALS, SEEDS
from benchmarks.running import Job
from egsc_core import select

# Each study's keys of [acquisition], and its other departures from the plain case.
STUDIES: dict[str, dict[str, Any]] = {
    "no acquisition": {"budget": 0},
    "predictive disagreement": {},
    "space filling": {"policy": "space-filling"},
    "joint information": {"policy": "information"},
    "unconditional space filling": {"policy": "space-filling", "gate": 0},
    "gate at 1 sigma": {"gate": 1},
    "gate at 3 sigma": {"gate": 3},
    "gate at 4 sigma": {"gate": 4},
    "true form inserted": {"insert": True},
    "systematic search alone": {"sources": ["systematic"]},
    "Operon alone": {"sources": ["operon"]},
    "observations over the whole domain": {"whole_domain": True},
}


def run_study(
    name: str, keys: Mapping[str, Any], law: Law, seed: int, pysr: str | None = None
) -> dict[str, Any]:
    warm_up()
    acquisition = dict(keys)
    case = Case(law, seed, acquisition.pop("whole_domain", False))
    search = {
        "rule": "paper",
        "sources": acquisition.pop("sources", None),
        "pysr": {"python": pysr} if pysr else None,
    }
    candidates = []
    if acquisition.pop("insert", False):
        formula, values = RESIDUALS[law.name]
        candidates = [{"formula": formula, "parameters": dict.fromkeys(values, 0.5)}]
    start = time.process_time()
    problem = case.problem(split=True, acquisition=acquisition, search=search, candidates=candidates)
    result = select(problem, measure=case.measure, seed=seed)
    seconds = time.process_time() - start
    inserted = [candidate for candidate in result.record.candidates if candidate.source == "user"]
    return describe(result, case) | {
        "method": name,
        "seconds": np.nan if pysr else seconds,  # PySR's time is spent in another process
        "kept": any(candidate.weight > 0 for candidate in inserted),
        "selected": any(candidate.outcome == "chosen" for candidate in inserted),
    }


def study_jobs(pysr: str | None) -> dict[str, Job]:
    runs = [(name, keys, law, None) for (name, keys), law in product(STUDIES.items(), PAPER)]
    runs += [(f"consolidation, {name}", STUDIES[name], CONSOLIDATION, None) for name in list(STUDIES)[:2]]
    runs += [("PySR alone", {"sources": ["pysr"]}, law, pysr) for law in PAPER if pysr]
    return {
        f"{name}-{law.index}-{seed}": partial(run_study, name, keys, law, seed, python)
        for (name, keys, law, python), seed in product(runs, SEEDS)
    }


def paired_test(differences: np.ndarray) -> dict[str, float]:
    """For one mean difference per seed: a 95% cluster bootstrap interval, and a one-sided sign-flip test.

    The test is exhaustive, with the add-one correction.
    """
    resampled = np.random.default_rng(0).choice(differences, (20_000, len(differences))).mean(axis=1)
    flipped = (np.array(list(product((1, -1), repeat=len(differences)))) * differences).mean(axis=1)
    low, high = np.percentile(resampled, [2.5, 97.5])
    p = (np.sum(flipped <= differences.mean() + 1e-15) + 1) / (len(flipped) + 1)
    return {"difference": differences.mean(), "low": low, "high": high, "p": p}


def against_no_acquisition(rows: pd.DataFrame) -> pd.DataFrame:
    by_seed = rows.pivot_table(index="seed", columns="method", values="error")
    policies = list(STUDIES)[1:4]
    return pd.DataFrame(
        {name: paired_test((by_seed[name] - by_seed["no acquisition"]).to_numpy()) for name in policies}
    ).T
