import hashlib

import numpy as np
import pytest

from codegen import export
from egsc_core import InputError, Result, load_problem, load_result, select
from flac_bridge import Refusal, check
from flac_bridge.standin.fish import independence
from tests.support import OPTIONS, ROOT, STATED, STORED, egsc, frame, problem_on, standin

TABLE = STATED | {
    "property": "cohesion",
    "law_unit": "MPa",
    "formula": "2 + 3*exp(-kappa/0.002)",
    "domain": ["kappa=0:0.02"],
}
CALLBACK = TABLE | {"formula": "2 + (3 + 0.1*s3)*exp(-kappa/0.002)", "domain": ["kappa=0:0.02", "s3=0:10"]}
MODEL = """
model large-strain off
fish automatic-create off
zone create brick size 4 1 1
zone cmodel assign strain-softening
zone property young 1e10 poisson 0.25 cohesion 1e6 friction 30 dilation 5 tension 1e6
zone group 'left' range position-x 0 2
zone group 'right' range position-x 2 4
zone cmodel assign null range id 4
zone initialize stress xx -5e6 yy -5e6 zz -5e6
zone gridpoint fix velocity
"""
SHEAR = "zone gridpoint initialize velocity-x 1e-4 range position-z 1\nmodel cycle 40"


@pytest.fixture(scope="module")
def softening():
    return load_result(STORED / "softening")


def changed(result, **fields):
    return Result(result.record.model_copy(update=fields))


def cohesions(session):
    return session.it.zonearray.prop_scalar("cohesion") / 1e6


@pytest.mark.parametrize(
    ("example", "truth", "peak"),
    [
        ("cohesion", lambda kappa, s3: 3 + 7 * np.exp(-kappa / 0.004), 10),
        ("softening", lambda kappa, s3: 4 + 9 * np.exp(-kappa / (0.002 + 0.0002 * s3)), 13),
    ],
)
def test_from_noisy_mpa_to_a_zone_in_pa(example, truth, peak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    select(load_problem(ROOT / "examples" / example / "problem.toml")).save("result")
    assert egsc("export", "result", *OPTIONS, "--out", ".").exit_code == 0
    kappa, s3, cohesion = np.loadtxt(
        egsc("standin", ROOT / "examples" / "zone.dat").stdout.splitlines()[1:], delimiter=","
    ).T
    assert kappa[-1] > 0.02
    assert np.abs(cohesion / 1e6 - truth(kappa, s3 / 1e6)).max() < 0.005 * peak
    assert check(".").passed


def test_the_header_and_what_is_set(softening, tmp_path):
    export(softening, tmp_path, **STATED)
    text = (tmp_path / "law.dat").read_text()
    digest = hashlib.sha256((STORED / "softening" / "result.json").read_bytes()).hexdigest()
    for fact in (digest, "ACCEPTED", "INTACT", "in Pa", "dilation = 0", "tension = 5", "s3 from 2 to 20"):
        assert fact in text
    zone = standin(MODEL + "call 'law.dat'", tmp_path).it.zone.find(1)
    assert zone.prop("friction") == softening.parameters["friction"]
    assert zone.prop("cohesion") == pytest.approx(1e6 * softening.law(kappa=0, s3=5))
    assert [zone.prop(name) for name in ("young", "dilation", "tension")] == pytest.approx([1e10, 5, 1e6])


def test_a_rock_mass_with_its_stiffness(softening, tmp_path):
    export(
        softening,
        tmp_path,
        **STATED | {"material": "cohesion=0.3,friction=0.5,stiffness=0.2", "elastic": True, "unit": "kpa"},
    )
    zone = standin(MODEL + "call 'law.dat'", tmp_path).it.zone.find(1)
    assert zone.prop("cohesion") == pytest.approx(300 * softening.law(kappa=0, s3=20))
    assert zone.prop("young") == pytest.approx(200 * softening.parameters["young"])
    assert np.tan(np.radians(zone.prop("friction"))) == pytest.approx(
        np.tan(np.radians(softening.parameters["friction"])) / 2
    )
    assert check(tmp_path).passed


def test_a_law_in_percent_is_read_at_a_fraction(softening, tmp_path):
    material = softening.record.material.model_copy(update={"strain_unit": "%"})
    name = export(changed(softening, material=material), tmp_path, **STATED).name
    fish = standin(f"{MODEL}call 'law.dat'", tmp_path).fish
    assert fish.call(f"{name}_cohesion", 2e-5, 5.0, 0.0) == pytest.approx(softening.law(kappa=2e-3, s3=5))


@pytest.mark.parametrize("law", [TABLE, CALLBACK])
def test_calling_it_again_is_harmless_even_after_yield(law, tmp_path):
    export(None, tmp_path, **law)
    once = standin(f"{MODEL}call 'law.dat'\n{SHEAR}\n{SHEAR}", tmp_path)
    again = standin(f"{MODEL}call 'law.dat'\ncall 'law.dat'\n{SHEAR}\ncall 'law.dat'\n{SHEAR}", tmp_path)
    assert 2 < cohesions(once)[0] < 4
    np.testing.assert_array_equal(again.it.zonearray.stress(), once.it.zonearray.stress())
    assert (again.model.callbacks, again.model.tables.contents) == (
        once.model.callbacks,
        once.model.tables.contents,
    )


@pytest.mark.parametrize("first", [TABLE, CALLBACK])
@pytest.mark.parametrize("second", [TABLE, CALLBACK])
def test_two_laws_live_on_two_groups(first, second, tmp_path):
    export(None, tmp_path / "a", **first, group="left")
    export(None, tmp_path / "b", **second, group="right", scale=2)
    found = cohesions(standin(f"{MODEL}call 'a/law.dat'\ncall 'b/law.dat'\nmodel cycle 2", tmp_path))
    peaks = [5 if law is TABLE else 5.5 for law in (first, second)]
    assert found == pytest.approx([peaks[0], peaks[0], 2 * peaks[1], 0])


def test_a_later_law_takes_zones_from_a_callback(tmp_path):
    export(None, tmp_path / "a", **CALLBACK)
    export(None, tmp_path / "b", **TABLE, group="right", scale=2)
    assert cohesions(
        standin(f"{MODEL}call 'a/law.dat'\ncall 'b/law.dat'\nmodel cycle 2", tmp_path)
    ) == pytest.approx([5.5, 5.5, 10, 0])


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ("zone cmodel assign mohr-coulomb range id 3", "zone 3 is not strain-softening"),
        ("table 'mine' add (0,30)\nzone property table-friction 'mine' range id 2", "zone 2 has a table"),
        ("zone cmodel assign null", "no zone"),
    ],
)
def test_it_stops_before_changing_anything(softening, commands, cause, tmp_path):
    export(softening, tmp_path, **STATED)
    session = standin(MODEL + commands, tmp_path)
    before = session.model.grid.zones.properties.copy()
    with pytest.raises(Refusal, match=cause):
        session.command("call 'law.dat'")
    np.testing.assert_array_equal(session.model.grid.zones.properties, before)
    assert not session.model.callbacks


