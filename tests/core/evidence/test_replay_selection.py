"""Learning a property's law from stresses alone. All data are synthetic."""

import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.weakplane.given_state import authors_setting
from benchmarks.weakplane.recovery import COHESION, LINEAR, from_stresses
from egsc_core import InputError, load_problem, load_result, select
from egsc_core.materials import Material, replay, triaxial
from egsc_report import report_html
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "softening"
ROCK = {"young": 30_000, "poisson": 0.3, "friction": 38, "tension": 5}
LAW = "4 + 9*exp(-kappa/0.003)"
KAPPA = np.linspace(0, 0.015, 31)
HEAD = """
[units]
stress = "MPa"
[material]
model = "strain-softening"
properties = { poisson = 0.3, tension = 5 }
parameters = { young = 25000, friction = 33 }
[baseline]
target = "cohesion"
formula = "c0"
parameters = { c0 = 8 }
[variables]
kappa = [0, 0.015]
"""
MINE = """
[search]
sources = []
[[candidates]]
operator = "replace"
formula = "a + b*exp(-kappa/k)"
parameters = { a = 3, b = 6, k = 0.002 }
"""


def curve(confinement, reach=0.016, noise=0.2, seed=0, **properties):
    strain = np.linspace(0, reach, 41)
    history = replay(
        Material("strain-softening", ROCK | {"cohesion": LAW} | properties, ["beta"]),
        triaxial(strain, confinement),
        beta=10 * confinement,
    )
    scatter = np.random.default_rng([seed, int(confinement)]).normal(0, noise, (2, 41))
    return pd.DataFrame({"axial_strain": strain, "deviator": history["deviator"] + scatter[0]}), history[
        "volumetric_strain"
    ] + 1e-4 * scatter[1]


def problem(
    folder, text=HEAD + MINE, confinements=(1, 5, 9), keys="", edit=lambda frame, volume: frame, **options
):
    for number, confinement in enumerate(confinements):
        edit(*curve(confinement, seed=number, **options)).to_csv(folder / f"t{number}.csv", index=False)
        own = keys.format(beta=10 * confinement, total=confinement + 3) or f"confinement = {confinement}"
        text += f'[[tests]]\nkind = "triaxial"\nfile = "t{number}.csv"\n{own}\n'
    (folder / "problem.toml").write_text(text)
    return load_problem(folder / "problem.toml")


def cohesion(kappa):
    return 4 + 9 * np.exp(-kappa / 0.003)


@pytest.mark.parametrize(("study", "comparator"), [(LINEAR, 1.430312), (COHESION, 0.452695)])
def test_the_weak_plane_laws_are_recovered_to_roundoff_from_stresses_alone(study, comparator, tmp_path):
    row = from_stresses(study, 0.0, tmp_path)
    assert row["comparator RMSE"] == pytest.approx(comparator, abs=5e-7)
    assert row["held-out RMSE"] < 1e-10
    assert row["status"] == "accepted"


def test_with_noise_of_half_a_percent_cohesion_is_within_one_and_a_half(tmp_path):
    assert from_stresses(COHESION, 0.005, tmp_path)["worst error, % of peak"] < 1.5


def test_the_authors_setting_and_their_quadratic():
    table = authors_setting()
    assert table["held-out RMSE"].tolist() == pytest.approx([0, 0, 0.102575], abs=5e-7)
    assert table.verdict["quadratic"].startswith("rejected: It fails the check that the law never rises")


def test_the_example_finds_the_law_in_confinement_and_its_record_predicts_alone(tmp_path):
    select(example := load_problem(EXAMPLE / "problem.toml")).save(tmp_path)
    result, s3 = load_result(tmp_path), np.array([[2], [20]])
    assert (result.status, result.proof) == ("accepted", "proved")
    assert result.law(kappa=KAPPA, s3=s3) == pytest.approx(
        4 + 9 * np.exp(-KAPPA / (0.002 + 0.0002 * s3)), abs=0.13
    )
    assert result.parameters == pytest.approx({"young": 30_000, "friction": 38}, rel=0.01)
    assert np.std(result.predict(example) - example.observed) == pytest.approx(0.3, rel=0.1)
    assert "a residual cohesion was observed" in report_html(result)


def test_percent_and_pore_pressure_change_only_the_units(tmp_path):
    plain = select(problem(tmp_path))
    text = (
        (HEAD + MINE)
        .replace('"MPa"', '"MPa"\nstrain = "%"')
        .replace("0.015", "1.5")
        .replace("k = 0.002", "k = 0.2")
    )
    keys = "confinement = {total}\npore_pressure = 3"
    other = select(problem(tmp_path, text, keys=keys, edit=lambda frame, _: frame * [100, 1]))
    assert other.status == plain.status == "accepted"
    assert other.law(kappa=100 * KAPPA) == pytest.approx(plain.law(kappa=KAPPA), rel=1e-4)
    assert plain.law(kappa=KAPPA) == pytest.approx(cohesion(KAPPA), abs=0.15)


