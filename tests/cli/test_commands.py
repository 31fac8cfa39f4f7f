import io
import math
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from egsc_core import load_result
from tests.support import DOLOMITE, ROOT, egsc, frame


def test_from_a_table_to_a_prediction(tmp_path):
    frame(high=3).rename(columns={"y": 'Strength "peak" (MPa)'}).to_csv(
        tmp_path / "tests.csv", sep=";", decimal=",", index=False
    )
    problem = tmp_path / "job" / "problem.toml"
    assert (
        egsc(
            "init", tmp_path / "tests.csv", "--response", 'Strength "peak" (MPa)', "--out", problem
        ).exit_code
        == 0
    )
    assert egsc("init", tmp_path / "tests.csv", "--out", problem).exit_code == 2

    run = subprocess.run(
        [sys.executable, "-m", "egsc_cli", "select", problem, "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith("ACCEPTED")
    assert (tmp_path / "out" / "report.html").is_file()

    (tmp_path / "points.csv").write_text("X\n0,5\n2\n")
    table = pd.read_csv(io.StringIO(egsc("predict", tmp_path / "out", tmp_path / "points.csv").stdout))
    assert table.law.tolist() == pytest.approx(load_result(tmp_path / "out").law(x=[0.5, 2]))
    assert ((table.low < table.law) & (table.law < table.high)).all()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "problem.toml",
            "response =",
            "respones =",
            "[data]: unknown key 'respones'. Did you mean 'response'?",
        ),
        ("problem.toml", '"sigma2_MPa"', '"s_2"', "there is no column 's_2'"),
        ("problem.toml", "sc**2", "__import__('os').getcwd()", "[baseline] formula"),
        ("problem.toml", "min = 0", "min = 0 0", "not valid TOML"),
        ("problem.toml", "dolomite.csv", "missing.csv", "missing.csv: cannot be read"),
        ("problem.toml", "increasing", "decreasing", "the data contradict that the law never rises with s3"),
        ("dolomite.csv", "474,68", "broke,68", "line 4, column 'sigma1_MPa': 'broke'"),
        (
            "dolomite.csv",
            "474,68",
            "474,12",
            "line 4: s2 = 12, s3 = 25 is outside the domain, where s2 >= s3",
        ),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(tmp_path, file, old, new, message):
    shutil.copytree(DOLOMITE.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    run = egsc("select", tmp_path / "problem.toml", "--out", tmp_path / "out")
    assert run.exit_code == 2
    assert message in run.stderr
    assert len(run.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_predict_refuses_a_point_outside_the_domain_and_a_damaged_result(dolomite, tmp_path):
    path = dolomite.save(tmp_path)
    (tmp_path / "points.csv").write_text("s2,s3\n100,50\n900,50\n")
    assert "line 3: s2 = 900" in egsc("predict", tmp_path, tmp_path / "points.csv").stderr
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 99'))
    assert "Upgrade egsc" in egsc("predict", tmp_path, tmp_path / "points.csv").stderr


def test_replay_writes_each_history_and_a_plot(tmp_path):
    assert egsc("replay", ROOT / "examples" / "replay" / "tests.toml", "--out", tmp_path).exit_code == 0
    shear = pd.read_csv(tmp_path / "history_4.csv")
    assert shear.shear_stress.max() == pytest.approx(4 + 4 * math.tan(math.radians(28)), rel=0.01)
    assert (tmp_path / "histories.png").read_bytes().startswith(b"\x89PNG")


def test_replay_never_overwrites_a_test(tmp_path):
    shutil.copytree(ROOT / "examples" / "softening", tmp_path, dirs_exist_ok=True)
    (tmp_path / "pc2.csv").rename(tmp_path / "history_1.csv")
    problem = tmp_path / "problem.toml"
    problem.write_text(problem.read_text().replace("pc2.csv", "history_1.csv"))
    assert "one of the tests' own files" in egsc("replay", problem, "--out", tmp_path).stderr
    assert egsc("replay", problem, "--out", tmp_path / "out").exit_code == 0
