"""The examples of docs/decisions.md, on the tutorial's synthetic tests."""

import json
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

from egsc_core import InputError, Result, load_problem, load_result, select
from egsc_core.materials import Material, replay, triaxial
from flac_bridge import job_measure, run_job
from flac_bridge.decisions.plausible import Draw, Plausible
from flac_bridge.jobs.schema import load_job
from tests.support import ROOT, egsc


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The examples, with the result before the fourth test in tutorial/result, and that after it in tutorial/settled."""
    folder = shutil.copytree(ROOT / "examples", tmp_path_factory.mktemp("all") / "examples")
    tutorial = folder / "tutorial"
    select(load_problem(tutorial / "problem.toml")).save(tutorial / "result")
    shutil.copy(tutorial / "later" / "batch_2.xlsx", tutorial)
    select(load_problem(tutorial / "problem.toml")).save(tutorial / "settled")
    return folder


@pytest.fixture
def job(stored, tmp_path):
    def edited(name, *changes, more=""):
        text = (stored / name).read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (path := (stored / name).with_stem(tmp_path.name)).write_text(text + more)
        return path

    return edited


def test_where_the_doubt_does_not_matter(stored, tmp_path):
    assert load_result(stored / "tutorial" / "result").status == "provisional"
    run = egsc("run", stored / "decision" / "job.toml", "--out", tmp_path)
    assert "Every plausible law meets the limits. From 12 runs" in run.stdout
    assert json.loads((tmp_path / "decision.json").read_text())["conclusion"] == "meets"
    assert "Does the doubt matter?" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_where_one_recommended_test_settles_it(stored, job, tmp_path):
    before = run_job(stored / "decision" / "deep.toml", tmp_path).decision
    (quantity,) = before.quantities
    assert (before.conclusion, quantity.causes[0]) == ("depends", "the law")
    folder = shutil.copytree(ROOT / "examples" / "tutorial", tmp_path / "tutorial")
    subprocess.run(
        [sys.executable, "make_data.py", *(str(quantity.test[key]) for key in ("stress", "strain"))],
        cwd=folder,
        check=True,
    )
    select(load_problem(folder / "problem.toml")).save(folder)
    after = run_job(job("decision/deep.toml", ("../tutorial/result", folder.as_posix())), tmp_path).decision
    assert after.conclusion == "meets"


def test_it_is_no_pass_beyond_the_tested_strains_and_a_low_limit_fails(job, tmp_path):
    loose = run_job(job("decision/deep.toml", ("= 0.14", "= 9"), ("80e6", "95e6")), tmp_path).decision
    assert loose.conclusion == "depends"
    assert loose.quantities[0].causes == ["plastic strains far beyond the tests"]
    assert run_job(job("decision/job.toml", ("0.06", "0.02")), tmp_path).decision.conclusion == "fails"


def test_assumptions_and_a_second_mesh_count(stored, job, tmp_path):
    mesh = (stored / "decision" / "tunnel.dat").read_text().replace("16, 22", "24, 32")
    (stored / "decision" / "fine.dat").write_text(mesh)
    more = 'vary = { dilation = [0, 30] }\nmesh = "fine.dat"\n'
    found = run_job(
        job("decision/job.toml", ("0.06", "0.031"), ("tutorial/result", "tutorial/settled"), more=more),
        tmp_path,
    ).decision
    (quantity,) = found.quantities
    assert (found.runs, quantity.causes, quantity.test) == (12, ["dilation"], None)
    assert quantity.low < 0.031 < quantity.high
    assert 0 < quantity.mesh_effect < 0.003


def test_a_run_that_does_not_converge_stays_in_the_range(job, tmp_path):
    found = run_job(job("decision/job.toml", more="[solve]\ncycles = 300\n"), tmp_path).decision
    assert (found.not_converged, found.quantities[0].high) == (12, float("inf"))
    assert found.conclusion == "depends"


def test_on_a_dask_cluster(stored, tmp_path):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config("dask"):
        spread = run_job(stored / "decision" / "job.toml", tmp_path / "dask").decision
    assert spread == run_job(stored / "decision" / "job.toml", tmp_path / "alone", workers=1).decision


def test_a_material_for_each_unit_with_and_without_scaling(job, tmp_path):
    run = egsc("run", job("rock_mass/job.toml", ("tutorial/result", "tutorial/settled")), "--out", tmp_path)
    assert run.stdout.count("ASSUMPTION") == 2
    table = pd.read_csv(tmp_path / "stages.csv", index_col="law")
    assert list(table.index) == ["mass_unscaled", "mass_length_1_0"]
    assert (-table.crown_uz > table.invert_uz).all()
    assert table.crown_uz.nunique() == 2


def test_a_solver_as_the_laboratory(stored, tmp_path):
    folder = stored / "design_formula"
    assert egsc("select", folder / "problem.toml", "--out", tmp_path).exit_code == 0
    result, measure = (
        load_result(tmp_path),
        job_measure(folder / "job.toml", "convergence_vertical", tmp_path / "runs"),
    )
    truth = measure({"p": 60})
    assert 1 <= len(result.acquired) <= 3
    assert result.law(p=60) == pytest.approx(truth, rel=0.03)
    assert result.baseline(p=60) < 0.85 * truth
    assert "stand-in (not FLAC3D)" in result.record.notes[-1]
    with pytest.raises(InputError, match="placeholder 'p' has no value"):
        measure({"q": 60})


def test_every_unit_is_varied_and_every_result_drawn(stored, job, tmp_path):
    """The first unit is excavated, so the answer rests on the second."""
    units = '[[laws.selected]]\ngroup = "bench"\nresult = "../tutorial/settled"\nmaterial = "intact"\n'
    units += 'calibration_length = "none"\n[[laws.selected]]\ngroup = "rock"'
    found = run_job(job("decision/deep.toml", ("[laws.selected]", units)), tmp_path).decision
    assert (found.conclusion, found.quantities[0].rock) == ("depends", "../tutorial/result")
    path = job(
        "decision/job.toml",
        ("[laws.selected]", units),
        ("0.06", "0.031"),
        more="vary = { dilation = [0, 30] }",
    )
    assert "dilation" in run_job(path, tmp_path).decision.quantities[0].causes


@pytest.mark.parametrize(
    ("changes", "more", "cause"),
    [
        ([("invert = [0, 0, -4]", "invert = [0, 0, 0]")], "", "no value at any stage"),
        ([], "vary = { cohesion = [1e6, 2e6] }", r"vary, with cohesion = 1e\+06: cohesion has a law"),
        ([], "vary = { tension = [0, 3] }", "in the model's unit, Pa"),
        ([], "vary = { gsi = [60, 180] }", "within 5 to 100"),
    ],
)
def test_a_decision_that_cannot_be_made_is_refused(job, tmp_path, changes, more, cause):
    with pytest.raises(InputError, match=cause):
        run_job(job("decision/job.toml", *changes, more=more), tmp_path)


def test_units_that_differ_in_gsi_are_shifted_together(job):
    decision = '[decision]\nlaw = "mass"\nlimits = { wall_displacement = 1 }\nvary = { gsi = [60, 70] }\n'
    path = job("rock_mass/job.toml", ('["none", 1.0]', '"none"'), more=decision)
    with pytest.raises(InputError, match="the units differ in gsi"):
        Plausible(load_job(path), path)
    path.write_text(path.read_text().replace("gsi = [60, 70]", "gsi_shift = [-5, 5]"))
    plausible = Plausible(load_job(path), path)
    upper, lower = plausible.parts(Draw(plausible.nominal.drawn, {"gsi_shift": -5}))
    assert "GSI 60" in upper.summary["facts"]["Material"]
    assert "GSI 70" in lower.summary["facts"]["Material"]


def test_it_is_no_pass_for_rock_unlike_any_tested(stored, job, tmp_path):
    tests = ""
    for number, (confinement, porosity) in enumerate([(2, 5), (12, 5), (6, 6)]):
        rock = {
            "young": 2e4,
            "poisson": 0.25,
            "tension": 3,
            "friction": 36,
            "cohesion": "8 + 12*exp(-kappa/0.004)",
        }
        strain = np.linspace(0, 0.02, 21)
        deviator = replay(Material("strain-softening", rock), triaxial(strain, confinement))["deviator"]
        pd.DataFrame({"axial_strain": strain, "deviator": deviator}).to_csv(
            tmp_path / f"{number}.csv", index=False
        )
        tests += f'[[tests]]\nkind = "triaxial"\nfile = "{number}.csv"\nconfinement = {confinement}\n'
        tests += f"attributes = {{ n = {porosity} }}\n"
    (tmp_path / "p.toml").write_text(
        'units.stress = "MPa"\nvariables = { kappa = [0, 0.015], n = [5, 20] }\nsearch.sources = ["softening-forms"]\n'
        'material.model = "strain-softening"\n'
        "material.properties = { young = 2e4, poisson = 0.25, tension = 3, friction = 36 }\n"
        f'baseline = {{ target = "cohesion", formula = "15" }}\n{tests}'
    )
    select(load_problem(tmp_path / "p.toml")).save(tmp_path)
    path = job("decision/job.toml", ('"../tutorial/result"', f'"{tmp_path.as_posix()}"\nbind = {{ n = 18 }}'))
    found = run_job(path, tmp_path / "run").decision
    assert found.quantities[0].causes == ["a bound value far from the tests"]
    assert "selected: No test was near n = 18." in found.cautions
    assert any("fitted with a friction of 36" in text for text in found.cautions)


def test_it_is_no_pass_far_below_the_tested_confinements(stored, job, tmp_path):
    record = load_result(stored / "tutorial" / "settled").record
    tests = [test | {"confinement": 20 + test["confinement"]} for test in record.problem["tests"]]
    Result(record.model_copy(update={"problem": record.problem | {"tests": tests}})).save(tmp_path)
    found = run_job(
        job("decision/job.toml", ("../tutorial/result", tmp_path.as_posix())), tmp_path / "run"
    ).decision
    assert found.quantities[0].causes == ["confinements far from the tests"]


def test_a_dear_test_is_bought_if_it_can_be(stored):
    record = load_result(stored / "tutorial" / "result").record
    offers = [o.model_copy(update={"cost": 1e4 if o.settings["strain"] > 0.01 else 1}) for o in record.offers]
    plan = Result(record.model_copy(update={"offers": offers})).plan(2, spend=10_001)
    assert [test.cost for test in plan.tests] == [1e4, 1]
