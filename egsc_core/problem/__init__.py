"""Problems: data, a baseline, a domain and constraints, with the forward model that joins them."""

from egsc_core.problem.base import Fit, Problem, Query, Rows
from egsc_core.problem.corrections import Correction, Frame
from egsc_core.problem.domain import Domain
from egsc_core.problem.loading import load_problem
from egsc_core.problem.table_loading import table_problem
from egsc_core.problem.table_model import TableProblem

__all__ = [
    "Correction",
    "Domain",
    "Fit",
    "Frame",
    "Problem",
    "Query",
    "Rows",
    "TableProblem",
    "load_problem",
    "table_problem",
]
