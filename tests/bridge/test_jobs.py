import json
import os
import shutil
import subprocess
import sys
from functools import reduce
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest

from codegen import export
from egsc_core import InputError, load_result
from flac_bridge import Session, prepare_job, run_job
from flac_bridge.jobs.laws import laws_of
from flac_bridge.jobs.schema import load_job
from flac_bridge.standin.cycling import Cycler
from tests.support import ROOT, STATED, STORED, egsc, standin

EXAMPLE = ROOT / "examples" / "tunnel"
MODEL = """model new
model large-strain off
program call 'parts/mesh'
[tunnel(1.0, 100.0, 16, 24)]
zone cmodel assign strain-softening
zone property young 2.5e9 poisson 0.25 cohesion 1e8 friction 30 tension 1e8
zone initialize stress xx -1e7 yy -1e7 zz -1e7
zone gridpoint fix velocity range group 'outside'
"""
JOB = """
[model]
file = "model.dat"
unit = "Pa"
[monitor]
crown = [0, 0, 1]
invert = [0, 0, -1]
centre = [0, 0, 0]
[convergence]
vertical = ["crown", "invert"]
"""
WHOLE = '[[stages]]\nremove = ["heading", "bench"]\n'
HALVES = '[[stages]]\nremove = "heading"\n[[stages]]\nremove = "bench"\n'
LINING = '''support = """
structure shell create by-zone-face internal range group 'rock' group 'heading' or 'bench'
structure shell property isotropic 19.2e9 0.2 thickness 0.1
structure node fix velocity-y rotation-x rotation-z"""
'''
LAW = """[laws.{name}]
formula = "{formula}"
property = "cohesion"
law_unit = "MPa"
domain = {{ kappa = [0, 0.005] }}
material = "intact"
calibration_length = "none"
"""
SOFT = LAW.format(name="soft", formula="3 + exp(-kappa/0.001)")


@pytest.fixture
def job(tmp_path):
    folder = tmp_path / "my files"
    (folder / "parts").mkdir(parents=True)
    shutil.copy(EXAMPLE / "mesh.dat", folder / "parts")
    (folder / "model.dat").write_text(MODEL)

    def write(text, head=JOB):
        (folder / "job.toml").write_text(head + text)
        return folder / "job.toml"

    return write


@pytest.fixture
def solves(monkeypatch):
    """The cycle at which each solve began."""
    began, solve = [], Cycler.solve
    monkeypatch.setattr(
        Cycler, "solve", lambda self, *given: began.append(self.session.model.cycle) or solve(self, *given)
    )
    return began


def test_the_example(tmp_path):
    run = egsc("run", EXAMPLE / "job.toml", "--out", tmp_path)
    assert run.exit_code == 0, run.stderr
    table = pd.read_csv(tmp_path / "stages.csv")
    assert table[["law", "stage", "support_elements"]].values.tolist()[:2] == [
        ["linear", 1, 24],
        ["linear", 2, 48],
    ]
    assert set(table.solver) == {"standin"}
    mesh = meshio.read(tmp_path / "exponential" / "stage_2.vtu")
    assert np.count_nonzero(mesh.cell_data["state"][0]) == table.yielded_zones.iloc[-1] > 0
    crown = np.linalg.norm(mesh.points - [0, 0, 4], axis=1).argmin()
    assert mesh.point_data["displacement"][crown, 2] == pytest.approx(table.crown_uz.iloc[-1])
    corners = mesh.points[mesh.cells[0].data]
    assert (np.linalg.det(corners[:, [1, 3, 4]] - corners[:, :1]) > 0).all()
    assert "stand-in (not FLAC3D)" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("release", [0, 0.6, 1])
def test_the_stated_share_is_shed_before_the_support(job, tmp_path, release):
    """The rock alone closes by p/G, and the ring is as stiff as the rock."""
    found = run_job(job(f"{WHOLE}release = {release}\n{LINING}"), tmp_path / "out").responses("model")
    assert found["convergence_vertical"] == pytest.approx(0.01 * (release + (1 - release) / 2), rel=0.035)
    assert np.isnan(found["centre_uz"])


