"""Several properties, specimens that scatter, and campaigns. But for Walton's curves, all data are synthetic."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.rock.raw_files import PROBLEMS, located
from codegen import export
from egsc_core import InputError, load_problem, load_result, select
from egsc_core.evidence.fitting import fit_law
from egsc_core.evidence.selector import Selector
from egsc_core.formula import Program, evaluate, parse
from egsc_core.materials import Material, replay, triaxial
from egsc_core.problem.implied_law import levelled
from flac_bridge import check
from tests.support import LABDATA, STATED, egsc, frame, laboratory, needs_labdata, problem_on

ROCK = {"young": 2e4, "poisson": 0.25, "tension": 3}
HEAD = """
[units]
stress = "MPa"
[variables]
kappa = [0, 0.012]
[[tests]]
kind = "triaxial"
file = "pc{confinement}.csv"
[material]
model = "strain-softening"
properties = { young = 2e4, poisson = 0.25, tension = 3 }
"""
KAPPA = np.linspace(0, 0.012, 13)


def problem(
    folder, laws, text, columns=("deviator",), scatter=0.0, denser=1, rows=41, confinements=(2, 10, 25)
):
    rng, strain = np.random.default_rng(0), np.linspace(0, 0.02, rows)
    folder.mkdir(exist_ok=True)
    for pc in confinements:
        history, share = (
            replay(Material("strain-softening", ROCK | laws), triaxial(strain, pc)),
            1 + scatter * rng.normal(),
        )
        noisy = {
            name: share * history[name] + rng.normal(0, 0.2 if name == "deviator" else 2e-5, rows)
            for name in columns
        }
        dense = np.linspace(0, 0.02, (rows - 1) * denser + 1)
        table = {name: np.interp(dense, strain, values) for name, values in noisy.items()}
        pd.DataFrame({"axial_strain": dense, **table}).to_csv(folder / f"pc{pc}.csv", index=False)
    (folder / "p.toml").write_text(HEAD + text)
    return load_problem(folder / "p.toml")


EITHER = 'parameters = { cohesion = 6, friction = 33 }\n[baseline]\ntarget = ["cohesion", "friction"]\n'
FORMS = '[search]\nsources = ["softening-forms"]\n'


@pytest.mark.parametrize(
    ("laws", "target", "other"),
    [
        ({"cohesion": 5, "friction": "30 + 12*exp(-kappa/0.003)"}, "friction", {"cohesion": 5}),
        ({"cohesion": "3 + 6*exp(-kappa/0.003)", "friction": 35}, "cohesion", {"friction": 35}),
    ],
)
def test_the_evidence_says_which_property_is_at_fault(tmp_path, laws, target, other):
    loaded = problem(tmp_path, laws, EITHER + FORMS)
    result = load_result(select(loaded).save(tmp_path / "out"))
    assert result.record.target == result.record.trials[0].target == target
    assert result.parameters == pytest.approx(other, rel=0.02)
    assert np.std(result.predict(loaded) - loaded.observed) < 0.25


def test_three_properties_are_corrected_together_and_exported(tmp_path):
    laws = {
        "cohesion": "2 + 8*exp(-kappa/0.002)",
        "friction": "40 - 10*exp(-kappa/0.003)",
        "dilation": "2 + 18*exp(-kappa/0.004)",
    }
    text = """
