"""Evidence-gated symbolic correction: problems in, a corrected law and a verdict out."""

from egsc_core.errors import InputError
from egsc_core.evidence.locked import score_locked
from egsc_core.evidence.loop import MeasurementError, select
from egsc_core.evidence.result import Result, load_result
from egsc_core.problem import Problem, load_problem, table_problem
from egsc_core.problem.drafting import write_draft

__all__ = [
    "InputError",
    "MeasurementError",
    "Problem",
    "Result",
    "load_problem",
    "load_result",
    "score_locked",
    "select",
    "table_problem",
    "write_draft",
]