def test_an_interrupted_run_resumes_and_ends_the_same(job, tmp_path, solves):
    whole = run_job(job(HALVES + SOFT), tmp_path / "whole")

    def interrupt(text):
        if "stage 1" in text:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_job(job(HALVES + SOFT), tmp_path / "out", progress=interrupt)
    solves.clear()
    resumed = run_job(job(HALVES + SOFT), tmp_path / "out")
    assert solves[0] > whole.rows[0]["cycles"]
    np.testing.assert_array_equal(resumed.fields("soft").displacement, whole.fields("soft").displacement)
    solves.clear()
    run_job(job(HALVES + SOFT), tmp_path / "out")
    assert not solves
    changed = run_job(job(HALVES + SOFT.replace("3 + ", "2.5 + ")), tmp_path / "out")
    assert changed.responses("soft")["wall_displacement"] > whole.responses("soft")["wall_displacement"]


def test_a_stage_at_its_limit_is_no_result(job, tmp_path):
    out = tmp_path / "out"
    assert egsc("run", job(HALVES), "--out", out).exit_code == 0
    run = egsc("run", job(f"{HALVES}[solve]\nratio = 1e-6\ncycles = 200"), "--out", out)
    assert run.exit_code == 1
    assert "Stage 1 is NOT CONVERGED" in run.stdout
    table = pd.read_csv(out / "stages.csv")
    assert table.status.tolist() == ["not converged", "not run"]
    assert table.wall_displacement.isna().all()
    assert not list(out.glob("*/*.vtu"))
    assert egsc("run", job(f"{HALVES}[solve]\nratio = 1e-6"), "--out", out).exit_code == 0


@pytest.mark.parametrize(
    ("text", "head", "cause"),
    [
        (HALVES.replace("bench", "bnech"), JOB, r"\[\[stages\]\] 2: the group 'bnech' has no zone"),
        (HALVES.replace("bench", "heading"), JOB, "none that is still there"),
        (
            HALVES,
            JOB.replace("[0, 0, 1]", "[0.08, 0, 1.05]"),
            r"\[monitor\] crown.*The nearest is at \[0, 0, 1\]",
        ),
        (HALVES, JOB.replace('"invert"]', '"floor"]'), "'floor' is not in"),
        (HALVES + SOFT.replace('"cohesion"', '"joint-cohesion"'), JOB, "is not softening-ubiquitous"),
        (HALVES + SOFT.replace('material = "intact"', ""), JOB, "material.*required"),
        (HALVES + SOFT.replace("soft", '"../up"'), JOB, "cannot be a name"),
        (WHOLE + LINING, JOB, "release"),
        ('[[stages]]\nremove = "a\' ; model new"', JOB, "cannot go into"),
    ],
)
def test_faults_are_found_before_any_solving(job, tmp_path, solves, text, head, cause):
    with pytest.raises(InputError, match=cause):
        run_job(job(text, head), tmp_path / "out")
    assert not solves


def test_support_that_selects_nothing_is_an_error(job, tmp_path):
    with pytest.raises(InputError, match="created no element"):
        run_job(job(f"{WHOLE}release = 0.1\n{LINING.replace('internal', '')}"), tmp_path / "out")


def test_the_users_files_are_never_changed(job, tmp_path):
    path = job(WHOLE)
    (path.parent / "mine.sav").write_text("mine")
    (path.parent / "model.dat").write_text(
        f"{MODEL}model save '{path.parent.as_posix()}/mine.sav'\nmodel save 'a'\nmodel restore 'a'"
    )
    before = {file: file.read_bytes() for file in path.parent.rglob("*.*")}
    assert run_job(path, tmp_path / "out").converged
    with pytest.raises(InputError, match="folder of its own"):
        run_job(path, path.parent)
    assert {file: file.read_bytes() for file in path.parent.rglob("*.*")} == before


def test_a_save_file_with_a_result_and_its_export(job, tmp_path):
    path = job(
        WHOLE
        + f'[laws.direct]\nresult = "{(STORED / "softening").as_posix()}"\nmaterial = "cohesion=0.2,friction=1"\n'
        'calibration_length = "none"\n[laws.exported]\nexport = "law"',
        JOB.replace("model.dat", "start.sav"),
    )
    standin(MODEL + "model save 'start'", path.parent)
    export(
        load_result(STORED / "softening"),
        path.parent / "law",
        **STATED | {"material": "cohesion=0.2,friction=1"},
    )
    run = run_job(path, tmp_path / "out")
    found = run.responses("direct")
    assert found["wall_displacement"] == run.responses("exported")["wall_displacement"]
    assert 0 < found["zones_beyond_confinement"] <= found["yielded_zones"]
    export(load_result(STORED / "softening"), path.parent / "law", **STATED | {"unit": "MPa"})
    with pytest.raises(InputError, match="exported in MPa, but the model is in Pa"):
        run_job(path, tmp_path / "out")


