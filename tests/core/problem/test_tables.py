"""Files as people save them give the clean file's numbers, or a message that names the cause."""

import pandas as pd
import pytest

from egsc_core import InputError
from egsc_core.problem.table_files import read_table

CLEAN = "σ3,strength\n0,101.5\n12.5,1180\n25,-3e-2\n"


def read(tmp_path, content, encoding="utf-8"):
    path = tmp_path / "tests.csv"
    path.write_bytes(content.encode(encoding))
    table = read_table(path, ["σ3", "strength"]).of_tests()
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
        "# " + CLEAN.replace(",", " "),
        "id,σ3,strength,note\n#1,0,101.5,ok\n# 2,12.5,1180,ok\n#3,25,-3e-2\n",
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
        (CLEAN + "Min,-1\nMax,1180\nStd. dev.,3\n", "line 5: 'Min' is a summary"),
        ('σ3,strength,rock\n0,1,granite\n1,2,"\n2,3,"\n', 'a stray "'),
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


ROWS = "".join(f"D{n},dolomite,shear,{n},{10 * n}\n" for n in range(9))


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        ROWS.replace(",0\n", ",0,chipped\n", 1),
        ROWS.replace("D3", "id,rock,mode,x,y\nD3").replace("D0", "id,rock,mode,x,y\nD0"),
    ],
)
def test_by_position_no_row_of_data_is_taken_for_a_header(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_table(tmp_path / "t.csv", [4, 5]).numbers(4).tolist() == list(range(9))


@pytest.mark.parametrize(
    ("head", "units"),
    [
        ("-,bar,\neps,q,cycle", ["-", "bar"]),
        ("Strain (-),Stress (bar)\neps,q,cycle", ["-", "bar"]),
        ("eps,q,cycle\n# -,bar", ["-", "bar"]),
        ("eps_mm_mm,q (bar) corrected,cycle", ["mm/mm", "bar"]),
        ("Axial,Deviator,n\nstrain (%),stress (MPa),", ["%", "MPa"]),
        ("Length unit,mm\neps (axial),q,cycle", ["", ""]),
        ("eps,q,cycle\naxial strain,deviator stress,", ["", ""]),
        ("eps,q,cycle\n%,tonnes,", ["%", "tonnes"]),
    ],
)
def test_a_unit_is_found_wherever_it_stands(tmp_path, head, units):
    (tmp_path / "t.csv").write_text(head + "\n" + "0.1,20,1\n" * 8)
    table = read_table(tmp_path / "t.csv", [1, 2])
    assert ([table.unit(1), table.unit(2)], len(table)) == (units, 8)


@pytest.mark.parametrize("head", ["x (mm),y (kN),remark", "Test 7\nx,y,remark,checked by\nmm,kN"])
def test_a_header_over_an_empty_column_keeps_its_units(tmp_path, head):
    (tmp_path / "t.csv").write_text(f"{head}\n" + "".join(f"{n},{n}.5,\n" for n in range(8)))
    table = read_table(tmp_path / "t.csv", [1, 2])
    assert (len(table), table.unit(1), table.unit(2)) == (8, "mm", "kN")
