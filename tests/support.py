"""Synthetic data and random formulas for the tests."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from typer.testing import CliRunner

from egsc_cli import app
from egsc_core import InputError, table_problem
from egsc_core.formula import parse, variable
from flac_bridge import Session

ROOT = Path(__file__).parents[1]
DOLOMITE = ROOT / "examples" / "dolomite" / "problem.toml"
LABDATA = ROOT.parent / "shared" / "labdata"
needs_labdata = pytest.mark.skipif(not LABDATA.is_dir(), reason="the third-party laboratory files are absent")

XY = {"x": variable("x"), "y": variable("y")}


STORED = ROOT / "tests" / "fixtures" / "version_1"
STATED = {"unit": "Pa", "material": "intact", "calibration_length": "none"}
OPTIONS = ("--unit", "Pa", "--material", "intact", "--calibration-length", "none")


def egsc(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def standin(text="", folder="."):
    """A session that has run these commands. What it prints is in `said`."""
    said = []
    session = Session(folder, say=said.append)
    session.said, session.it = said, session.python.modules["itasca"]
    session.command(text)
    return session


def formula(text, **names):
    return parse(text, XY | names)


def parsed(text):
    """For random formulas, of which a few, such as 1/(x - x), are refused."""
    try:
        return formula(text)
    except InputError:
        assume(False)


def saturating(x):
    return 1 + 0.5 * x + 2 * (1 - np.exp(-1.5 * x))


def frame(truth=saturating, count=40, noise=0.02, high=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, high, count)
    return pd.DataFrame({"x": x, "y": truth(x) + rng.normal(0, noise, count)})


def problem_on(data=None, **keys):
    declared = {"response": "y", "variables": {"x": (0, 3)}, "baseline": "1 + 0.5*x", "noise": 0.02}
    return table_problem(frame() if data is None else data, **(declared | keys))


def laboratory(truth=saturating, noise=0.02):
    rng = np.random.default_rng(1)
    return lambda settings: float(truth(**settings) + rng.normal(0, noise))


def _compound(parts):
    functions = st.sampled_from(
        ["exp", "log", "log10", "sqrt", "abs", "tanh", "sin", "cos", "tan", "atan", "cosh"]
    )
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from("+-*/"), parts),
        st.builds("{}({})".format, functions, parts),
        st.builds(
            "({})**{}".format, parts, st.sampled_from(["2", "3", "-1", "-2", "0.5", "1.7", "-0.4", "y"])
        ),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        st.builds("(-{})".format, parts),
    )


# Every leaf holds a variable, so that no constant part can be undefined.
formula_texts = st.recursive(
    st.sampled_from(["x", "y", "(x + 1)", "(2.5*y)", "(x - 0.7)", "(0.3 - y/3)", "(x*y)"]),
    _compound,
    max_leaves=6,
)
