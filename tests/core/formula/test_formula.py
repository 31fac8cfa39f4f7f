"""Parsing, printing, values and derivatives, against NumPy and finite differences."""

import pickle

import numpy as np
import pytest
from hypothesis import given

from egsc_core import InputError
from egsc_core.formula import Program, coefficient, evaluate, parse, to_latex, to_text, variable
from egsc_core.formula.calculus import derivative
from egsc_core.formula.tree import release
from tests.support import formula, formula_texts, parsed

POINTS = np.random.default_rng(0).uniform(0.1, 2, (2, 40))
NAMED = {"x": POINTS[0], "y": POINTS[1]}
NUMPY = vars(np) | {"min": np.minimum, "max": np.maximum}


def by_numpy(text):
    with np.errstate(all="ignore"):
        values = eval(text, NUMPY | NAMED) + np.zeros(40)
    return values, np.abs(values) < 1e3


@given(formula_texts)
def test_values_equal_numpy_and_survive_printing(text):
    tree = parsed(text)
    expected, tame = by_numpy(text)
    assert evaluate(tree, NAMED)[tame] == pytest.approx(expected[tame], rel=1e-7, abs=1e-7)
    assert by_numpy(str(tree))[0][tame] == pytest.approx(expected[tame], rel=1e-7, abs=1e-7)
    assert evaluate(formula(str(tree)), NAMED)[tame] == pytest.approx(expected[tame], rel=1e-7, abs=1e-7)


def central_difference(function):
    """The slope, and where two step sizes agree on it."""
    with np.errstate(all="ignore"):
        fine, coarse = ((function(h) - function(-h)) / (2 * h) for h in (1e-6, 1e-5))
        return fine, (np.abs(fine - coarse) < 1e-6) & (np.abs(function(0.0)) < 1e3)


@given(formula_texts)
def test_derivatives_in_the_coefficients_equal_finite_differences(text):
    program = Program(release(parsed(text)), ["x", "y"])
    gradient = program.linearise(POINTS, program.start)[1]
    for slot, direction in enumerate(np.eye(len(program.start))):
        slope, smooth = central_difference(
            lambda h, d=direction: program.values(POINTS, program.start + h * d)
        )
        with np.errstate(all="ignore"):
            forward = (
                program.values(POINTS, program.start + 1e-7 * direction) - program.values(POINTS)
            ) / 1e-7
            smooth &= np.abs(forward - slope) < 5e-5  # not on a kink
        assert gradient[slot][smooth] == pytest.approx(slope[smooth], abs=1e-4, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    ["x**y*log(x)", "tanh(x*y)/(1 + x**2)", "asin(x/3) - acos(x/4)*atan(x)", "sinh(x)*tan(x/2) + log10(x)"],
)
def test_symbolic_derivative_equals_finite_differences(text):
    slope, smooth = central_difference(lambda h: evaluate(formula(text), NAMED | {"x": POINTS[0] + h}))
    assert smooth.all()
    assert evaluate(derivative(formula(text), "x"), NAMED) == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "value"),
    [("2^3^2", 512), ("-2^2", -4), ("2*3^2 + 1", 19), ("1/2", 0.5), ("max(1, 5, 3)", 5), ("3² − 1", 8)],
)
def test_arithmetic_follows_the_textbook(text, value):
    assert formula(text).value == value


@pytest.mark.parametrize("name", ["E", "N", "S", "beta", "gamma", "lambda", "yield", "σ3", "µ", "e", "I"])
def test_the_fields_symbols_are_ordinary_names(name):
    assert evaluate(parse(f"2*{name} + 1", {name: variable(name)}), {name: np.array([3.0])}) == [7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').system('echo')", "not code"),
        ("x.real", "not code"),
        ("[x for x in y]", "not arithmetic"),
        ("x if y else 1", "not arithmetic"),
        ("'text'", "not code"),
        ("x // 2", "not code"),
        ("x # + y", "'#'"),
        ("open(x)", "'open' is not a known function"),
        ("ln(x)", "natural logarithm is log"),
        ("exp(x, y)", "one argument"),
        ("2x", "not arithmetic"),
        ("X + 1", "Did you mean 'x'"),
        ("x + 9**9**9", "not finite"),
        ("x + 1/0", "not finite"),
        ("sqrt(" * 150 + "x" + ")" * 150, "nested at most"),
        ("x+" * 4000 + "x", "at most 5000 characters"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        formula(text)


def test_printing_keeps_names_or_numbers():
    law = formula("a*exp(-x/550) - y/(1 + a*x)", a=coefficient(-0.25, "a"))
    assert str(law) == "-0.25*exp(-x/550) - y/(1 - 0.25*x)"
    assert to_text(law, symbolic=True) == "a*exp(-x/550) - y/(1 + a*x)"
    assert to_latex(formula("sqrt(x)/y**2")) == r"\frac{\sqrt{x}}{{y}^{2}}"
    assert str(formula("sin(2*radians(x))")) == "sin(2*pi*x/180)"


def test_a_named_coefficient_is_one_unknown_wherever_it_stands():
    program = pickle.loads(pickle.dumps(Program(formula("a*x + a**2", a=coefficient(3, "a")), ["x"])))
    values, gradient = program.linearise(np.array([[2.0]]), program.start)
    assert (values.tolist(), gradient.tolist()) == ([15.0], [[8.0]])
