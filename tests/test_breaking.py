"""Damaged files, hostile conditions and what earlier releases stored: a right answer or one clear error."""

import copy
import errno
import json
import os
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen import Settings, prepare
from egsc_core import InputError, load_problem, load_result, select, table_problem
from egsc_core.files import sole_use
from egsc_core.problem.laboratory_files import expanded
from egsc_core.problem.replay_loading import load_replay_problem
from egsc_core.problem.schema import validate
from egsc_core.problem.table_loading import load_table_problem
from egsc_report import report_html
from flac_bridge import check, run_job
from flac_bridge.jobs.laws import laws_of
from flac_bridge.jobs.schema import Job
from flac_bridge.standin.cycling import Cycler
from tests.support import DOLOMITE, ROOT, STATED, STORED, egsc, frame, problem_on, saturating, standin

_JUNK = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        2.5,
        1e308,
        10**30,
        "",
        "x",
        "*",
        "{a}",
        "a\0b",
        [],
        [0],
        [[]],
        [1, 0],
        ["x"],
        {},
        {"x": 1},
    ]
)


@st.composite
def damaged(draw, content):
    """With one value anywhere replaced or, for None, removed."""
    holder = content = copy.deepcopy(content)
    while True:
        key = draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(min(len(holder), 3))))
        if not (isinstance(holder[key], dict | list) and holder[key] and draw(st.integers(0, 4))):
            break
        holder = holder[key]
    if (junk := draw(_JUNK)) is None:
        del holder[key]
    else:
        holder[key] = junk
    return content


def _problem(path):
    return lambda content: load_replay_problem(expanded(content, path), path)


@pytest.mark.parametrize(
    ("path", "load"),
    [
        (DOLOMITE, lambda content: load_table_problem(content, DOLOMITE)),
        *(
            (path := ROOT / "examples" / name / "problem.toml", _problem(path))
            for name in ("softening", "tutorial")
        ),
        (
            JOB := ROOT / "examples" / "tunnel" / "job.toml",
            lambda content: laws_of(validate(Job, content, "job"), JOB),
        ),
    ],
    ids=["table", "tests", "workbook", "job"],
)
@settings(max_examples=int(os.environ.get("EGSC_FUZZ", "120")))
@given(data=st.data())
def test_a_damaged_declaration_loads_or_is_refused(path, load, data):
    try:
        load(data.draw(damaged(tomllib.loads(path.read_text(encoding="utf-8")))))
    except InputError as error:
        assert len(str(error)) < 2000


_RECORD = json.loads((STORED / "softening" / "result.json").read_text(encoding="utf-8"))
_USED = ("domain", "baseline", "rivals", "allowance", "problem", "material", "target", "format_version")


@settings(max_examples=int(os.environ.get("EGSC_FUZZ", "120")))
@given(damaged({key: _RECORD[key] for key in _USED}))
def test_a_damaged_result_is_used_or_refused(tmp_path_factory, changed):
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps({key: value for key, value in _RECORD.items() if key not in _USED} | changed))
    try:
        with np.errstate(all="ignore"):
            result = load_result(path)
            result.interval(0.9, kappa=0.001, s3=5)
            prepare(result, Settings(**STATED), checked=False)
    except InputError as error:
        assert str(error)


@given(
    st.lists(
        st.sampled_from(
            [
                "G 1 0 0 0",
                "G 2 1 0 0",
                "G 2",
                "Z B8 1 1 2 1 2 1 2 1 2",
                "Z",
                "F Q4 1 1 2 1 2",
                'ZGROUP "a"',
                "FGROUP 'b' SLOT 1",
                "1",
                "9 9",
                "-1",
                "²",
                ",",
            ]
        )
    )
)
def test_any_grid_is_read_or_refused(tmp_path_factory, lines):
    (folder := tmp_path_factory.getbasetemp()).joinpath("any.f3grid").write_text(
        "\n".join(lines), encoding="utf-8"
    )
    with pytest.raises(InputError, match="line 1"):
        standin("zone import 'any'", folder)


@pytest.mark.parametrize(("x_unit", "y_unit", "name"), [(1e-12, 1e12, "x"), (1e12, 1e-12, "E")])
def test_units_order_and_names_change_no_verdict(x_unit, y_unit, name):
    data, points = frame(high=3), np.linspace(0, 3, 20)
    other = pd.DataFrame({name: data.x * x_unit, "y": data.y * y_unit})[::-1]
    keys = {
        "variables": {name: (0, 3 * x_unit)},
        "baseline": f"{y_unit}*(1 + 0.5*{name}/{x_unit})",
        "noise": 0.02 * y_unit,
    }
    plain, scaled = select(problem_on(data)), select(table_problem(other, response="y", **keys))
    assert scaled.status == plain.status == "accepted"
    assert scaled.law(**{name: points * x_unit}) / y_unit == pytest.approx(plain.law(x=points), abs=0.02)


@pytest.mark.parametrize("factor", [10, -1, 1000])
def test_a_slipped_number_is_named_and_never_accepted(factor):
    data, points = frame(high=3), np.linspace(0, 3, 50)
    data.loc[7, "y"] *= factor
    result = select(problem_on(data, noise=None))
    assert result.status == "provisional"
    assert "row 7" in result.record.doubts[-1]
    assert result.law(x=points) == pytest.approx(saturating(points), abs=0.05)


def test_a_full_disk_leaves_the_earlier_files_whole(tmp_path, monkeypatch):
    result = load_result(STORED / "dolomite")
    before = result.save(tmp_path).read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        result.noting("more").save(tmp_path)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("result.json", before)]


def test_two_runs_do_not_share_a_folder(tmp_path):
    with sole_use(tmp_path):
        for words in (("select", DOLOMITE), ("run", ROOT / "examples" / "tunnel" / "job.toml")):
            run = egsc(*words, "--out", tmp_path)
            assert (run.exit_code, "another egsc run" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "point", "value"),
    [("dolomite", {"s2": 200, "s3": 45}, 631.82804), ("softening", {"kappa": 0.002, "s3": 6}, 8.8552967)],
)
def test_a_result_of_version_1_opens_whole(name, point, value, tmp_path):
    result = load_result(STORED / name)
    assert result.law(**point) == pytest.approx(value, rel=1e-6)
    assert load_result(result.save(tmp_path)).record == result.record
    assert result.record.verdict in report_html(result)
    assert result.record.verdict in result._repr_html_()
    assert result.predict(load_problem(ROOT / "examples" / name / "problem.toml")).size


def test_a_job_folder_and_an_export_of_version_1_open_with_no_solving(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "job", tmp_path / "job")
    assert check(folder / "law").passed
    session = standin(
        f"model restore '{max((folder / 'run' / 'standin').glob('*.sav')).as_posix()}'\nmodel cycle 1"
    )
    assert session.it.zone.count() == 42
    monkeypatch.setattr(Cycler, "solve", lambda *_: pytest.fail("a stored stage was solved again"))
    stored = pd.read_csv(folder / "run" / "stages.csv")
    assert run_job(folder / "job.toml", folder / "run").responses("exported")["crown_uz"] == pytest.approx(
        stored.crown_uz.iloc[-1]
    )
