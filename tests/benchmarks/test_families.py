"""The benchmark's own machinery, against the check values of the paper's data."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.families.__main__ import main
from benchmarks.families.cases import Case
from benchmarks.families.catalogue import HELD_OUT, TUNING
from benchmarks.families.paper_laws import PAPER, SEEDS, terzaghi
from benchmarks.families.random_laws import random_law
from benchmarks.families.structure import has_true_structure
from benchmarks.families.studies import STUDIES, paired_test, run_study
from benchmarks.rock.__main__ import withhold
from benchmarks.rock.tables import load_tables
from benchmarks.running import run_all
from egsc_core import select
from tests.support import LABDATA, needs_labdata

CHECKS = [
    (0.2509722896938309, 0.1889239218458167),
    (0.8370648308643607, 0.25642852662794685),
    (-0.0013325990935324399, 0.038056454126585794),
    (0.9192872766783455, 0.2007187062944729),
]


@pytest.mark.parametrize(("law", "expected"), list(zip(PAPER, CHECKS, strict=True)))
def test_the_data_equal_the_papers(law, expected):
    case = Case(law, SEEDS[0])
    assert (case.observed[0], case.baseline_error) == pytest.approx(expected, rel=1e-12)


def test_every_law_is_finite_and_makes_a_valid_problem():
    for law in (*TUNING, *HELD_OUT, *map(random_law, range(30))):
        case = Case(law, 1)
        assert np.isfinite(case.truth).all()
        assert len(case.problem().observed) == 112


def test_terzaghi_gives_the_textbook_time_factors():
    assert terzaghi(np.array([0.197, 0.848])) == pytest.approx([0.5, 0.9], abs=5e-4)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("a*(exp(-b*x1) - 1)", True), ("a*exp(-b*x1) - a", True), ("-a*x1/(1 + b*x1)", False)],
)
def test_structure_is_judged_by_algebra_and_not_by_spelling(formula, expected):
    case = Case(PAPER[1], SEEDS[0])
    problem = case.problem(
        candidates=[{"formula": formula, "parameters": {"a": 0.3, "b": 1}}], search={"sources": []}
    )
    assert has_true_structure(select(problem), case, 2) == expected


def test_the_sign_flip_test_gives_the_papers_least_p():
    assert paired_test(-np.arange(1.0, 9))["p"] == pytest.approx(0.0078, abs=5e-5)


def test_the_benchmark_runs_and_egsc_meets_its_adequacy(tmp_path):
    main(tmp_path, ["paper"], limit=2, workers=1)
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="method")
    assert summary.adequate["egsc"] == summary.proved["egsc"] == 2


def test_an_unconditional_study_spends_its_whole_budget():
    name = "unconditional space filling"
    assert run_study(name, STUDIES[name], PAPER[0], SEEDS[0])["queries"] == 3


def test_finished_runs_are_not_repeated(tmp_path):
    run_all({"a": lambda: {"value": 1}}, tmp_path, 1)
    assert run_all({"a": lambda: {"value": 2}, "b": lambda: {"value": 3}}, tmp_path, 1).value.tolist() == [
        1,
        3,
    ]


@needs_labdata
def test_the_sandstone_is_predicted_better_than_by_the_baseline():
    sandstone = next(table for table in load_tables(LABDATA) if "Zigong" in table.name)
    withheld = select(sandstone.problem(sandstone.frame)).record.withheld
    assert withheld.baseline == pytest.approx(37.7, abs=0.05)
    assert withheld.law < withheld.baseline
    group = withheld.groups[-1]
    assert withhold(sandstone, 80)["baseline"] == pytest.approx(group.count * group.baseline**2, rel=1e-4)
