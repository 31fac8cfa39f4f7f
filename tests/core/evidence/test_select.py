"""The loop, from a problem to a verdict. All data here are synthetic, but for the dolomite."""

import numpy as np
import pandas as pd
import pytest

from egsc_core import (
    InputError,
    MeasurementError,
    load_problem,
    load_result,
    score_locked,
    select,
    table_problem,
)
from egsc_core.formula import evaluate
from tests.support import DOLOMITE, formula, frame, laboratory, problem_on, saturating

X = np.linspace(0, 3, 61)
ONLY_MINE = {"sources": []}


def test_dolomite_is_corrected_for_the_intermediate_stress(dolomite):
    assert (dolomite.status, dolomite.proof) == ("accepted", "proved")
    assert dolomite.record.withheld.baseline == pytest.approx(61.9, abs=0.05)  # Hoek-Brown, refitted per fold
    assert dolomite.record.withheld.law <= 28


@pytest.mark.parametrize(
    ("rule", "policy"),
    [("evidence", None), *(("paper", p) for p in ("disagreement", "space-filling", "information"))],
)
def test_the_gate_opens_a_measurement_is_taken_and_the_verdict_changes(rule, policy):
    rivals = [
        {"formula": "a*(1 - exp(-b*x))", "parameters": {"a": 1, "b": 1}},
        {"formula": "a*x/(1 + b*x)", "parameters": {"a": 1, "b": 1}},
        {"formula": "a*x*exp(-b*x)", "parameters": {"a": 1, "b": 1}},
    ]
    problem = problem_on(frame(high=0.5), candidates=rivals, search=ONLY_MINE)
    before = select(problem, rule=rule, policy=policy)
    assert before.record.gate.open
    assert (before.status, before.ambiguity) == ("provisional", "unresolved")
    assert before.next_tests[0].settings["x"] > 1

    after = select(problem, measure=laboratory(), rule=rule, policy=policy)
    assert 1 <= len(after.acquired) <= 3
    assert (after.status, after.ambiguity) == ("accepted", "resolved")
    assert after.law(x=X) == pytest.approx(saturating(X), abs=0.06)


def test_the_search_finds_the_law_and_its_interval_holds_the_truth():
    result = select(problem_on(constraints={"increasing": "x"}), measure=laboratory())
    low, high = result.interval(0.99, x=X)
    assert result.status == "accepted"
    assert result.law(x=X) == pytest.approx(saturating(X), abs=0.06)
    assert np.all((low <= saturating(X)) & (saturating(X) <= high))
    assert evaluate(formula(str(result.formula)), {"x": X}) == pytest.approx(result.law(x=X), rel=1e-12)


def test_a_baseline_that_is_right_is_kept():
    result = select(problem_on(frame(lambda x: 1 + 0.5 * x, high=3)))
    assert result.status != "accepted"
    assert result.law(x=X) == pytest.approx(1 + 0.5 * X)


def test_the_same_seed_gives_the_same_record_in_any_row_order():
    first, second = select(problem_on(), seed=3), select(problem_on(frame().iloc[::-1]), seed=3)
    assert first.record.model_dump(exclude={"hashes"}) == second.record.model_dump(exclude={"hashes"})


@pytest.mark.parametrize("unit", [1e-12, 1e6])
def test_units_do_not_change_the_law(unit):
    data = frame(high=3)
    plain = select(problem_on(data))
    scaled = select(
        problem_on(data * unit, variables={"x": (0, 3 * unit)}, baseline=f"{unit} + 0.5*x", noise=0.02 * unit)
    )
    assert scaled.status == plain.status
    assert scaled.law(x=X * unit) / unit == pytest.approx(plain.law(x=X), abs=0.005)


