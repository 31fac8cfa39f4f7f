"""The prover, on cases settled by hand and against dense sampling."""

import numpy as np
import pytest
from hypothesis import given, settings

from egsc_core.evidence.prover import overall, prove
from egsc_core.formula import Program, evaluate
from egsc_core.problem import Domain, schema
from egsc_core.problem.constraints import conditions
from egsc_core.problem.probe import Probe
from tests.support import formula, formula_texts, parsed


def setting(high=2.0, **constraints):
    spec = schema.Constraints(**constraints)
    domain = Domain.declare({name: schema.Variable(domain=(0, high)) for name in "xy"}, spec.where, "test")
    return conditions(spec, domain, domain.symbols, 1.0, 1.0, "test"), domain


def proofs(text, **constraints):
    return prove(formula(text), formula("1 + x"), *setting(**constraints), 1.0)


CASES = [
    ({}, "sqrt(1 - x/2) + log(1 + y)", "1/(x - 1)"),
    ({"where": ["x >= y"]}, "(x - y)**0.3", "(y - x)**0.3"),
    ({"min": 0}, "x*y - 0.2*x**2*y", "(x - 1)**2 - 0.01"),
    ({"min": "y", "where": ["x >= y"]}, "x + 0.01", "0.9*x"),
    ({"max": 1}, "1 - exp(-x*y)", "x*exp(1.01 - x)"),
    ({"max_correction": 0.5}, "1 + x + 0.49*sin(5*y)", "1 + x + 0.3*y"),
    ({"max_relative_correction": 0.1}, "(1 + x)*(1 + 0.04*y)", "1.2 + x"),
    ({"increasing": ["x"]}, "x**0.4*y + x/(1 + x)", "x - 0.26*x**2"),
    ({"decreasing": ["y"]}, "max(1 - y, 0.2*x)", "abs(y - 1.9)"),
    ({"convex": ["x"]}, "max(x - 1, 0) + exp(x*y)", "x**3 - x**2"),
    ({"concave": ["x"]}, "x/(0.3 + x)", "tanh(x - 1)"),
    ({"saturates": ["x"]}, "y*x/(1 + x)", "log(1 + x)"),
    ({"symmetric": {"x": 45}, "high": 90}, "y*sin(2*radians(x))", "sin(radians(x))"),
    ({"periodic": {"x": 180}, "high": 90}, "cos(radians(x))**2 + abs(sin(radians(x)))", "cos(radians(x))"),
    ({"values": [{"at": {"x": 0}, "equals": 1}]}, "exp(-x*y)", "exp(-x - y)"),
    ({"values": [{"at": {"x": "y"}, "equals": "baseline"}]}, "1 + x + 3*(1 - exp(y - x))", "1 + x + y"),
]


@pytest.mark.parametrize(("constraints", "holds", "fails"), CASES)
def test_each_kind_of_constraint_is_proved_or_refuted(constraints, holds, fails):
    assert overall(proofs(holds, **constraints)) == "proved"
    assert overall(proofs(fails, **constraints)) == "violated"


@pytest.mark.parametrize(("constraints", "holds", "fails"), CASES)
def test_the_screen_agrees_with_the_prover(constraints, holds, fails):
    declared, domain = setting(**constraints)
    probe = Probe(declared, domain, formula("1 + x"), np.hstack([domain.rim(64), domain.spread(96)]), 1.0)
    good, bad = (Program(formula(text), domain.names) for text in (holds, fails))
    assert probe.violation(good, good.start) is None
    assert probe.violation(bad, bad.start) is not None


def test_a_narrow_violation_is_found_with_its_point():
    dip = "1 - 1.5*exp(-((x - 1.2345)**2 + (y - 0.777)**2)/1e-8)"
    violated = proofs(dip, min=0)[1]
    assert violated.outcome == "violated"
    assert evaluate(formula(dip), {name: np.array([value]) for name, value in violated.point.items()}) < 0


def test_a_law_that_is_finite_only_in_floating_point_is_refused():
    assert overall(proofs("exp(-1/x)")) == "violated"


@settings(max_examples=120)
@given(formula_texts)
def test_proved_is_never_contradicted_by_dense_sampling(text):
    law = parsed(text)
    x, y = np.meshgrid(np.linspace(0, 2, 161), np.linspace(0, 2, 41))
    values = evaluate(law, {"x": x.ravel(), "y": y.ravel()}).reshape(x.shape)
    finite, positive, rising = (proof.outcome == "proved" for proof in proofs(text, min=0, increasing=["x"]))
    assert not finite or np.isfinite(values).all()
    assert not positive or values.min() >= -1e-8
    assert not rising or np.diff(values).min() >= -1e-8 * max(1, np.abs(values).max())
