import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from codegen.fish import parameter_names, to_fish
from codegen.knots import tabulate
from codegen.text import comment, continued
from egsc_core.formula import evaluate, parse, variable
from egsc_core.formula.tree import substitute
from flac_bridge.standin.lines import logical_lines
from tests.support import formula_texts, parsed, standin

AWKWARD = st.sampled_from(
    [("E", "e"), ("table", "list"), ("σ1", "σ3"), ("σ", "τ"), ("end", "lambda"), ("x2_y", "y")]
)


@given(formula_texts, AWKWARD, st.floats(-3, 3), st.floats(-3, 3))
def test_fish_equals_the_formula(text, names, x, y):
    law = substitute(parsed(text), {"x": variable(names[0]), "y": variable(names[1])})
    point = {name: np.array([value]) for name, value in zip(names, (x, y), strict=True)}
    assume(all(abs(evaluate(part, point)[0]) < 1e6 for part in law.walk()) and min(abs(x), abs(y)) > 1e-6)
    own = parameter_names(names)
    session = standin(
        f"fish automatic-create off\nfish define f({', '.join(own.values())})\nreturn {continued(to_fish(law, own))}\nend"
    )
    assert session.fish.call("f", x, y) == pytest.approx(evaluate(law, point)[0], rel=1e-8, abs=1e-8)


@given(st.text() | st.text("'\";[]&.\n\r\x0b\x1a\u2028 a"))
def test_no_text_leaves_a_comment(text):
    made = comment(text, "Label")
    assert made.isascii()
    assert [line.text for line in logical_lines(f"{made}\nnext", "")] == ["next"]
    assert not any(line.endswith(("...", "&")) or "[" in line for line in made.splitlines())


def law(text):
    return parse(text, {"kappa": variable("kappa")})


@given(
    st.sampled_from(
        [
            "3 + 7*exp(-kappa/{})",
            "1 + 1/sqrt(1 + kappa/{})",
            "2 + (kappa/{0})*exp(-kappa/{0})",
            "9 - (kappa/{})**0.3",
        ]
    ),
    st.floats(1e-6, 0.02),
    st.sampled_from([1e-2, 1e-3, 1e-5]),
)
def test_a_table_meets_its_error_and_keeps_the_shape(text, length, tolerance):
    formula = law(text.format(length))
    x, y = tabulate(formula, 0.03, tolerance).points.T
    dense = np.union1d(np.linspace(0, 0.03, 20001), np.geomspace(1e-12, 0.03, 20001))
    exact = evaluate(formula, {"kappa": dense})
    assert np.abs(np.interp(dense, x, y) - exact).max() <= tolerance * np.ptp(exact)
    assert (np.diff(x) > 0).all()
    assert (np.diff(y[y.argmax() :]) <= 0).all()
    assert len(x) <= 3 + 1.5 / np.sqrt(tolerance)


def test_straight_lines_need_only_their_corners():
    points = tabulate(law("max(min(10, 12 - 1000*kappa), 3)"), 0.03, 1e-3).points
    np.testing.assert_allclose(points, [[0, 10], [0.002, 10], [0.009, 3], [0.03, 3]])