def test_the_same_folder_runs_in_a_console_and_is_carried_back(job, tmp_path):
    path, fake = (
        job(WHOLE + SOFT),
        [sys.executable, str(Path(__file__).with_name("fake_console.py")), "ignores-quit"],
    )
    ours = run_job(path, tmp_path / "out")
    with pytest.raises(InputError, match="FLAC3D has not run"):
        run_job(path, tmp_path / "out", recorded=True)
    run_job(path, tmp_path / "out", console=fake)
    back = run_job(path, shutil.copytree(tmp_path / "out", tmp_path / "back"), recorded=True)
    assert back.solver == "FLAC3D"
    np.testing.assert_array_equal(back.fields("soft").displacement, ours.fields("soft").displacement)


@pytest.mark.skipif("EGSC_PYTHON36" not in os.environ, reason="EGSC_PYTHON36 names no Python 3.6 with NumPy")
def test_the_runner_under_the_python_of_flac3d_7(job, tmp_path):
    path, python = job(f"{WHOLE}release = 0.8\n{LINING}{SOFT}"), os.environ["EGSC_PYTHON36"]
    assert subprocess.check_output([python, "-V"], text=True).startswith("Python 3.6")
    folder = prepare_job(path, tmp_path / "old").parent
    itasca = Session(folder).python.modules["itasca"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python, Path(__file__).with_name("old_python.py")], cwd=folder, **pipes) as child:
        for line in child.stdout:
            name, arguments = json.loads(line)
            answer = reduce(getattr, name, itasca)(*arguments)
            print(
                json.dumps(answer.tolist() if isinstance(answer, np.ndarray) else answer),
                file=child.stdin,
                flush=True,
            )
    assert child.returncode == 0
    assert len(list((folder / "standin").glob("*.npz"))) == 2
    old, new = (run_job(path, each).fields("soft") for each in (folder, tmp_path / "new"))
    np.testing.assert_array_equal(old.stress, new.stress)


def test_an_opening_that_is_there_at_the_start_has_a_wall(job, tmp_path):
    opened = JOB.replace("centre = [0, 0, 0]\n", "").replace(
        'unit = "Pa"',
        'unit = "Pa"\ncommands = "zone cmodel assign null range group \'rock\' not"',
    )
    weakened = '[[stages]]\ncommands = "zone property cohesion 3e6"\n'
    found = run_job(job(weakened, opened), tmp_path / "out").responses("model")
    assert found["wall_displacement"] >= abs(found["crown_uz"]) > 0
    assert found["yield_depth"] == pytest.approx(0.209, abs=0.01)  # Salençon's, in a slab that is 1 thick


@pytest.mark.parametrize("call", ["program call ...\\n  '{}'", "[global f = '{}']\\nprogram call [f]"])
def test_a_change_in_a_called_file_reruns_its_stage_alone(job, tmp_path, solves, call):
    called = job("").parent / "parts" / "soft.dat"
    head = JOB.replace('unit = "Pa"', 'unit = "Pa"\nfiles = ["parts/soft.dat"]') if "[f]" in call else JOB
    path = job(f'{HALVES}commands = "{call.format("parts/soft.dat")}"\n', head)
    found = []
    for cohesion in (1e8, 2e6):
        called.write_text(f"zone property cohesion {cohesion} range group 'rock'")
        solves.clear()
        found.append(run_job(path, tmp_path / "out").responses("model")["yielded_zones"])
    assert found[0] == 0 < found[1]
    assert (solves[0] > 0) == (head == JOB)
    with pytest.raises(InputError, match="cannot tell which file"):
        run_job(job(f'{HALVES}commands = "program call [f]"\n'), tmp_path / "out")


def test_deleted_saves_and_fields_are_made_again(job, tmp_path, solves):
    out = tmp_path / "out"
    first = run_job(job(HALVES), out).responses("model")
    for pattern, solved in (("*.sav", False), ("*.npz", True)):
        for path in (out / "standin").glob(pattern):
            path.unlink()
        solves.clear()
        assert run_job(job(HALVES), out).responses("model")["crown_uz"] == first["crown_uz"]
        assert bool(solves) == solved