def test_a_callback_counts_zones_beyond_its_domain_and_runs_on_arrays(tmp_path, monkeypatch):
    plans, plan = [], independence.plan
    monkeypatch.setattr(independence, "plan", lambda *given: plans.append(plan(*given)) or plans[-1])
    name = export(None, tmp_path, **CALLBACK).name
    session = standin(
        f"{MODEL}call 'law.dat'\nzone initialize stress xx -3e7 yy -3e7 zz -3e7 range id 2\nmodel cycle 1",
        tmp_path,
    )
    assert session.fish.globals[f"{name}_beyond"] == 1
    assert cohesions(session) == pytest.approx([5.5, 6, 5.5, 0])
    assert len(plans) >= 4
    assert None not in plans


def test_a_steep_end_needs_a_residual(tmp_path):
    steep = TABLE | {"formula": "10 - 200*kappa", "csv": True, "tab": True}
    with pytest.raises(InputError, match="still falling steeply"):
        export(None, tmp_path, **steep)
    with pytest.raises(InputError, match="Give it in MPa"):
        export(None, tmp_path, **steep, residual=2e6)
    export(None, tmp_path, **steep, residual=2)
    points = np.loadtxt(tmp_path / "cohesion.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(points, [[0, 10e6], [0.02, 6e6], [0.04, 2e6]])
    assert standin("table 't' import 'cohesion.tab'", tmp_path).fish.inline(
        "table('t', 0.03)"
    ) == pytest.approx(4e6)


def test_a_rise_that_starts_level_has_one_peak(tmp_path):
    mobilised = TABLE | {"property": "friction", "formula": "40 - 10*exp(-(kappa/0.003)**2)"}
    assert "TYPED" in export(None, tmp_path, **mobilised).facts["Status"]


def test_the_verdict_gates_the_export(softening, tmp_path):
    with pytest.raises(InputError, match="rejected"):
        export(changed(softening, status="rejected"), tmp_path, **STATED, provisional=True)
    with pytest.raises(InputError, match="--provisional"):
        export(changed(softening, status="provisional"), tmp_path, **STATED)
    assert not list(tmp_path.iterdir())
    export(changed(softening, status="provisional"), tmp_path, **STATED, provisional=True)
    assert "PROVISIONAL" in (tmp_path / "law.dat").read_text()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"formula": "5 - 400*kappa"}, "is at least 0"),
        ({"formula": "5 + cos(600*kappa)"}, "one peak"),
        ({"formula": "1/(kappa - 0.01)"}, "finite"),
        ({"formula": "__import__('os')"}, "not a known function"),
        ({"law_unit": None}, "--law-unit"),
        ({"domain": []}, "--domain kappa"),
        ({"knots": 5}, "misses the law"),
        ({"material": "rock"}, "Give intact"),
        ({"material": "friction=0.5"}, "state its factor"),
        ({"material": "cohesion=3"}, "not a reduction"),
        ({"unit": "N"}, "unit"),
        *(
            ({"group": name}, "cannot go into")
            for name in ("a' \nmodel new", 'a"', "a;b", "[io.out(1)]", "a ...")
        ),
    ],
)
def test_bad_settings(changes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        export(None, tmp_path, **TABLE | changes)


@pytest.mark.parametrize("left_out", [0, 2, 4])
def test_three_things_are_never_guessed(left_out, tmp_path):
    run = egsc(
        "export", STORED / "softening", *OPTIONS[:left_out], *OPTIONS[left_out + 2 :], "--out", tmp_path
    )
    assert run.exit_code == 2
    assert OPTIONS[left_out] in run.stderr


def test_a_users_own_file_is_kept(tmp_path):
    (tmp_path / "law.dat").write_text("mine")
    with pytest.raises(InputError, match="is kept"):
        export(None, tmp_path, **TABLE)
    assert (tmp_path / "law.dat").read_text() == "mine"


def test_a_tables_law_as_a_function(tmp_path):
    result = load_result(STORED / "dolomite")
    name = export(result, tmp_path, **STATED, law_unit="MPa", stresses=["s2", "s3", "sigma1_MPa"]).name
    fish = standin("call 'law.dat'", tmp_path).fish
    assert fish.call(name, 200_000_000, 45e6) == pytest.approx(1e6 * result.law(s2=200, s3=45))
    assert [fish.call(f"{name}_inside", s2, 45e6) for s2 in (2e8, 1e7, 9e8)] == [1, 0, 0]
    assert check(tmp_path).passed


def test_a_tables_law_bound_to_a_property(tmp_path):
    result = select(problem_on(frame(lambda x: 1 + 4 * np.exp(-2 * x), 60, high=3), baseline="5 - x"))
    bound = STATED | {"property": "cohesion", "law_unit": "MPa", "csv": True, "provisional": True}
    with pytest.raises(InputError, match="--bind x"):
        export(result, tmp_path, **bound)
    export(result, tmp_path, **bound, bind=["x=kappa/0.001"], scale=0.5)
    kappa, cohesion = np.loadtxt(tmp_path / "cohesion.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(cohesion, 0.5e6 * result.law(x=kappa * 1000))
    assert kappa[-1] == pytest.approx(0.003)
    assert check(tmp_path).passed


def test_a_residual_lifts_neither_a_rise_nor_a_lower_peak(tmp_path):
    rising = {
        "property": "friction",
        "formula": "min(10 + 8750*kappa, 49 - 1000*kappa)",
        "domain": ["kappa=0:0.012"],
    }
    export(None, tmp_path, **TABLE | rising, residual=32, csv=True)
    points = np.loadtxt(tmp_path / "friction.csv", delimiter=",", skiprows=1)
    assert np.interp([0, 0.002, 0.004, 1], *points.T) == pytest.approx([10, 27.5, 45, 32])
    name = export(None, tmp_path, **CALLBACK | {"formula": "(2 + 0.5*s3)*(1 - 40*kappa)"}, residual=4).name
    fish = standin(f"{MODEL}call 'law.dat'", tmp_path).fish
    found = [fish.call(f"{name}_cohesion", kappa, s3, 0.0) for kappa in (0.0, 1.0) for s3 in (0.0, 10.0)]
    assert found == pytest.approx([2, 7, 2, 4])


@pytest.mark.parametrize(
    "known",
    [{"friction": "20 + 10*min(kappa/0.002, 1)"}, {"table-friction": [[0, 20], [0.001, 25], [0.002, 30]]}],
)
@pytest.mark.parametrize("material", ["intact", "gsi=50,disturbance=0"])
def test_a_known_law_of_friction_goes_with_the_cohesion(softening, known, material, tmp_path):
    declared = softening.record.problem["material"]
    problem = softening.record.problem | {
        "material": declared | {"properties": declared["properties"] | known}
    }
    kept = [each for each in softening.record.material.parameters if each.name != "friction"]
    fitted = softening.record.material.model_copy(update={"parameters": kept})
    result = changed(softening, problem=problem, material=fitted)
    made = export(result, tmp_path, **STATED | {"material": material}, confinement=20e6, csv=True)
    points = np.loadtxt(tmp_path / "friction.csv", delimiter=",", skiprows=1)
    tangents = np.tan(np.radians(np.interp([0, 0.001, 1], *points.T))) / np.tan(np.radians([20, 25, 30]))
    assert tangents == pytest.approx([1 if material == "intact" else tangents[0]] * 3, rel=2e-3)
    assert (tangents[0] < 0.9) == (material != "intact")
    assert "own friction" not in made.facts["Assumed, not tested"]
    assert check(tmp_path).passed


@pytest.mark.parametrize(
    "backfill",
    ["zone cmodel assign softening-ubiquitous", "model cycle 1\nzone cmodel assign strain-softening"],
)
def test_a_callback_lets_go_of_backfill(backfill, tmp_path):
    export(None, tmp_path, **CALLBACK)
    commands = f"zone cmodel assign null range id 1\n{backfill} range id 1\n"
    commands += "zone property young 1e9 poisson 0.3 cohesion 2e5 friction 30 range id 1\nmodel cycle 2"
    assert cohesions(standin(f"{MODEL}call 'law.dat'\n{commands}", tmp_path))[:2] == pytest.approx([0.2, 5.5])


@pytest.mark.parametrize(
    "law",
    [
        {"formula": "0.5*sqrt(100*s3 + 25)", "domain": ["s3=0:30"]},
        {
            "formula": "50*(exp(-kappa/0.02) - exp(-kappa/0.001))",
            "property": "dilation",
            "domain": ["kappa=0:0.1"],
        },
        {"also": ["friction=20 + 15*min(kappa/0.002, 1)"]},
    ],
)
def test_awkward_laws_pass_their_check(law, tmp_path):
    export(None, tmp_path, **TABLE | law)
    assert check(tmp_path).passed


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (
            {"property": "friction", "formula": "4 + 30*exp(-kappa/0.002)"},
            "dilation above the least friction",
        ),
        ({"property": "dilation", "formula": "40*exp(-kappa/0.002)"}, "friction below the greatest dilation"),
        ({"property": "tension"}, "flag-brittle"),
    ],
)
def test_what_flac3d_would_stop_at_later_is_refused_at_once(law, cause, tmp_path):
    export(None, tmp_path, **TABLE | law)
    with pytest.raises(Refusal, match=cause):
        standin(f"{MODEL}zone property flag-brittle on range id 1\ncall 'law.dat'", tmp_path)