@pytest.mark.parametrize(
    ("candidate", "truth"),
    [
        ({"formula": "k*x**2", "operator": "add"}, lambda x: 1 + 0.5 * x + 0.3 * x**2),
        ({"formula": "k*x", "operator": "multiply"}, lambda x: (1 + 0.5 * x) * (1 + 0.3 * x)),
        ({"formula": "exp(k*x)", "operator": "replace", "part": "x"}, lambda x: 1 + 0.5 * np.exp(0.3 * x)),
    ],
)
def test_each_operator_means_what_the_method_says(candidate, truth):
    problem = problem_on(
        frame(truth, noise=0, high=3), candidates=[candidate | {"parameters": {"k": 1}}], search=ONLY_MINE
    )
    result = select(problem)
    assert result.formula.coefficients["k"] == pytest.approx(0.3, rel=1e-6)
    assert result.record.candidates[0].source == "user"


def test_coefficient_uncertainty_equals_the_closed_form():
    data = frame(lambda x: 1 + 0.5 * x + 0.3 * x**2, count=400, high=3)
    result = select(
        problem_on(data, candidates=[{"formula": "k*x**2", "parameters": {"k": 1}}], search=ONLY_MINE)
    )
    assert result.record.rivals[0].coefficients[0].sd == pytest.approx(
        0.02 / np.sqrt((data.x**4).sum()), rel=0.1
    )


@pytest.mark.parametrize("rule", ["evidence", "paper"])
def test_a_violation_between_the_sampled_points_is_never_returned(rule):
    hidden_dip = {
        "formula": "a*(1 - exp(-b*x)) - 9*exp(-(x - 2.3456)**2/1e-9)",
        "parameters": {"a": 1, "b": 1},
    }
    result = select(problem_on(candidates=[hidden_dip], search=ONLY_MINE, constraints={"min": 0}), rule=rule)
    assert result.law(x=2.3456) >= 0
    assert result.status != "accepted"


def test_an_inadmissible_candidate_is_rejected_with_its_reason():
    result = select(problem_on(candidates=[{"formula": "3*x/(1.7 - x)"}], search=ONLY_MINE))
    assert result.status == "rejected"
    assert result.record.candidates[1].outcome == "rejected"
    assert "at x = 1.7" in result.record.candidates[1].reason


def test_a_fit_that_just_breaks_a_constraint_is_refitted_within_it():
    data = frame(lambda x: 1 + 0.5 * x + x - 0.26 * x**2, high=1.5)
    parabola = {"formula": "a*x - b*x**2", "parameters": {"a": 1, "b": 0.1}}
    result = select(
        problem_on(data, candidates=[parabola], search=ONLY_MINE, constraints={"increasing": "x"})
    )
    a, b = result.formula.coefficients.values()
    assert result.record.candidates[0].constrained
    assert result.proof == "proved"
    assert 0 <= 0.5 + a - 6 * b < 0.01  # the slope at x = 3


def test_a_value_on_a_boundary_is_met_exactly():
    result = select(problem_on(constraints={"values": [{"at": {"x": 3}, "equals": 4.48}]}))
    assert result.law(x=3) == pytest.approx(4.48, abs=1e-8)
    assert result.proof == "proved"


def test_a_declared_sign_holds_against_the_data():
    baseline = {"formula": "3 + k*x", "parameters": {"k": 1}}
    problem = problem_on(
        frame(lambda x: 3 - x), baseline=baseline, constraints={"positive": "k"}, search=ONLY_MINE
    )
    (k,) = select(problem).record.rivals[0].coefficients
    assert (k.value, k.on_bound) == (0, True)


def test_an_angle_in_degrees_keeps_its_symmetry_and_period():
    def truth(x):
        return 10 - 3 * np.sin(np.radians(2 * x)) ** 2

    result = select(
        problem_on(
            frame(truth, high=90, noise=0.1),
            variables={"x": {"domain": (0, 90), "angle": "degrees"}},
            baseline="10",
            noise=0.1,
            constraints={"symmetric": {"x": 0}, "periodic": {"x": 180}},
        )
    )
    assert (result.status, result.proof) == ("accepted", "proved")
    assert result.law(x=180 - 30 * X) == pytest.approx(truth(30 * X), abs=0.1)


