"""Scoring a finished result on locked data. Nothing that selects imports this."""

import numpy as np

from egsc_core.errors import InputError
from egsc_core.evidence.record import Locked
from egsc_core.evidence.result import Result
from egsc_core.evidence.withholding import rmse
from egsc_core.problem import Problem, TableProblem
from egsc_core.problem.table_loading import input_columns, read_points


def score_locked(result: Result, problem: Problem) -> Result:
    """The same result, with its error on the problem's locked file. The law and the verdict do not change."""
    if not isinstance(problem, TableProblem) or problem.locked is None:
        raise InputError(f"{problem.source}, [data] locked: no locked file is declared.")
    points, table = read_points(problem.locked, input_columns(problem.spec), problem.domain)
    observed = table.numbers(problem.spec.data.column or problem.response)
    variables = dict(zip(problem.domain.names, points, strict=True))
    error, threshold = (
        rmse(observed - result.law(**variables)),
        max(3 * problem.noise.value, 0.03 * np.std(observed)),
    )
    locked = Locked(
        count=len(observed),
        law=error,
        baseline=rmse(observed - result.baseline(**variables)),
        threshold=threshold,
        adequate=bool(error <= threshold),
        hash=table.digest,
    )
    return Result(result.record.model_copy(update={"locked": locked}))
