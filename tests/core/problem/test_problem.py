"""Declarations: noise, folds, parts, and the errors for what cannot be used."""

import numpy as np
import pandas as pd
import pytest

from egsc_core import InputError, select
from egsc_core.formula import coefficient, to_text
from tests.support import frame, problem_on


def test_noise_comes_from_repeats_where_there_are_some():
    data = pd.DataFrame(
        {"x": np.repeat(np.arange(6) / 2, 2), "y": np.repeat(np.arange(6) ** 2, 2) + [0.1, -0.1] * 6}
    )
    noise = problem_on(data, noise=None).noise
    assert noise.value == pytest.approx(0.1 * np.sqrt(2))
    assert "repeated tests" in noise.method


def test_noise_is_not_the_baselines_error():
    noise = problem_on(frame(lambda x: 50 * np.sin(3 * x), count=120, noise=0.3, high=3), noise=None).noise
    assert noise.value == pytest.approx(0.3, rel=0.2)
    assert "smooth surface" in noise.method


def test_copied_rows_are_not_taken_for_noise_free_repeats():
    data = frame(count=60, noise=0.05)
    assert problem_on(pd.concat([data, data]), noise=None).noise.value == pytest.approx(0.05, rel=0.3)


def test_weights_and_per_row_noise_mean_the_same():
    data = frame().assign(sd=np.resize([0.01, 0.02, 0.04], 40))
    by_weight = problem_on(data.assign(w=data.sd**-2), weights="w")
    assert by_weight.sd == pytest.approx(problem_on(data, noise="sd").sd)


def test_folds_without_groups_cover_every_row_and_test_both_edges():
    problem = problem_on()
    x, folds = problem.points[0], problem.folds()
    assert sorted(np.concatenate([fold.rows for fold in folds])) == list(range(40))
    low, high = (x[fold.rows] for fold in folds[:2])
    assert low.max() < np.delete(x, folds[0].rows).min()
    assert high.min() > np.delete(x, folds[1].rows).max()


def test_each_grouping_column_is_withheld_in_turn():
    data = frame().assign(block=np.resize(["A", "b", "a", "C"], 40), day=np.resize([1, 2.0], 40))
    names = [name for fold in problem_on(data, group=["block", "day"]).folds() for name in fold.groups]
    assert names == ["block = A", "block = C", "block = b", "day = 1", "day = 2"]


@pytest.mark.parametrize(
    ("part", "law"), [("a", "e*x*exp(-x) + e"), ("exp(-x)", "a*x*e + a"), ("a*x", "exp(-x)*e + a")]
)
def test_a_declared_part_is_replaced_wherever_it_stands(part, law):
    baseline = {"formula": "a*x*exp(-x) + a", "parameters": {"a": 1}, "parts": [part]}
    frame = problem_on(baseline=baseline).frames[-1]
    assert to_text(frame.law(coefficient(1, "e")), symbolic=True) == law


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"constraints": {"increasng": ["x"]}},
            r"\[constraints\]: unknown key 'increasng'. Did you mean 'increasing'",
        ),
        ({"constraints": {"increasing": ["z"]}}, "'z' is not a variable"),
        ({"constraints": {"positive": ["k"]}}, "'k' is not a parameter"),
        ({"constraints": {"where": ["x"]}}, "expected an inequality"),
        ({"constraints": {"where": ["x > 5"]}}, "leaves almost nothing"),
        ({"constraints": {"max": 2}}, r"contradict that the law is at most 2. At the DataFrame, row \d+"),
        ({"constraints": {"decreasing": ["x"]}}, "contradict that the law never rises with x"),
        (
            {"variables": {"x": (0, 0.5)}},
            r"row \d+: x = 0.\d+ is outside the domain, where x runs from 0 to 0.5",
        ),
        ({"variables": {"x": (3, 0)}}, "from a lower to a higher"),
        ({"variables": {"exp": {"column": "x", "domain": (0, 3)}}}, "name of a function"),
        ({"variables": {"x": (0, 3), "y": (0, 9)}}, "cannot be an input"),
        ({"variables": {"x": {"domain": (0, 3), "angle": "degrees"}}, "baseline": "cos(x)"}, r"radians\(x\)"),
        ({"baseline": "log(x)"}, "not finite at x = 0"),
        ({"baseline": "k*x"}, "'k' is not declared"),
        ({"baseline": {"formula": "x", "parameters": {"k": 1}}}, "'k' does not appear"),
        (
            {"baseline": {"formula": "k*x", "parameters": {"k": {"start": 1, "min": 2}}}},
            "not within 2 to inf",
        ),
        ({"baseline": {"formula": "1 + x", "parts": ["x**2"]}}, "not a part of the baseline"),
        ({"noise": -1}, r"\[data\] noise: found -1"),
        ({"grup": "x"}, "Did you mean 'group'"),
    ],
)
def test_bad_declarations_name_the_place_and_the_cause(keys, message):
    with pytest.raises(InputError, match=message):
        problem_on(**keys)


@pytest.mark.parametrize("seed", range(10))
def test_noise_alone_contradicts_no_true_constraint(seed):
    data = frame(lambda x: 5 * np.maximum(x - 1.5, 0), count=100, noise=0.01, high=3, seed=seed)
    problem = problem_on(data, noise=0.01, constraints={"min": 0, "increasing": "x", "convex": "x"})
    assert len(problem.conditions) == 3


def test_a_small_problem_loads_but_cannot_be_selected_on():
    with pytest.raises(InputError, match="9 rows are too few"):
        select(problem_on(frame(count=9)))
    with pytest.raises(InputError, match="2 group"):
        select(problem_on(frame().assign(g=np.resize([1, 2], 40)), group="g"))