def test_a_table_of_dilation_never_crosses_that_of_friction(tmp_path):
    laws = {
        "property": "friction",
        "formula": "15 + 25*exp(-kappa/0.003)",
        "also": {"dilation": "30 - 900*kappa"},
    }
    export(None, tmp_path, **TABLE | laws | {"domain": ["kappa=0:0.03"]}, residual={"dilation": 0}, csv=True)
    friction, dilation = (
        np.interp(
            np.linspace(0, 0.03, 9001), *np.loadtxt(tmp_path / f"{key}.csv", delimiter=",", skiprows=1).T
        )
        for key in ("friction", "dilation")
    )
    assert -1e-3 < (dilation - friction).max() <= 0
    assert check(tmp_path).passed


def test_a_joints_dilation_must_be_below_its_flattest_tangent(tmp_path):
    law = {"property": "joint-strength", "formula": "1 + sn - 0.04*sn**2", "domain": ["sn=0:10"]}
    export(None, tmp_path, **TABLE | law)
    model = f"{MODEL}zone cmodel assign ubiquitous-joint\nzone property young 1e10 poisson 0.25 joint-friction 30 "
    standin(f"{model}joint-dilation 11\ncall 'law.dat'", tmp_path)
    with pytest.raises(Refusal, match=r"least joint-friction of this law, 11\.31"):
        standin(f"{model}joint-dilation 12\ncall 'law.dat'", tmp_path)


def test_a_law_says_when_the_zones_have_another_dilation(softening, tmp_path):
    export(softening, tmp_path, **STATED)
    assert (
        "but 3 zones have another"
        in standin(f"{MODEL}zone property dilation 17\ncall 'law.dat'", tmp_path).said[0]
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"formula": "30 - 2*s3", "domain": ["s3=0:10"]}, "falls by at most"),
        (
            {"also": {"friction": "35"}, "material": "gsi=50,disturbance=0", "confinement": 1e7},
            "factors are: cohesion",
        ),
    ],
)
def test_a_typed_law_that_would_be_too_strong_is_refused(changes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        export(None, tmp_path, **TABLE | changes)


def test_a_law_from_curves_takes_no_scale(softening, tmp_path):
    with pytest.raises(InputError, match="use --material"):
        export(softening, tmp_path, **STATED, scale=2)
