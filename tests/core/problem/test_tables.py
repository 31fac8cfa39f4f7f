"""Files as people save them give the clean file's numbers, or a message that names the cause."""

import pandas as pd
import pytest

from egsc_core import InputError
from egsc_core.problem.table_files import read_table

CLEAN = "σ3,strength\n0,101.5\n12.5,1180\n25,-3e-2\n"


def read(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "tests.csv"
    path.write_bytes(content.encode(encoding))
    table = read_table(path, ["σ3", "strength"])
    return table.numbers("σ3").tolist(), table.numbers("strength").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1180", "1.180,0"),
        CLEAN.replace("1180", '"1,180.0"').replace("-", "−"),
        CLEAN.replace("strength", " STRENGTH (MPa) "),
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("strength\n", "strength\n[MPa],[MPa]\n"),
        "Triaxial tests, series 2\nOperator: lab 4\n\n" + CLEAN + "Checked against the log\n",
        "# a comment\n" + CLEAN.replace("25,", "σ3,strength\n25,"),
        "\ufeff" + CLEAN,
    ],
)
def test_variants_give_the_clean_result(tmp_path, content):
    assert read(tmp_path, content) == ([0, 12.5, 25], [101.5, 1180, -0.03])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_a_greek_header_is_read_in_any_utf(tmp_path, encoding):
    assert read(tmp_path, "σ1,σ3,strength\n" + "1.5,2,3\n" * 12, encoding)[0] == [2] * 12


def test_windows_text(tmp_path):
    (tmp_path / "t.csv").write_bytes("Höhe;Winkel °\n1,5;30\n".encode("cp1252"))
    assert read_table(tmp_path / "t.csv").header == ["Höhe", "Winkel °"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1180", "n/a"), r"line 3, column 'strength': 'n/a' is not a finite number"),
        (CLEAN.replace("1180", ""), r"line 3, column 'strength': the cell is empty"),
        (CLEAN.replace("strength", "strenght"), r"no column 'strength'. Did you mean 'strenght'"),
        ("σ3;strength\n0;800\n1;1,180\n", r"line 3.*'1,180' could be a decimal or thousands"),
        ("σ3;strength;k\n0,5;800;1.5e-3\n1;1.180;2\n", r"'1.180' could be a decimal or thousands"),
        (CLEAN.replace("12.5", "12,5"), r"line 3: 3 cells stand under 2 column names"),
        (CLEAN + "Mean,400\n", "summary"),
        ("σ3,strength,strength\n1,2,3\n", "could mean"),
        ("1,2\n3,4\n", "no row names the columns"),
        ("", "no rows of data"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_workbook_is_searched_for_the_sheet_with_the_columns(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"sieve": [1, 2]}).to_excel(book, sheet_name="other", index=False)
        pd.DataFrame({"p": [1.5, 2], "q": [3, 4]}).to_excel(book, sheet_name="tests", index=False, startrow=3)
    assert read_table(tmp_path / "t.xlsx", ["p", "q"]).numbers("p").tolist() == [1.5, 2]
    with pytest.raises(InputError, match=r"no sheet 'test'\. Did you mean 'tests'"):
        read_table(tmp_path / "t.xlsx", ["p"], "test")
