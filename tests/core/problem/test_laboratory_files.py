"""Curves as laboratories send them. But for the last test's, all data are synthetic."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from benchmarks.rock.raw_files import PROBLEMS, located
from egsc_core import InputError, load_problem
from egsc_core.materials import Material, replay, triaxial
from egsc_core.problem.table_files import read_table
from tests.support import LABDATA, egsc, needs_labdata

ROCK = Material(
    "strain-softening", {"young": 2e4, "poisson": 0.25, "friction": 35, "cohesion": "3 + 7*exp(-kappa/0.004)"}
)
STRAIN = np.linspace(0, 0.02, 81)
Q = {pc: replay(ROCK, triaxial(STRAIN, pc))["deviator"] for pc in (2.5, 10)}
HEAD = """
[units]
stress = "MPa"
[material]
model = "strain-softening"
properties = { young = 2e4, poisson = 0.25, friction = 35 }
[baseline]
target = "cohesion"
formula = "3 + 7*exp(-kappa/0.004)"
[variables]
kappa = [0, 0.03]
[all_tests]
kind = "triaxial"
"""
PLACES = "columns = { axial_strain = 1, deviator = 2 }"


def rows(*columns, separator=",", mark="."):
    return "".join(
        separator.join(f"{v:.9e}".replace(".", mark) for v in row) + "\n"
        for row in zip(*columns, strict=True)
    )


def problem(folder, files, tests):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-16" if "Ü" in text else "utf-8")
    (folder / "p.toml").write_text(HEAD + tests, encoding="utf-8")
    return load_problem(folder / "p.toml")


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (rows(STRAIN, Q[10]), PLACES),
        ("Test 7, Prüfung Ü\n\n" + rows(STRAIN, Q[10], separator=";", mark=",") + "\nend of test\n", PLACES),
        ("a b\n" + rows(STRAIN, Q[10], separator="   "), PLACES),
        (rows(-STRAIN[::-1], -Q[10][::-1]), PLACES + '\ncompression = "negative"'),
        ("AXIAL STRAIN,Deviator\n[%],[kPa]\n" + rows(100 * STRAIN, 1000 * Q[10]), ""),
        ("axial strain (µε)   deviator (N/mm²)\n" + rows(1e6 * STRAIN, Q[10], separator="\t"), ""),
        ("Strain_%,Deviator_bar\n" + rows(100 * STRAIN, 10 * Q[10]), PLACES),
        ("%,kPa\naxial strain,deviator\n" + rows(100 * STRAIN, 1000 * Q[10]), ""),
        ("Axial,Deviator\nStrain,\n%,kPa\n" + rows(100 * STRAIN, 1000 * Q[10]), ""),
        ("Specimen,S2\nDiameter (mm),50\nstrain (%),q\n" + rows(100 * STRAIN, Q[10]), PLACES),
        (rows(STRAIN - 0.0015, Q[10]), PLACES),
        (rows(STRAIN, Q[10] + 25), "columns = { axial_strain = 1, deviator = { column = 2, zero = 25 } }"),
        (
            "u_mm,F_kN\n" + rows(100 * STRAIN, np.pi * 0.625 * Q[10]),
            PLACES + "\nlength_mm = 100\ndiameter_mm = 50",
        ),
        ("u,F\nmm,kN\n" + rows(100 * STRAIN, 2 * Q[10]), PLACES + "\nlength_mm = 100\narea_mm2 = 2000"),
        (
            rows(50 * STRAIN, Q[10]),
            'columns = { axial_strain = { column = 1, factor = 2, unit = "%" }, deviator = 2 }',
        ),
    ],
)
def test_one_curve_in_many_spellings(tmp_path, text, keys):
    (specimen,) = problem(
        tmp_path, {"t.txt": text}, f'[[tests]]\nfile = "t.txt"\nconfinement = 10\n{keys}'
    ).specimens
    np.testing.assert_allclose(
        [specimen.columns["axial_strain"], specimen.columns["deviator"]], [STRAIN, Q[10]], atol=1e-6
    )


def long_rows():
    return "id,s3 [kPa],axial_strain,deviator\n" + "".join(
        rows(STRAIN * 0 + n, STRAIN * 0 + 1000 * pc, STRAIN, Q[pc]) for n, pc in enumerate(Q)
    )


@pytest.mark.parametrize(
    ("files", "tests"),
    [
        (
            {f"pc{pc}MPa.csv".replace("2.5", "2p5"): rows(STRAIN, Q[pc]) for pc in Q},
            f'[[tests]]\nfile = "pc{{confinement}}MPa.csv"\n{PLACES}',
        ),
        (
            {f"T_{1000 * pc:g}kPa.csv": rows(STRAIN, Q[pc]) for pc in Q},
            f'[[tests]]\nfile = "T_{{confinement}}*"\n{PLACES}',
        ),
        (
            {
                f"{pc + 10}.csv": "axial_strain,deviator,cell\n" + rows(-STRAIN, -Q[pc], 0 * STRAIN + pc)
                for pc in Q
            },
            '[[tests]]\nfile = "*.csv"\nconfinement = "cell"\ncompression = "negative"',
        ),
        ({"all.csv": long_rows()}, '[[tests]]\nfile = "all.csv"\neach = "id"\nconfinement = "s3"'),
        (
            {"wide.csv": "strain,2.5,10\n" + rows(STRAIN, *Q.values()) + "0.03,,\n"},
            'file = "wide.csv"\ncolumns.axial_strain = "strain"\nlines = [1, 82]\n'
            + "".join(f'[[tests]]\nconfinement = {pc}\ncolumns.deviator = "{pc}"\n' for pc in Q),
        ),
    ],
)
def test_many_tests_in_one_entry(tmp_path, files, tests):
    loaded = problem(tmp_path, files, tests)
    assert [each.spec.confinement for each in loaded.specimens] == [2.5, 10]
    np.testing.assert_allclose(loaded.observed, np.concatenate(list(Q.values())), atol=1e-6)


def test_predictions_come_back_in_the_files_order(tmp_path):
    loaded = problem(
        tmp_path,
        {"t.csv": rows(STRAIN[::-1], Q[10][::-1])},
        f'[[tests]]\nfile = "t.csv"\nconfinement = 10\n{PLACES}',
    )
    np.testing.assert_allclose(loaded.predicted_by(loaded.current, {}), Q[10][::-1], atol=1e-6)


SNAPPING = np.r_[np.linspace(0, 0.003, 30), np.linspace(0.0029, 0.0025, 10), np.linspace(0.0026, 0.006, 20)]
SNAPPED = np.r_[np.linspace(0, 60, 30), np.linspace(57, 30, 10), np.linspace(29, 20, 20)]


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        (rows(STRAIN, Q[10]), "", "no row names the columns"),
        ("NaN,0\n" + rows(STRAIN, Q[10]), PLACES, "line 1.*not a finite number"),
        (rows(-STRAIN, -Q[10]), PLACES, "compression = 'negative'"),
        (rows(STRAIN, -Q[10]), PLACES, "opposite signs"),
        (rows(40 * STRAIN, Q[10]), PLACES, "absurd. Is the strain in percent"),
        (rows(STRAIN, 1000 * Q[10]), PLACES, "absurd"),
        (rows(STRAIN, Q[10] + 10), PLACES, "starts at the confinement, as axial_stress does"),
        (rows(STRAIN, Q[10]), PLACES.replace("deviator", "axial_stress"), "starts at zero, as deviator does"),
        ("u,F\nmm,kN\n" + rows(STRAIN, Q[10]), PLACES, "needs length_mm"),
        ("t,q\ns,MPa\n" + rows(STRAIN, Q[10]), PLACES, "'s' is not a unit of strain"),
        (rows(STRAIN[1:], Q[10][1:]), PLACES.replace("deviator", "axial_stress"), "starts at zero"),
        (rows(STRAIN, np.where(np.arange(81) // 2 == 20, -9999, Q[10])), PLACES, "reading 41"),
        (rows(STRAIN[np.arange(81) * 37 % 81], Q[10]), PLACES, "the rows' order"),
        (rows(STRAIN, Q[10] + 25), PLACES, "is 25 at no strain"),
        (rows(STRAIN, 2 * Q[10]), PLACES + "\narea_mm2 = 2000", "has area_mm2, but this column has no unit"),
        (
            "axial_strain,deviator,lateral_strain (mm)\n" + rows(STRAIN, Q[10], -STRAIN),
            "",
            "needs diameter_mm",
        ),
        ("axial_strain,deviator,volumetric_strain\n" + rows(STRAIN, Q[10], -STRAIN / 2), "", "wrong sign"),
        (rows(SNAPPING, SNAPPED), PLACES, "from reading 30.*snap-back"),
    ],
)
def test_what_is_ambiguous_is_asked_for(tmp_path, text, keys, cause):
    with pytest.raises(InputError, match=cause):
        problem(tmp_path, {"t.csv": text}, f'[[tests]]\nfile = "t.csv"\nconfinement = 10\n{keys}')


def fitted_rows(folder, strain, stress, keys=""):
    tests = f'[[tests]]\nfile = "t.csv"\nconfinement = 10\n{PLACES}\n{keys}\n' * 3
    columns = problem(folder, {"t.csv": rows(strain, stress)}, tests).for_selection().specimens[0].columns
    return columns["axial_strain"], columns["deviator"]


def test_a_snap_back_can_be_read_as_a_drop_and_is_never_sorted(tmp_path):
    strain, stress = fitted_rows(tmp_path, SNAPPING, SNAPPED, 'snap_back = "drop"')
    assert (np.diff(strain) > 0).all()
    assert stress[29] == 60
    assert stress[30:].max() < 28


def test_seating_is_taken_off(tmp_path):
    strain, stress = fitted_rows(tmp_path, np.r_[0, 0.0003, STRAIN[1:] + 0.0005], np.r_[0, 0.5, Q[10][1:]])
    np.testing.assert_allclose(stress, np.interp(strain, STRAIN, Q[10]), atol=1e-4)


def test_wild_readings_give_way_and_a_sharp_peak_does_not(tmp_path):
    spoilt = Q[10].copy()
    spoilt[[40, 60, -1]] = -9999, 0, 0
    np.testing.assert_allclose(fitted_rows(tmp_path, STRAIN, spoilt)[1], Q[10], atol=0.02)
    brittle = np.interp(STRAIN, [0, 0.003, 0.00325, 1], [0, 60, 20, 20])
    np.testing.assert_allclose(fitted_rows(tmp_path, STRAIN, brittle)[1], brittle)


def test_the_rise_of_the_cell_pressure_is_left_out(tmp_path):
    cell = np.r_[np.linspace(0, 9, 20), np.full(81, 10.0)]
    text = "axial_strain,axial_stress,cell\n" + rows(
        cell / 4e4 + np.r_[np.zeros(20), STRAIN], cell + np.r_[np.zeros(20), Q[10]], cell
    )
    (specimen,) = problem(
        tmp_path, {"t.csv": text}, '[[tests]]\nfile = "t.csv"\nconfinement = "cell"'
    ).specimens
    np.testing.assert_allclose(list(specimen.columns.values()), [STRAIN, Q[10] + 10], atol=1e-6)


def test_a_draft_from_a_sheet_for_each_test_says_what_it_left_out(tmp_path):
    with pd.ExcelWriter(tmp_path / "tests.xlsx") as book:
        for pc, deviator in Q.items():
            columns = {
                "Time": 1,
                "Strain": STRAIN,
                "q, MPa": deviator,
                "Cell, MPa": pc + 5,
                "Pore pressure, kPa": 5000,
            }
            pd.DataFrame(columns).to_excel(book, sheet_name=f"core {pc}", index=False)
    (tmp_path / "notes.txt").write_text("Tested on Monday.")
    run = egsc("init", tmp_path, "--out", tmp_path / "p.toml")
    assert all(name in run.stdout for name in ("Time", "notes.txt"))
    loaded = load_problem(tmp_path / "p.toml")
    assert {s.name: -s.loading.initial_stress[0] for s in loaded.specimens} == {
        "core 2.5": 2.5,
        "core 10": 10,
    }
    assert loaded.spec.variables["s3"].domain == (0, 10)


def test_thousands_of_readings_keep_their_loops(tmp_path):
    path = np.interp(np.linspace(0, 3, 6000), [0, 1, 1.3, 1.6, 3], [0, 0.008, 0.0065, 0.008, 0.02])
    exact = replay(ROCK, triaxial(path, 10))["deviator"]
    strain, stress = fitted_rows(tmp_path, path, exact + np.random.default_rng(0).normal(0, 0.5, 6000))
    assert len(strain) <= 162
    assert strain[np.argmax(np.diff(strain) < 0) :].min() == pytest.approx(0.0065, abs=1e-5)
    assert np.std(stress - replay(ROCK, triaxial(strain, 10))["deviator"]) < 0.25


def test_merged_headers_and_rows_to_keep(tmp_path):
    sheet = Workbook().active
    for row in (
        ["Name", "Failed?", "Strength (MPa)", None],
        [None, None, "mean", "sd"],
        ["a", "Y", 50, 2],
        ["b", "N"],
        ["c", "y", 60, 3],
    ):
        sheet.append(row)
    sheet.merge_cells("C1:D1")
    sheet.parent.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["strength"]).keeping({"Failed?": ["Y"]})
    assert (table.numbers("strength").tolist(), table.unit("strength")) == ([50, 60], "MPa")
    assert table.numbers("Strength (MPa) sd").tolist() == [2, 3]


def test_a_draft_from_a_folder_is_inspected(tmp_path):
    for pc, deviator in Q.items():
        pd.DataFrame({"eps1 [%]": 100 * STRAIN, "q (MPa)": deviator}).to_csv(
            tmp_path / f"core_{pc}MPa.csv", index=False
        )
    assert egsc("init", tmp_path, "--out", tmp_path / "p.toml").exit_code == 0
    run = egsc("inspect", tmp_path / "p.toml", "--out", tmp_path)
    assert "core_2.5MPa: triaxial at 2.5, 81 readings" in run.stdout
    assert "modulus 2e+04" in run.stdout
    assert (tmp_path / "p_inspected.png").is_file()


@needs_labdata
def test_the_nine_real_sets_are_read_unedited(tmp_path):
    counts = {}
    for path in PROBLEMS:
        try:
            counts[path.stem] = len(located(path, LABDATA, tmp_path).observed)
        except InputError as error:
            counts[path.stem] = "snap-back" in str(error)
    assert counts == {
        "dolomite": 53,
        "fracture": 39,
        "gneiss": 30,
        "karlsruhe": 2 * sum(len(np.loadtxt(each, skiprows=3)) for each in LABDATA.glob("karlsruhe*/*.dat")),
        "lac_du_bonnet": True,
        "ring_shear": 24010,
        "strain_rate": 18,
        "walton": 310,
        "zigong": 41,
    }
    log = read_table(
        LABDATA / "granodiorite_fracture" / "vd1_machine_log.txt", ["Kraft Diff."], lines=(4, 28)
    )
    assert (len(log), log.unit("Kraft Diff."), log.numbers("L- Deform.")[1]) == (25, "kN", 0.0214)
