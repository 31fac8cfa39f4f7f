"""A commented problem file, drafted from a folder of triaxial tests. What the files do not say is left to fill in."""

import re
import tomllib
from pathlib import Path

import numpy as np

from egsc_core import units
from egsc_core.errors import InputError
from egsc_core.problem.curves import first_loading
from egsc_core.problem.draft_table import quoted, relative
from egsc_core.problem.laboratory_files import expanded
from egsc_core.problem.table_files import read_table, sheet_names
from egsc_core.problem.tables import Table, spelling_key

_BOOKS = (".xlsx", ".xlsm")
_SUFFIXES = (".csv", ".txt", ".dat", ".tsv", *_BOOKS)
_AXIAL = r"(ax(ial)?\.? ?)?"
_NAMES = {
    "axial_strain": rf"{_AXIAL}(strain|disp(lacement)?|shortening)|eps ?(1|a|ax)|e1|ε ?[1a]",
    "deviator": rf"q|dev(iator(ic)?)?( stress)?|differential stress|{_AXIAL}(load|force)",
    "axial_stress": r"ax(ial)?\.? ?stress|sig(ma)? ?1|s1|σ1",
    "volumetric_strain": r"vol(umetric)?\.? ?strain|eps ?v|ε ?v",
    "lateral_strain": r"(lateral|radial|diametral|circumferential) strain|eps ?(3|r|lat)|e3|ε ?[3r]",
    "confinement": r"confin\w*( (pressure|stress))?|cell( pressure)?|sig(ma)? ?3|s3|σ3|pc",
    "pore_pressure": r"pore( water)?( pressure)?|back pressure|pwp",
    "each": r"(specimen|sample|test)( (id|no\.?|name))?",
}
_NUMBER = re.compile(r"(\d+(?:[.,p]\d+)?)")
_STRESS_UNITS = {name.lower(): name for name in units.PASCALS} | {"n/mm2": "MPa", "kn/m2": "kPa"}


def _recognised(table: Table) -> dict[str, str]:
    """The columns, by what their names say that they are."""
    bare = {
        name: spelling_key(re.sub(r"[(\[].*", "", name.removesuffix(units.trailing_unit(name)))).strip(" /,")
        for name in table.header
    }
    names = {
        key: [name for name in table.header if re.fullmatch(pattern, bare[name])]
        for key, pattern in _NAMES.items()
    }
    found = {key: each[0] for key, each in names.items() if len(each) == 1}
    for better, worse in (("deviator", "axial_stress"), ("volumetric_strain", "lateral_strain")):
        if better in found:
            found.pop(worse, None)
    return found


def _pattern(names: list[str], wanted: bool) -> str:
    """A number that alone tells the names apart may be the confinement. It surely is if a unit or `pc` marks it."""
    pieces = [_NUMBER.split(name) for name in names]
    places = [
        i for i, parts in enumerate(zip(*pieces, strict=False)) if len({part.lower() for part in parts}) > 1
    ]
    if not (len(set(map(len, pieces))) == len(places) == 1 and places[0] % 2):
        return "*"
    before, after = "".join(pieces[0][: places[0]]), "".join(pieces[0][places[0] + 1 :])
    marked = re.match(r"[ _]?([kM]Pa|bar|psi)", after, re.I) or re.search(
        r"(pc|conf\w*|s3|sigma3)[ _-]?$", before, re.I
    )
    return f"{before}{'{confinement}' if marked and wanted else '*'}{after}"


def _tables(data: Path, sheet: str | None) -> tuple[dict[tuple[Path, str | None], Table], list[str]]:
    """Those with the commonest header, by file and sheet; and the names of the others."""
    tables, others, causes = {}, [], []
    for path in sorted(data.iterdir()):
        if path.suffix.lower() in _SUFFIXES and path.name[0] not in "~.":
            for name in [sheet] if sheet or path.suffix.lower() not in _BOOKS else sheet_names(path):
                try:
                    tables[path, name] = read_table(path, sheet=name)
                except InputError as error:
                    causes.append(error)
                    others.append(path.name + f" ({name})" * bool(name))
    if not tables:
        raise (
            causes[0]
            if causes
            else InputError(f"{data}: it holds no file that ends in {', '.join(_SUFFIXES)}.")
        )
    headers = {key: [spelling_key(name) for name in table.header] for key, table in tables.items()}
    usual = max(headers.values(), key=list(headers.values()).count)
    others += [
        path.name + f" ({name})" * bool(name) for (path, name), header in headers.items() if header != usual
    ]
    return {key: table for key, table in tables.items() if headers[key] == usual}, others


def _entries(sources: list[tuple[Path, str | None]], folder: Path, by_name: bool, alone: bool) -> list[str]:
    """A [[tests]] for each kind of file or, where a pattern would take in others, for each file."""
    paths, sheets = (list(dict.fromkeys(each)) for each in zip(*sources, strict=True))
    stem, lines = _pattern([path.stem for path in paths], by_name), []
    for file in dict.fromkeys(
        stem + path.suffix.lower() if alone or stem != "*" else path.name for path in paths
    ):
        lines += ["", "[[tests]]", f"file = {quoted((relative(paths[0].parent, folder) / file).as_posix())}"]
        if file.lower().endswith(_BOOKS) and (named := [name for name in sheets if name]):
            several = len(sources) > len(paths)
            pattern = _pattern(named, by_name and "{" not in stem) if several else named[0]
            lines += [f"sheet = {quoted(pattern)}"] * (several or len(named) == 1)
    return lines