[baseline]
target = "cohesion"
formula = "max(c0 - h*kappa, cr)"
parameters = { c0 = 9, h = 1500, cr = 3 }
[also.friction]
formula = "f"
parameters = { f = 35 }
[also.dilation]
formula = "d"
parameters = { d = 8 }
"""
    loaded = problem(tmp_path, laws, text + FORMS, ("deviator", "volumetric_strain"), rows=151)
    result = load_result(select(loaded).save(tmp_path / "out"))
    for name, truth, slack in (
        ("cohesion", 2 + 8 * np.exp(-KAPPA / 0.002), 0.4),
        ("friction", 40 - 10 * np.exp(-KAPPA / 0.003), 0.7),
        ("dilation", 2 + 18 * np.exp(-KAPPA / 0.004), 1.0),
    ):
        assert evaluate(result.formulas[name], {"kappa": KAPPA}) == pytest.approx(truth, abs=slack), name
    assert result.record.withheld.law < result.record.withheld.baseline / 3
    assert "friction has" in export(result, tmp_path / "law", **STATED, provisional=True).facts["Table"]
    assert check(tmp_path / "law").passed


COHESION = (
    'parameters = { friction = 33 }\n[baseline]\ntarget = "cohesion"\nformula = "c"\nparameters = { c = 6 }\n'
)


def test_many_tests_are_searched_by_a_few_and_fitted_by_all(tmp_path):
    loaded = problem(
        tmp_path,
        {"cohesion": "3 + 6*exp(-kappa/0.003)", "friction": 35},
        COHESION + FORMS,
        confinements=range(1, 21),
    )
    stresses = [each.spec.confinement for each in loaded.abridged().specimens]
    assert (len(stresses), min(stresses), max(stresses)) == (8, 1, 20)
    result = select(loaded)
    assert len(result.record.material.tests) == 20
    assert result.law(kappa=KAPPA) == pytest.approx(3 + 6 * np.exp(-KAPPA / 0.003), abs=0.04)


def test_hardening_before_the_peak(tmp_path):
    law = "(3 + 8*exp(-kappa/0.004))*(1 - 0.5*exp(-kappa/0.0006))"
    result = select(problem(tmp_path, {"cohesion": law, "friction": 35}, COHESION + FORMS))
    assert result.law(kappa=KAPPA) == pytest.approx(
        (3 + 8 * np.exp(-KAPPA / 0.004)) * (1 - 0.5 * np.exp(-KAPPA / 0.0006)), abs=0.2
    )


@pytest.mark.parametrize("scatter", [0, 0.03])
def test_denser_rows_are_no_more_evidence(tmp_path, scatter):
    laws = {"cohesion": "3 + 6*exp(-kappa/0.003)", "friction": 35}
    plain, dense = (
        select(problem(tmp_path / str(n), laws, COHESION + FORMS, scatter=scatter, denser=n)) for n in (1, 10)
    )
    widths = [np.mean(np.diff(each.interval(0.9, kappa=KAPPA), axis=0)) for each in (plain, dense)]
    assert widths[1] > 0.85 * widths[0]
    assert dense.status != "accepted" or plain.status == "accepted"
    low, high = plain.interval(0.9, kappa=KAPPA)
    assert np.mean((low < 3 + 6 * np.exp(-KAPPA / 0.003)) & (high > 3 + 6 * np.exp(-KAPPA / 0.003))) > 0.7


def test_the_scatter_of_specimens_is_not_taken_for_a_law_in_confinement(tmp_path):
    laws = {"cohesion": "3 + 6*exp(-kappa/0.003)", "friction": 35}
    text = COHESION + "[variables.s3]\ndomain = [0, 25]\n"
    result = select(problem(tmp_path, laws, text, scatter=0.03, confinements=(2, 6, 10, 17, 25)))
    truth = 3 + 6 * np.exp(-KAPPA / 0.003)
    assert np.abs(result.law(kappa=KAPPA, s3=np.array([[0], [13], [25]])) - truth).max() < 0.5
    plan = result.plan()
    assert 0.3 * plan.doubt < plan.after < plan.doubt


def test_a_confinement_in_the_wrong_unit_is_doubted(tmp_path):
    problem(tmp_path, {"cohesion": "3 + 6*exp(-kappa/0.003)", "friction": 35}, COHESION + FORMS)
    for pc in (2, 10, 25):
        (tmp_path / f"pc{pc}.csv").rename(tmp_path / f"pc{pc}000.csv")
    assert "unit of the confinement" in " ".join(select(load_problem(tmp_path / "p.toml")).record.doubts)


def test_a_repeated_test_of_the_same_name_is_a_step(tmp_path):
    laws = {"cohesion": "3 + 6*exp(-kappa/0.003)", "friction": 35}
    select(problem(tmp_path, laws, COHESION + FORMS)).save(tmp_path / "out")
    problem(tmp_path / "later", laws, COHESION, rows=31)
    more = '[[tests]]\nkind = "triaxial"\nfile = "later/pc2.csv"\nconfinement = 2\n'
    (step,) = select(problem(tmp_path, laws, COHESION + FORMS + more), after=tmp_path / "out").record.steps
    assert (step.added, step.surprising) == (["pc2 (4)"], False)


@needs_labdata
def test_waltons_curves_from_their_files_to_a_checked_export(tmp_path):
    result = select(located(next(path for path in PROBLEMS if path.stem == "walton"), LABDATA, tmp_path))
    assert len(result.record.withheld.groups) == 7
    assert result.record.withheld.law <= 7
    assert any("plain table" in note for note in result.record.notes)
    export(result, tmp_path / "law", **STATED, provisional=True)
    assert check(tmp_path / "law").passed


@pytest.fixture(scope="module")
def doubtful():
    pool = pd.DataFrame({"x": [1.2, 2.0, 2.9, 3.0], "cost": [1, 1, 2, 500]})
    return select(problem_on(pool=pool))


def test_a_plan_keeps_to_limits_and_costs(doubtful):
    def settings(*given, **keys):
        return [test.settings["x"] for test in doubtful.plan(*given, **keys).tests]

    assert sorted(settings(2)) == [2.0, 2.9]
    assert settings(3, {"x": (0, 1.5)}) == [1.2]
    assert 2.9 not in settings(3, spend=1.5)
    plan = doubtful.plan(2)
    assert plan.after < plan.doubt
    assert plan.tests[0].outcomes[0]["y"] == pytest.approx(doubtful.law(**plan.tests[0].settings))
    assert "No feasible test" in doubtful.plan(1, {"x": (9, 10)}).advice


def test_new_rows_score_the_earlier_law_and_every_step_is_kept(doubtful, tmp_path):
    more = pd.concat([frame(), pd.DataFrame({"x": [3.0], "y": [9.0]})])
    second = select(problem_on(more), after=doubtful)
    third = select(
        problem_on(pd.concat([more, pd.DataFrame({"x": [2.0], "y": [second.law(x=2)]})])), after=second
    )
    assert [(step.added, step.surprising) for step in third.record.steps] == [
        (["x = 3"], True),
        (["x = 2"], False),
    ]
    assert third.record.steps[0].error == pytest.approx(9 - doubtful.law(x=3))
    third.save(tmp_path)
    with pytest.raises(InputError, match="steps of a campaign"):
        doubtful.save(tmp_path)
    with pytest.raises(InputError, match="lacks some"):
        select(problem_on(frame(seed=5)), after=doubtful)
    assert "Test 1" in egsc("next", tmp_path).stdout


def test_an_interrupted_search_loses_no_measurement(tmp_path, monkeypatch):
    asked, run, assess = [], laboratory(), Selector.assess

    def measure(settings):
        asked.append(settings)
        return run(settings)

    def interrupted(self, problem, acquired, effort):
        if acquired:
            raise KeyboardInterrupt
        return assess(self, problem, acquired, effort)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(Selector, "assess", interrupted)
        select(problem_on(), measure, journal=tmp_path / "journal.json")
    assert [each.settings for each in caught.value.acquired] == asked
    result = select(problem_on(), measure, journal=tmp_path / "journal.json")
    assert [each.settings for each in result.acquired] == asked
    with pytest.raises(InputError, match="journal of another problem"):
        select(problem_on(frame(seed=5)), measure, journal=tmp_path / "journal.json")
    assert select(problem_on(), after=result).acquired == result.acquired


def test_a_law_may_not_be_stronger_below_the_lowest_confinement(tmp_path):
    law = "3 + 6*exp(-kappa/0.003)"
    text = f'[variables.s3]\ndomain = [0, 25]\n[[candidates]]\noperator = "replace"\nformula = "{law} + 9*exp(-3*s3)"\n'
    result = select(problem(tmp_path, {"cohesion": law, "friction": 35}, COHESION + FORMS + text))
    assert any("1.2 times any rise in s3" in each.reason for each in result.record.candidates)
    assert result.law(kappa=0.012, s3=0) == pytest.approx(3.1, abs=0.2)


def test_the_one_test_that_spoils_the_withheld_error_is_named(tmp_path):
    laws = {"cohesion": "3 + 7*exp(-kappa/0.003)", "friction": 35}
    problem(tmp_path, laws, COHESION + FORMS, confinements=(2, 6, 10, 14, 18, 25))
    (pd.read_csv(tmp_path / "pc10.csv") * [1, 0.8]).to_csv(tmp_path / "pc10.csv", index=False)
    result = select(load_problem(tmp_path / "p.toml"))
    assert any("pc10" in note and "withheld error" in note for note in result.record.notes)
    assert "already within" not in result.plan().advice


def test_an_offer_shows_a_peak_that_falls_between_readings(tmp_path):
    laws = {"cohesion": "3 + 7*exp(-kappa/0.003)", "friction": 35}
    problem(tmp_path, laws, COHESION + FORMS)
    for path in tmp_path.glob("*.csv"):  # nor must the readings start at zero
        pd.read_csv(path)[2:].to_csv(path, index=False)
    result = select(load_problem(tmp_path / "p.toml"))
    root = np.tan(np.radians(62.5))
    for offer in result.record.offers:
        peak = (root**2 - 1) * offer.settings["stress"] + 20 * root
        assert offer.outcomes[0]["peak deviator"] == pytest.approx(peak, rel=0.03)


def test_a_peak_is_no_residual(tmp_path):
    laws = {"cohesion": "10 - 5*exp(-kappa/0.006)", "friction": 35}
    declared = problem(tmp_path, laws, COHESION + FORMS).for_selection()
    for length, residual in ((0.003, False), (0.0005, True)):
        law = parse(f"10 - 5*exp(-kappa/{length})", declared.domain.symbols)
        assert levelled(declared, fit_law(declared, Program(law, ["kappa"]), 1, 1, 0)) == residual


def test_a_test_is_offered_that_reaches_the_end_of_the_domain(tmp_path):
    laws = {"cohesion": "3 + 7*exp(-kappa/0.003)", "friction": 35}
    problem(tmp_path, laws, f"{COHESION}{FORMS}[acquisition]\nlimits = {{ strain = [0, 0.25] }}")
    (path := tmp_path / "p.toml").write_text(path.read_text().replace("0.012", "0.3"))
    assert max(offer.settings["strain"] for offer in select(load_problem(path)).record.offers) == 0.25


def test_a_campaign_goes_on_when_a_variable_is_added(tmp_path):
    laws = {"cohesion": "3 + 7*exp(-kappa/0.003)", "friction": 35}
    select(problem(tmp_path, laws, COHESION + FORMS)).save(tmp_path / "r")
    problem(tmp_path, laws, COHESION + FORMS, confinements=(2, 10, 25, 7))
    (path := tmp_path / "p.toml").write_text(path.read_text().replace("0.012]", "0.012]\ns3 = [0, 25]"))
    assert egsc("select", path, "--out", tmp_path / "r").exit_code == 0
    assert [step.added for step in load_result(tmp_path / "r").record.steps] == [["pc7"]]