def test_a_failed_run_leaves_no_earlier_summary(job, tmp_path):
    assert egsc("run", job(WHOLE), "--out", tmp_path / "out").exit_code == 0
    (job("").parent / "support.dat").write_text(LINING.split('"""')[1].replace("internal", ""))
    for text, cause in (
        (WHOLE + "release = 0.1\nsupport = \"program call 'support.dat'\"", "created no element"),
        (WHOLE + "commands = \"zone delete range group 'bench'\"", "change the grid"),
    ):
        with pytest.raises(InputError, match=cause):
            run_job(job(text), tmp_path / "out")
    assert not {"report.html", "stages.csv"} & {path.name for path in (tmp_path / "out").iterdir()}


def test_a_unit_keeps_its_own_length_beside_anothers_bracket(job):
    units = [SOFT.replace("[laws.soft]", f'[[laws.soft]]\ngroup = "{group}"') for group in ("rock", "bench")]
    path = job(WHOLE + units[0].replace('"none"', "2") + units[1].replace('"none"', '["none", 3]'))
    laws = laws_of(load_job(path), path)
    assert [[part.summary["length"] for part in parts] for parts in laws.values()] == [[2, 0], [2, 3]]


def test_a_lining_that_is_fixed_on_the_plane_of_symmetry_is_not_hinged(job, tmp_path):
    """A stiff ring under a deviator ovalises less if it is whole."""
    head = JOB.replace(
        'unit = "Pa"', 'unit = "Pa"\ncommands = "zone initialize stress xx -5e6 yy -1e7 zz -1e7"'
    )
    ring = f"{WHOLE}release = 0\n{LINING.replace('0.1', '0.4')}"
    fixed = ring.replace('-z"""', '-z\nstructure node fix velocity-x rotation-y range position-x 0"""')
    hinged, whole = (run_job(job(text, head), tmp_path / "out").responses("model") for text in (ring, fixed))
    assert whole["convergence_vertical"] < 0.9 * hinged["convergence_vertical"]


def test_a_thin_slab_is_solved_as_far_as_a_thick_one(job, tmp_path):
    path = job(WHOLE, JOB.replace("1]", "1000]"))
    path.with_name("model.dat").write_text(MODEL.replace("1.0, 100.0", "1000.0, 100000.0"))
    assert run_job(path, tmp_path / "out").responses("model")["crown_uz"] == pytest.approx(-5.0, rel=0.04)


@pytest.mark.parametrize(
    ("before", "support", "cause"),
    [
        ("zone face apply stress-normal -1e7 range group 'bench' position-x 0", "", "cannot shed that"),
        (
            "",
            "zone face apply stress-normal -1e6 range group 'rock' group 'bench'",
            "a pressure cannot be applied",
        ),
        (
            "",
            "zone property young 3e10 poisson 0.2 range group 'bench'",
            "changes zones that are being removed",
        ),
    ],
)
def test_what_gradual_removal_cannot_do_is_refused(job, tmp_path, before, support, cause):
    freed = f"zone gridpoint free velocity-x range position-x 0 position-z -0.9 -0.1\\n{before}" * bool(
        before
    )
    stages = f'[[stages]]\ncommands = "{freed}"\n{WHOLE}' + f'release = 0.5\nsupport = "{support}"' * bool(
        support
    )
    with pytest.raises(InputError, match=cause):
        run_job(job(stages), tmp_path / "out")


def test_backfill_after_an_instant_removal_keeps_its_own_cohesion(job, tmp_path):
    fill = "zone cmodel assign strain-softening range cmodel 'null'\\n"
    fill += "zone property young 1e9 poisson 0.3 cohesion 1e5 friction 30 range group 'bench' or 'heading'"
    law = LAW.format(name="a", formula="30 + 0.1*s3").replace("0.005] }", "0.005], s3 = [0, 20] }")
    run = run_job(job(f'{WHOLE}commands = "{fill}"\n[solve]\nremoval = "instant"\n{law}'), tmp_path / "out")
    session = standin(f"model restore 'standin/{run.plan['laws'][0]['keys'][1]}.sav'", tmp_path / "out")
    assert session.it.zonearray.prop_scalar("cohesion").min() == 1e5


def test_a_superseded_law_does_not_count_as_exceeded(job, tmp_path):
    first = SOFT.replace("0.005]", "1e-5]").replace("0.001)", "1e-6)")
    laws = (first + SOFT).replace("[laws.soft]", "[[laws.soft]]").replace("3 +", "2 +")
    found = run_job(job(WHOLE + laws), tmp_path / "out").responses("soft")
    assert found["yielded_zones"] > found["zones_beyond_strain"] == 0
