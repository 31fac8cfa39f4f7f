"""The Python examples in the docs run as they stand."""

import re
import runpy

import pytest

from tests.support import ROOT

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