def test_a_column_of_predictions_serves_as_the_baseline():
    data = frame(high=3).assign(model=lambda d: 2 + np.sin(9 * d.x))
    data["y"] += data.model - 1 - 0.5 * data.x
    result = select(problem_on(data, baseline={"column": "model"}))
    assert result.law(x=1.0, baseline=2.5) == pytest.approx(2.5 + 2 * (1 - np.exp(-1.5)), abs=0.03)


def test_locked_data_are_scored_afterwards_and_change_nothing(tmp_path):
    frame(high=3, noise=0, seed=5).assign(y=lambda d: d.y + 10).to_csv(tmp_path / "locked.csv", index=False)
    problem = problem_on(frame(high=3), locked=str(tmp_path / "locked.csv"))
    result = select(problem)
    assert result.record.locked is None
    assert str(result.formula) == str(select(problem_on(frame(high=3))).formula)
    locked = score_locked(result, problem).record.locked
    assert (locked.law, locked.adequate) == (pytest.approx(10, abs=0.02), False)


@pytest.mark.parametrize("second", [lambda: float("nan"), lambda: "broken", lambda: 1 / 0])
def test_a_failing_measurement_loses_none_before_it(second, tmp_path):
    replies = iter([lambda: 4.5, second])
    with pytest.raises(MeasurementError) as failure:
        select(problem_on(acquisition={"gate": 0}), measure=lambda settings: next(replies)())
    assert [measurement.response for measurement in failure.value.result.acquired] == [4.5]
    failure.value.result.save(tmp_path)
    with pytest.raises(InputError, match="measurements that would be lost"):
        select(problem_on(search=ONLY_MINE)).save(tmp_path)


def test_measurements_come_from_the_pool_within_the_budget():
    problem = problem_on(pool=pd.DataFrame({"x": [1.5, 2.0, 2.5]}), acquisition={"gate": 0, "budget": 2})
    taken = [measurement.settings["x"] for measurement in select(problem, measure=laboratory()).acquired]
    assert len(set(taken)) == 2
    assert set(taken) < {1.5, 2.0, 2.5}


def test_a_saved_result_predicts_alone_and_in_file_order(dolomite, tmp_path):
    dolomite.save(tmp_path)
    loaded, data = load_result(tmp_path), pd.read_csv(DOLOMITE.with_name("dolomite.csv"))
    named = {"s2": data.sigma2_MPa, "s3": data.sigma3_MPa}
    assert loaded.record == dolomite.record
    assert loaded.predict(load_problem(DOLOMITE)) == pytest.approx(dolomite.law(**named))
    assert np.array(loaded.interval(0.9, **named)) == pytest.approx(np.array(dolomite.interval(0.9, **named)))
    single = table_problem(
        pd.DataFrame({"s3": [5], "s2": [9], "y": [1]}),
        response="y",
        variables={"s3": (0, 9), "s2": (0, 9)},
        baseline="s3",
    )
    assert loaded.predict(single) == pytest.approx([dolomite.law(s2=9, s3=5)])


def test_a_formula_that_only_fits_each_specimens_offset_gives_way_to_the_baseline():
    data = frame(lambda x: 1 + 0.5 * x, count=60, high=3).assign(specimen=np.resize(range(5), 60))
    data["y"] += np.array([0.3, -0.2, 0.25, -0.3, 0.1])[data.specimen]
    result = select(problem_on(data, variables={"x": (0, 3), "specimen": (0, 4)}, group="specimen"))
    assert not result.record.corrected


def test_exact_data_give_the_exact_law():
    result = select(problem_on(frame(noise=0, high=3), noise=None))
    assert result.status == "accepted"
    assert result.law(x=X) == pytest.approx(saturating(X), abs=1e-9)


def test_an_interrupted_measurement_loses_none_before_it():
    def measure(settings, replies=[4.5]):  # noqa: B006
        if not replies:
            raise KeyboardInterrupt
        return replies.pop()

    with pytest.raises(KeyboardInterrupt) as interrupt:
        select(problem_on(acquisition={"gate": 0}), measure=measure)
    assert [measurement.response for measurement in interrupt.value.result.acquired] == [4.5]
