"""Templates, PySR and its saved fronts. All data are synthetic."""

import os
import sys

import numpy as np
import pandas as pd
import pytest

from egsc_core import InputError, select
from egsc_core.sources.templates import TEMPLATES
from tests.support import frame, laboratory, problem_on, saturating

X = np.linspace(0, 3, 31)


def sources(result):
    return {candidate.source for candidate in result.record.candidates}


def test_a_template_applies_only_to_a_variable_of_its_kind():
    def creep(kind):
        variables = {"x": {"domain": (0, 3), "kind": kind}}
        return select(problem_on(frame(high=3), variables=variables, search={"sources": ["templates"]}))

    result = creep("time")
    assert "Burgers" in result.record.candidates[0].citation
    assert result.law(x=X) == pytest.approx(saturating(X), abs=0.03)
    assert not any("creep" in candidate.citation for candidate in creep("porosity").record.candidates)
    assert "no variable declares its kind" in creep(None).record.notes[0]


@pytest.mark.parametrize("kinds", sorted({template.kinds for template in TEMPLATES}))
def test_every_template_is_proposed_and_can_be_fitted(kinds):
    variables = {
        name: {"domain": (0.05, 1), "kind": kind, "angle": "radians" if kind == "orientation" else None}
        for name, kind in zip("xz", kinds, strict=False)
    }
    data = frame().assign(x=lambda d: 0.05 + 0.9 * d.x, z=np.linspace(0.1, 1, 40))
    result = select(problem_on(data, variables=variables, search={"sources": ["templates"]}))
    fitted = {candidate.citation for candidate in result.record.candidates if np.isfinite(candidate.rmse)}
    assert len(fitted - {""}) >= len({t.formula for t in TEMPLATES if t.kinds == kinds}) - 1


def test_the_angular_features_join_two_angles():
    beta, psi = np.random.default_rng(0).uniform(0, 90, (2, 60))
    data = pd.DataFrame({"beta": beta, "psi": psi, "y": 10 - 2 * np.cos(np.radians(4 * (beta - psi)))})
    angle = {"domain": (0, 90), "angle": "degrees", "kind": "orientation"}
    result = select(
        problem_on(
            data, variables={"beta": angle, "psi": angle}, baseline="10", search={"sources": ["templates"]}
        )
    )
    assert result.law(beta=45, psi=0) == pytest.approx(12)


def test_a_hall_of_fame_is_imported_and_refitted(tmp_path):
    path = tmp_path / "hall_of_fame.csv"
    path.write_text(
        'Complexity,Loss,Equation\n1,0.3,"1.5"\n7,0.01,"1.9 - (1.9 * exp(x0 * -1.4))"\n5,0.1,"x0 ^ 0.4"\n'
    )
    search = {"sources": [], "hall_of_fame": {"file": str(path), "fits": "residual"}}
    result = select(problem_on(frame(high=3), search=search))
    assert result.record.candidates[0].source == "hall-of-fame"
    assert result.law(x=X) == pytest.approx(saturating(X), abs=0.03)
    path.write_text("Complexity,Loss,Equation\n1,0.3,x7\n")
    with pytest.raises(InputError, match="line 2: in 'x7'"):
        select(problem_on(search=search))


FAKE_PYSR = """
import time, pandas as pd
__version__ = "9.9"
class PySRRegressor:
    def __init__(self, parallelism=None, niterations=0, **options):
        self.iterations = niterations
    def fit(self, X, y, weights, variable_names):
        print("Julia chatters on the standard output")
        if self.iterations == 2:
            time.sleep(60)
        if self.iterations == 3:
            raise SystemExit
        self.equations_ = pd.DataFrame({"equation": ["3.1 * (1.0 - exp(x0 * -4.0))"], "score": [1.0]})
"""


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"iterations": 1}, None),
        ({"iterations": 2, "timeout": 1}, "no answer within 1 s"),
        ({"iterations": 3}, "ended without an answer"),
        ({"python": "no-such-python"}, "cannot be started"),
    ],
)
def test_the_worker_answers_or_its_failure_is_reported(settings, note, tmp_path, monkeypatch):
    (tmp_path / "pysr.py").write_text(FAKE_PYSR)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    search = {"sources": ["pysr", "systematic"], "pysr": {"python": sys.executable} | settings}
    result = select(problem_on(frame(high=3), search=search))
    assert result.status == "accepted"
    assert ("pysr" in sources(result)) == (note is None)
    assert [note in text for text in result.record.notes] == [True] * (note is not None)


@pytest.mark.skipif("EGSC_PYSR_PYTHON" not in os.environ, reason="EGSC_PYSR_PYTHON names no Python with PySR")
def test_the_real_pysr_serves_several_searches():
    search = {"sources": ["pysr"], "pysr": {"python": os.environ["EGSC_PYSR_PYTHON"]}}
    result = select(
        problem_on(frame(high=2), search=search, acquisition={"gate": 0, "budget": 1}), laboratory()
    )
    assert result.record.notes == []
    assert result.record.candidates[0].citation.startswith("PySR")
    assert result.law(x=X) == pytest.approx(saturating(X), abs=0.15)
