"""The published rule's arithmetic, against its definitions."""

import numpy as np
import pytest

from egsc_core import select
from egsc_core.evidence.paper_rule import environments, standard_error
from tests.support import frame, problem_on


def test_34_validation_points_make_environments_of_12_11_and_11():
    validation = np.linspace(0.5, 2, 34)[None, ::-1]
    groups = environments(validation, np.linspace(0, 1, 9)[None])
    assert [len(group) for group in groups] == [12, 11, 11]
    assert validation[0, groups[0]].max() < validation[0, groups[2]].min()


def test_standard_error_of_the_risk():
    assert standard_error(np.array([1.0, -3.0])) == pytest.approx(np.sqrt(32) / (2 * np.sqrt(5) * np.sqrt(2)))


def test_the_simplest_near_equivalent_law_is_fitted_on_the_calibration_rows_alone():
    data = frame(lambda x: 1 + 0.5 * x + 0.3 * x**2, count=60, high=3)
    data["role"] = np.resize(["calibration", "calibration", "validation"], 60)
    candidates = [
        {"formula": "a*x**2 + b*x + c", "parameters": {"a": 1, "b": 1, "c": 1}},
        {"formula": "a*x**2", "parameters": {"a": 1}},
    ]
    problem = problem_on(data, split={"column": "role"}, candidates=candidates, search={"sources": []})
    x, y = data[data.role == "calibration"][["x", "y"]].to_numpy().T
    expected = (x**2 @ (y - 1 - 0.5 * x)) / (x**4).sum()
    assert select(problem, rule="paper").formula.coefficients == {"a": pytest.approx(expected)}


def test_at_most_12_candidates_come_from_a_source():
    sources = [candidate.source for candidate in select(problem_on(), rule="paper").record.candidates]
    assert sources.count("systematic") == 12
    assert 0 < sources.count("operon") <= 12