def test_a_law_that_rises_again_is_rejected(tmp_path):
    parabola = '[[candidates]]\noperator = "replace"\nformula = "p + q*kappa + r*kappa**2"\n'
    parabola += "parameters = { p = 12, q = -1500, r = 7e4 }\n"
    refused = next(
        c for c in select(problem(tmp_path, HEAD + MINE + parabola)).record.candidates if "**2" in c.formula
    )
    assert refused.outcome == "rejected"
    assert "never rises after it" in refused.reason


def test_hardening_before_the_one_peak_is_allowed_and_proved(tmp_path):
    form = MINE.replace("b*exp", "(b + h*kappa)*exp").replace("a = 3", "h = 5000, a = 3")
    result = select(problem(tmp_path, HEAD + form, cohesion="4 + (3 + 8000*kappa)*exp(-kappa/0.002)"))
    assert (result.status, result.proof) == ("accepted", "proved")
    assert result.law(kappa=0.0016) > result.law(kappa=0) + 2


def test_tests_that_end_while_softening_say_so_and_a_whole_test_settles_it(tmp_path):
    short = problem(tmp_path, reach=0.004)
    before = select(short)
    assert before.status == "provisional"
    assert "No residual strength was observed" in " ".join(before.record.notes)
    after = select(short, measure=lambda test: curve(test["stress"], test["strain"], seed=9)[0])
    assert after.acquired[0].settings["strain"] > 0.004
    assert list(after.acquired[0].response) == ["axial_strain", "deviator"]
    assert after.status == "accepted"
    assert after.law(kappa=KAPPA) == pytest.approx(cohesion(KAPPA), abs=0.2)


def test_parameters_that_the_tests_cannot_determine_are_named(tmp_path):
    text = (
        (HEAD + MINE).replace("poisson = 0.3, ", "").replace("young = 25000", "young = 25000, poisson = 0.2")
    )
    assert select(problem(tmp_path, text)).record.material.undetermined == ["poisson"]
    assert select(problem(tmp_path, confinements=(5, 5, 5))).record.material.undetermined == ["friction"]


def test_a_law_may_depend_on_a_specimens_attribute(tmp_path):
    form = MINE.replace('k)"', 'k) + d*(beta - 45)**2"').replace("a = 3", "d = 0.001, a = 3")
    keys = "confinement = 5\nattributes = {{ beta = {beta} }}"
    text = (
        HEAD.replace("poisson = 0.3", "poisson = 0.3, friction = 0").replace(", friction = 33", "")
        + "beta = [0, 90]\n"
        + form
    )
    result = select(
        problem(tmp_path, text, (0, 3, 6, 9), keys, cohesion=f"{LAW} + 0.002*(beta - 45)**2", friction=0)
    )
    assert result.formula.coefficients["d"] == pytest.approx(0.002, rel=0.03)


def test_dilation_is_learnt_from_the_volume_and_kept_below_friction(tmp_path):
    text = HEAD.replace('"cohesion"', '"dilation"').replace("tension = 5", "tension = 5, cohesion = 8") + MINE
    edit = lambda frame, volume: frame.assign(volumetric_strain=volume)  # noqa: E731
    result = select(problem(tmp_path, text, edit=edit, cohesion=8, dilation="5 + 20*exp(-kappa/0.004)"))
    assert result.law(kappa=KAPPA) == pytest.approx(5 + 20 * np.exp(-KAPPA / 0.004), abs=1.5)
    assert "keeps dilation at or below friction" in [proof.constraint for proof in result.record.proofs]


def test_a_single_test_loads_and_is_predicted_but_not_selected_on(tmp_path):
    result, single = select(problem(tmp_path)), problem(tmp_path, confinements=(14,), noise=0)
    assert result.predict(single) == pytest.approx(single.observed, abs=0.5)
    with pytest.raises(InputError, match="too few to select on"):
        select(single)


def test_tests_that_never_yield_are_refused(tmp_path):
    with pytest.raises(InputError, match="the tests never yield"):
        select(problem(tmp_path, reach=0.001))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'target = "cohesion"',
            'target = "joint-cohesion"',
            "'strain-softening' has no property 'joint-cohesion'",
        ),
        ('target = "cohesion"', 'target = "young"', "not a strength property"),
        ("strain-softening", "mohr-coulomb", "counts no plastic strain"),
        ("dilation = 0", "dilatancy = 0", "Did you mean 'dilation'"),
        (
            "dilation = 0",
            "dilation = 0, cohesion = 9",
            "cohesion must be one of known, fitted and the target",
        ),
        ("poisson = 0.3", "poisson = 0.7", "poisson = 0.7 is impossible"),
        ("confinement = 20", "confinement = 25", r"\[\[tests\]\] 4 \(pc20\): s3 = 25 is outside its domain"),
        ("confinement = 20", "confinement = 20\ndrained = false", "undrained tests are refused"),
        ("confinement = 20", "", "needs confinement"),
        ('deviator = "q"', 'deviatoric = "q"', "Did you mean 'deviator'"),
        ('"triaxial"', '"triaxial-extension"', "Compression is positive"),
        ("[variables]", "[variables]\nbeta = [0, 90]", "each test must give it"),
    ],
)
def test_bad_declarations_name_the_place_and_the_cause(tmp_path, old, new, message):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "problem.toml").write_text((EXAMPLE / "problem.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_problem(tmp_path / "problem.toml")
