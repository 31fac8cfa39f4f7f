"""The Python examples in the docs run as they stand."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

from egsc_core import load_result
from tests.support import ROOT, egsc

BLOCKS = [
    pytest.param(code, id=path.name)
    for path in sorted((ROOT / "docs").glob("*.md"))
    for code in re.findall(r"```python\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", BLOCKS)
def test_example_runs_and_prints(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text(code, encoding="utf-8")
    runpy.run_path("example.py")
    assert capsys.readouterr().out


def test_the_tutorial_runs_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples") / "tutorial")
    text, printed = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), []
    for line in "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *words = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, *words], check=True)
        else:
            run = egsc(*words)
            assert run.exit_code == 0, run.stderr
            printed.append(run.stdout)
    assert [each.split()[0] for each in printed[1:4:2]] == ["PROVISIONAL", "ACCEPTED"]
    assert "The earlier law missed" in printed[3]
    assert load_result("result").law(kappa=[0, 0.004, 0.02]) == pytest.approx([10, 5.575, 3.047], abs=0.1)
