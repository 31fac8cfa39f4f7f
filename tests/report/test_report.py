import re

import numpy as np
from hypothesis import given, settings

from egsc_core import select
from egsc_report import report_html
from egsc_report.page import typeset
from tests.support import formula_texts, frame, laboratory, parsed, problem_on


def test_the_report_opens_with_the_verdict_and_needs_no_other_file(dolomite):
    page = report_html(dolomite)
    assert re.search(r"<body>\s*<div[^>]*>\s*<h1>Accepted", page)
    assert "never falls with s3" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_a_users_text_stays_text():
    name = "<script>alert(1)</script> $\\bad{$"
    data = frame().rename(columns={"y": name}).assign(g=np.resize(["<b>1", "$\\x$", "3"], 40))
    page = report_html(
        select(problem_on(data, response=name, group="g", search={"sources": ["operon"]}), laboratory())
    )
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "Measurements taken" in page


@settings(max_examples=25)
@given(formula_texts)
def test_any_formula_can_be_typeset(text):
    tree = parsed(text)
    assert typeset(tree).startswith("data:image/svg+xml")
