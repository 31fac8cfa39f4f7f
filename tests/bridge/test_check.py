import shutil
import sys
from pathlib import Path

import psutil
import pytest

from benchmarks.single_zone.suite import against_recordings, write_suite
from codegen import export
from egsc_core import InputError
from flac_bridge import SolverError, check, console
from tests.support import STATED, egsc

LAW = STATED | {
    "property": "cohesion",
    "law_unit": "MPa",
    "formula": "2 + 3*exp(-kappa/0.002)",
    "domain": ["kappa=0:0.02"],
}


def fake(manner):
    return [sys.executable, str(Path(__file__).with_name("fake_console.py")), manner]


@pytest.fixture
def folder(tmp_path):
    export(None, tmp_path / "law", **LAW)
    return tmp_path / "law"


def test_the_suite_reproduces_every_recorded_value_through_its_decks(tmp_path):
    write_suite(tmp_path)
    found = check(tmp_path)
    assert found.failures == []
    assert against_recordings(found).agrees.sum() == 507
    for name, case in found.cases.items():
        assert "Recorded" in name or case["state"].observed.any(), name


def test_the_command_names_its_solver_and_plots(folder):
    run = egsc("check", folder)
    assert run.exit_code == 0
    assert "PASS on egsc's stand-in (not FLAC3D)" in run.stdout
    assert (folder / "check_standin.png").is_file()


@pytest.mark.parametrize(
    ("right", "wrong"), [("(0.0,5000000.0)", "(0.0,5.0)"), ("zone property table-cohesion", ";")]
)
def test_a_law_that_did_not_arrive_fails(folder, right, wrong):
    text = (folder / "law.dat").read_text()
    assert right in text
    (folder / "law.dat").write_text(text.replace(right, wrong))
    run = egsc("check", folder)
    assert run.exit_code == 1
    assert "FAIL" in run.stdout


def test_the_standins_results_cannot_pass_for_flac3ds(folder):
    check(folder)
    with pytest.raises(InputError, match=r"check_flac3d_1\.csv: this file is missing"):
        check(folder, recorded=True)


@pytest.mark.parametrize("manner", ["works", "ignores-quit"])
def test_a_console_that_finishes(folder, manner):
    assert check(folder, fake(manner)).passed
    assert not psutil.pid_exists(int((folder / "pid").read_text()))


def test_a_folder_is_carried_back_and_recordings_are_kept(folder, tmp_path):
    check(folder, fake("works"))
    back = shutil.copytree(folder, tmp_path / "brought back")
    assert check(back, recorded=True).solver == "FLAC3D"
    export(None, back, **LAW | {"scale": 2})
    with pytest.raises(InputError, match="another export"):
        check(back, recorded=True)
    with pytest.raises(SolverError):
        check(back, fake("closes"))
    assert (back / "earlier_1" / "check_flac3d_1.csv").read_text() == (
        folder / "check_flac3d_1.csv"
    ).read_text()


@pytest.mark.parametrize(
    ("manner", "cause"),
    [
        ("error", "Bad conversion.*line 7"),
        ("unlicensed", "no licence"),
        ("closes", "closed early"),
        ("silent", "after 3 s"),
    ],
)
def test_a_console_that_does_not_finish(folder, manner, cause, monkeypatch):
    monkeypatch.setattr(console, "_QUIET", 0.3)
    with pytest.raises(SolverError, match=cause):
        check(folder, fake(manner), timeout=3)
    assert not psutil.pid_exists(int((folder / "pid").read_text()))


def test_a_missing_console(folder):
    with pytest.raises(InputError, match="cannot be started"):
        check(folder, folder / "flac3d.exe")
