import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flac_bridge import Refusal
from flac_bridge.standin.fish import independence
from tests.support import standin

GRID = """
zone create brick size 4 3 2
zone cmodel assign mohr-coulomb
zone property cohesion 1
zone cmodel assign null range position-x 3 4
"""


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7 / 2", 3.5),
        ("7 // 2", 3),
        ("2 ^ -1", 0),
        ("2.0 ^ -1", 0.5),
        ("2 * 7 // 2", 6),  # each operator has its own level
        ("10 - 3 - 2", 5),
        ("8 / 4 / 2", 1.0),
        ("math.log(1000)", pytest.approx(3.0)),
        ("math.ln(math.exp(2))", 2.0),
        ("string(1.0/3) + 'x'", "0.333333x"),
        ("MATH.PI", math.pi),
        ("(1 # 2) & ~(3 < 2)", True),
        ("vector(1, 2, 3)->y", 2.0),
        ("never_set", 0),
    ],
)
def test_expressions(text, value):
    found = standin().fish.inline(text)
    assert found == value
    assert type(found) is type(value) or not isinstance(value, int | float)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("f = -2.0 ^ 2", "unspecified"),
        ("f = 2 ^ 3 ^ 2", "unspecified"),
        ("f = math.pow(2, 3)", "does not know 'math.pow'"),
        ("f = math.log10(2)", "does not know"),
        ("f = math.sqrt(-1)", "undefined"),
        ("f = 1 / 0", "undefined"),
        ("f = math.exp(1, 2)", "does not take 2"),
        ("local table = 1", "own names"),
        ("f = 'a' * 2", "a number is needed"),
        ("f = undeclared", "automatic-create"),
        ("f = zone.prop(1, 'cohesion')", "pointer to a zone"),
        ("endloop", "end was expected"),
    ],
)
def test_faults_name_their_line(body, cause):
    with pytest.raises(Refusal, match=f"line 3, .*{cause}"):
        standin(f"fish automatic-create off\nfish define f\n{body}\nend\n[f]")


def test_a_definition_must_come_whole():
    with pytest.raises(Refusal, match="one piece"):
        standin("fish define f\n f = 1")


def test_functions_loops_and_arrays():
    session = standin("""
    fish define factorial(n)
        if n <= 1 then
            return 1
        endif
        factorial = n * factorial(n - 1)
    end
    fish define Work
        local a = array.create(5)
        loop local i (1, 5)
            A(i) = factorial(i) ; a comment with a ' quote
        endloop
        loop for (i = 5, i > 0, i -= 1)
            if a(i) == 120
                continue
            else if a(i) < 3
                exit loop
            else
                total += ...
                    a(i)
            endif
        endloop
        work = 'sum; ' + total
    end
    """)
    assert session.fish.call("work") == "sum; 30"


_CONDITIONS = st.sampled_from(["zone.pos.x(z) > 1", "zone.id(z) % 3 == 0", "t > 2", "u < t", "g > 4"])
_ACTIONS = st.sampled_from(
    [
        "t = zone.pos.y(z) + 1",
        "u = helper(z, t)",
        "g += t",
        "m = math.max(m, u)",
        "a(zone.id(z)) = t + a(zone.id(z))",
        "u = a(3) + 0.0",
        "zone.prop(z, 'cohesion') = u + 1.0",
        "t = zone.prop(z, 'cohesion') + zone.prop(other, 'cohesion')",
        "continue",
    ]
)
_BLOCKS = st.recursive(
    _ACTIONS,
    lambda inner: (
        st.builds("if {} then\n{}\nelse\n{}\nendif".format, _CONDITIONS, inner, inner)
        | st.builds("{}\n{}".format, inner, inner)
    ),
    max_leaves=7,
)


@given(_BLOCKS, st.sampled_from(["", "t = 1.5\nu = zone.vol(z)"]))
def test_a_loop_run_at_once_equals_the_loop_run_in_turn(block, opening):
    text = f"""{GRID}
    fish define helper(p, x)
        if zone.pos.z(p) > 1 then
            return 2.0 * x
        endif
        helper = x - 1.0
    end
    fish define f
        a = array.create(24)
        other = zone.find(2)
        loop foreach local z zone.list
            if zone.model(z) == 'null' then
                continue
            endif
            {opening}
            {block}
        endloop
    end
    [f]"""

    def outcome():
        session = standin(text)
        values = session.fish.globals
        return [
            *(values.get(name, 0) for name in "tugm"),
            *values["a"].numbers,
            *session.it.zonearray.prop_scalar("cohesion"),
        ]

    at_once = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(independence, "plan", lambda *_: None)
        np.testing.assert_allclose(at_once, outcome(), rtol=1e-12)


def test_a_branch_that_is_not_taken_cannot_fail():
    session = standin(f"""{GRID}
    fish define f
        loop foreach local z zone.list
            if zone.pos.x(z) > 2 then
                total += math.sqrt(zone.pos.x(z) - 2.5)
            endif
        endloop
    end
    [f]""")
    assert session.fish.globals["total"] == 6.0
