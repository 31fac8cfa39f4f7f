"""One case, run by egsc or by the peer."""

import time
from functools import cache
from typing import Any

import numpy as np

from benchmarks.families.cases import Case, Law
from benchmarks.families.paper_laws import PAPER, RESIDUALS
from benchmarks.families.structure import has_true_structure
from benchmarks.peer import operon
from egsc_core import Result, select


@cache
def warm_up() -> None:
    """Imports and compilation happen once in a process, and are timed for neither contestant."""
    case = Case(PAPER[1], 0)
    select(case.problem(), budget=0)


def describe(result: Result, case: Case) -> dict[str, Any]:
    named = case.named(case.locked)
    low, high = result.interval(0.9, **named)
    known = RESIDUALS.get(case.law.name)
    return case.score(result.law(**named)) | {
        "queries": len(result.acquired),
        "accepted": result.status == "accepted",
        "unresolved": result.ambiguity == "unresolved",
        "proved": result.proof == "proved",
        "coverage": float(np.mean((low <= case.truth) & (case.truth <= high))),
        "structure": bool(known and has_true_structure(result, case, len(known[1]))),
        "formula": result.record.candidates[0].formula,
    }


def run_egsc(law: Law, seed: int) -> dict[str, Any]:
    warm_up()
    case = Case(law, seed)
    start = time.process_time()
    result = select(case.problem(), measure=case.measure, seed=seed)
    seconds = time.process_time() - start
    return describe(result, case) | {"method": "egsc", "seconds": seconds}


def run_operon(law: Law, seed: int) -> dict[str, Any]:
    """All visible points, and three of the pool, each the farthest from those before it."""
    case = Case(law, seed)
    start = time.process_time()
    points, observed, width = case.visible, case.observed, (law.edges[3] - law.edges[0])[:, None, None]
    for _ in range(3):
        farthest = (((case.pool[:, :, None] - points[:, None]) / width) ** 2).sum(axis=0).min(axis=1).argmax()
        points = np.column_stack([points, case.pool[:, farthest]])
        observed = np.append(observed, case.pool_responses[farthest])
    residual = operon(points, observed - law.values(law.baseline, points), case.sigma, seed)
    seconds = time.process_time() - start
    predicted = law.values(law.baseline, case.locked) + residual(case.locked)
    return case.score(predicted) | {"method": "Operon", "queries": 3, "seconds": seconds}
