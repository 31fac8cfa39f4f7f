"""Interval bounds, against dense samples and 50-digit arithmetic."""

import mpmath
import numpy as np
import pytest
from hypothesis import given

from egsc_core.formula import evaluate
from egsc_core.formula.intervals import Enclosure
from tests.support import formula, formula_texts, parsed


@given(formula_texts)
def test_bounds_hold_every_sample_and_admit_every_gap(text):
    tree = parsed(text)
    rng = np.random.default_rng(0)
    low = rng.uniform(-2, 2, (2, 30)).round(1)
    high = low + rng.choice([0.01, 0.3, 2.0], (2, 30))
    least, most = Enclosure({"x": (low[0], high[0]), "y": (low[1], high[1])})(tree)
    shares = np.hstack([rng.random((2, 60)), [[0, 0, 1, 1], [0, 1, 0, 1]]])
    for share in shares.T:
        x, y = np.clip(low + share[:, None] * (high - low), low, high)
        values = evaluate(tree, {"x": x, "y": y})
        bounded = np.isfinite(least) & np.isfinite(most) & ~np.isnan(values)
        assert np.all((least <= values) & (values <= most) | ~bounded)


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tan", "tanh", "atan", "sqrt", "log10"])
def test_rounding_is_outward(name):
    x = np.random.default_rng(0).uniform(0.01, 9, 200)
    least, most = Enclosure({"x": (x, x)})(formula(f"{name}(x*x + x)*x"))
    with mpmath.workdps(50):
        exact = [getattr(mpmath, name)(v * v + v) * v for v in map(mpmath.mpf, x)]
        assert all(
            mpmath.mpf(a) <= value <= mpmath.mpf(b) for a, value, b in zip(least, exact, most, strict=True)
        )


@pytest.mark.parametrize(
    "text", ["sqrt(x - 0.5)", "log(x - 0.5)", "1/(x - 0.5)", "tan(2*x)", "0.1*asin(2*x)"]
)
def test_a_gap_or_a_pole_leaves_no_finite_bounds(text):
    assert not np.isfinite(Enclosure({"x": (np.zeros(1), np.ones(1))})(formula(text))).all()
