"""The error on withheld observations, with the whole selection repeated without them."""

from collections.abc import Callable

import numpy as np

from egsc_core.arrays import Array
from egsc_core.evidence.record import GroupError, Withheld
from egsc_core.evidence.rule import Assessment
from egsc_core.problem import Problem


def rmse(errors: Array) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(errors**2))) if np.isfinite(errors).all() else np.inf


def odd_group(withheld: Withheld) -> list[str]:
    """A note, if one group holds most of the withheld error and is far worse than the usual one."""
    if not withheld.declared or len(withheld.groups) < 4 or not np.isfinite(withheld.law):
        return []
    squares = np.array([each.count * each.law**2 for each in withheld.groups])
    worst = withheld.groups[int(squares.argmax())]
    if squares.max() <= 0.6 * squares.sum() or worst.law <= 3 * np.median(
        [each.law for each in withheld.groups]
    ):
        return []
    return [
        f"{worst.group!r} holds {squares.max() / squares.sum():.0%} of the squared withheld error. "
        "Check its data and settings: either it is faulty, or it alone shows a part of the law."
    ]


def withheld_error(
    problem: Problem, select: Callable[[Problem, bool], Assessment], progress: Callable[[str], None]
) -> Withheld:
    """Errors are in the response's units, weighted so that each counts as a typical measurement's."""
    folds, groups, pooled = problem.folds(), [], []
    from joblib import Parallel, delayed

    # Replays run in compiled code that frees the interpreter, so threads help there and nowhere else.
    together = Parallel(
        -1 if problem.capacity else 1, require="sharedmem", return_as="generator", pre_dispatch="n_jobs"
    )
    progress(f"Selecting again without each of {len(folds)} folds")
    assessments = together(delayed(select)(problem.without(fold.rows), fold.declared) for fold in folds)
    for number, (fold, assessment) in enumerate(zip(folds, assessments, strict=True), 1):
        progress(f"Fold {number} of {len(folds)} is done")
        for name, rows in fold.groups.items():
            held = problem.take(rows)
            fits = (assessment.problem, assessment.chosen.fit), assessment.uncorrected
            law, baseline = (held.aimed_as(trained).errors(fit) for trained, fit in fits)
            groups.append(GroupError(group=name, count=len(rows), law=rmse(law), baseline=rmse(baseline)))
            pooled.append([law, baseline])
    law, baseline = np.hstack(pooled)
    return Withheld(law=rmse(law), baseline=rmse(baseline), declared=folds[0].declared, groups=groups)