def _starts(tables: list[Table], found: dict[str, str], stress_unit: str) -> tuple[float, float, float, bool]:
    """Young's modulus, the peak, the furthest strain in the file's unit or as a fraction, and whether it is negative."""
    table, load = tables[0], found.get("deviator") or found.get("axial_stress")
    columns = (found["axial_strain"], load) if load and "axial_strain" in found else (1, 2)
    megapascal = units.conversion("MPa", stress_unit or "MPa")
    try:
        strain, stress = map(table.numbers, columns)
        furthest = max(np.abs(each.numbers(columns[0])).max() for each in tables)
    except InputError:
        return 2e4 * megapascal, 50 * megapascal, 0.02, False
    negative, (strain_key, stress_key) = (
        -strain.min() > strain.max(),
        (units.unit_key(table.unit(c)) for c in columns),
    )
    share = units.STRAINS.get(strain_key, 1.0)
    furthest = 0.02 if strain_key in units.MILLIMETRES else furthest * (1.0 if share == 0.01 else share)
    if strain_key in units.MILLIMETRES or stress_key in units.NEWTONS:
        return 2e4 * megapascal, 50 * megapascal, furthest, negative
    order = -1 if abs(strain[0]) > abs(strain[-1]) else 1
    strain, stress = strain[::order] * share * (-1 if negative else 1), np.abs(stress[::order])
    peak = float(np.quantile(stress, 0.97)) or 1.0
    young = line[0] if (line := first_loading(strain, stress.clip(max=1.2 * peak))) else 300 * peak
    # So soft a start suits percent. If the file is not, the checks on its curves say so.
    return young * (100 if not strain_key and young < 15 * peak else 1), peak, furthest, negative


def _highest_confinement(text: str, folder: Path) -> float | None:
    try:
        tests = expanded(tomllib.loads(text), folder / "problem.toml")["tests"]
        return max(test["confinement"] - test.get("pore_pressure", 0.0) for test in tests)
    except (InputError, KeyError):
        return None


def draft_from_tests(data: Path, folder: Path, sheet: str | None = None) -> str:
    """The text of a problem file to be kept in `folder`."""
    tables, other_files = _tables(data, sheet)
    table = next(iter(tables.values()))
    found = _recognised(table)
    stated = {key: units.unit_key(table.unit(name)) for key, name in found.items()}
    keys = ("deviator", "axial_stress", "confinement")
    stress = next((_STRESS_UNITS[stated[key]] for key in keys if stated.get(key) in _STRESS_UNITS), "")
    young, peak, furthest, negative = _starts(list(tables.values()), found, stress)
    columns = {key: name for key, name in found.items() if key.endswith(("strain", "stress", "deviator"))}
    known = "axial_strain" in columns and bool({"deviator", "axial_stress"} & set(columns))
    entries = _entries(list(tables), folder, "confinement" not in found, not other_files)
    shared = ['kind = "triaxial"']
    if "each" in found and len(set(table.cells(found["each"]))) > 1:
        shared.append(f"each = {quoted(found['each'])}")
    shared += [f"{key} = {quoted(found[key])}" for key in ("confinement", "pore_pressure") if key in found]
    if "confinement" not in found and "{" not in "".join(entries):
        shared.append(
            '# confinement = ""   # a number, a column, or "p - q/3"; or put {confinement} for * in the file'
        )
    shared.append(
        f"columns = {{ {', '.join(f'{key} = {quoted(name)}' for key, name in columns.items())} }}"
        if known
        else "# columns = { axial_strain = 1, deviator = 2 }   # by name or position; or axial_stress"
    )
    shared += ["# length_mm = 100   # of a specimen"] * (stated.get("axial_strain") in units.MILLIMETRES)
    shared += ["# diameter_mm = 50"] * (stated.get("deviator") in units.NEWTONS)
    shared += ['compression = "negative"'] * bool(negative)
    unused = {
        "columns": [name for name in table.header if name and not (known and name in found.values())],
        "files": other_files,
    }
    bare = bool(re.search(r"\{confinement\}(?![ _]?([kM]Pa|bar|psi))", "".join(entries), re.I))
    head = [
        "# Fill in the lines that start with #, if they apply. Then run egsc inspect on this file, and egsc select.",
        *(
            []
            if known
            else [
                "# NO strain and stress were recognised. If these are no triaxial curves, run egsc init on one file."
            ]
        ),
        *(
            f"# NOT USED, of the {kind}: {quoted('; '.join(names))}"
            for kind, names in unused.items()
            if names
        ),
        *["# NOTE: a confinement with no unit in its name is read in that of [units]."] * bare,
        "",
        "[units]",
        f'stress = "{stress}"'
        if stress
        else '# stress = ""   # MPa, kPa ...: that of the result, and of numbers with no unit',
        'strain = "%"'
        if units.STRAINS.get(stated.get("axial_strain", "")) == 0.01
        else '# strain = "%"   # if it is not a fraction',
        "",
    ]
    tests = ["[all_tests]", *shared, *entries, ""]
    highest = _highest_confinement("\n".join([*head, *tests]), folder)
    swells = bool({"volumetric_strain", "lateral_strain"} & set(columns))
    return "\n".join(
        [
            *head,
            "[material]",
            'model = "strain-softening"',
            f"properties = {{ poisson = 0.25, tension = 0{', dilation = 0' * (not swells)} }}   # ASSUMED: put in your own",
            f"parameters = {{ young = {young:.3g}, cohesion = {peak / 5:.3g}, friction = 35"
            f"{', dilation = 10' * swells} }}   # fitted, from these starts",
            "",
            "[baseline]",
            'target = ["cohesion", "friction"]   # each is tried, and the evidence says which changes',
            "",
            "[variables]",
            f"kappa = {{ domain = [0, {furthest:.2g}] }}   # plastic strain",
            f"{'' if highest else '# '}s3 = {{ domain = [0, {highest or 20}] }}   # lets the law depend on confinement",
            "",
            *tests,
        ]
    )
