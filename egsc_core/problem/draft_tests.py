"""A commented problem file, drafted from a folder of triaxial tests. What the files do not say is left to fill in."""

import re
from pathlib import Path

import numpy as np

from egsc_core import units
from egsc_core.errors import InputError
from egsc_core.problem.cells import is_number
from egsc_core.problem.draft import quoted, relative
from egsc_core.problem.table_files import read_table
from egsc_core.problem.tables import Column, Table, spelling_key

_SUFFIXES = (".csv", ".txt", ".dat", ".tsv", ".xlsx", ".xlsm")
_NAMES = {
    "axial_strain": r"(ax(ial)?\.? ?strain|strain|eps ?(1|a|ax)|e1|ε ?[1a])",
    "deviator": r"(q|dev(iator(ic)?)?( stress)?|differential stress)",
    "axial_stress": r"(ax(ial)?\.? ?stress|sig(ma)? ?1|s1|σ1)",
    "volumetric_strain": r"(vol(umetric)?\.? ?strain|eps ?v|ε ?v)",
}
_CONFINEMENT = r"(confin\w*( (pressure|stress))?|cell pressure|sig(ma)? ?3|s3|σ3|pc)"
_NUMBER = re.compile(r"(\d+(?:[.,p]\d+)?)")


def _named(table: Table, pattern: str) -> str | None:
    found = [name for name in table.header if re.fullmatch(rf"{pattern}( ?[(\[].*)?", spelling_key(name))]
    return found[0] if len(found) == 1 else None


def _file_lines(paths: list[Path], table: Table, folder: Path) -> list[str]:
    """A number that alone tells the names apart may be the confinement. It surely is if a unit or `pc` marks it."""
    pieces = [_NUMBER.split(path.name) for path in paths]
    places = [i for i, parts in enumerate(zip(*pieces, strict=False)) if len(set(parts)) > 1]
    pattern, line = (
        f"*{paths[0].suffix}",
        '# confinement = ""   # a number, a column, or a formula of columns such as "p - q/3"',
    )
    if column := _named(table, _CONFINEMENT):
        line = f"confinement = {quoted(column)}"
    elif len(set(map(len, pieces))) == len(places) == 1 and places[0] % 2:
        before, after = "".join(pieces[0][: places[0]]), "".join(pieces[0][places[0] + 1 :])
        marked = re.match(r"[ _]?[kM]Pa", after, re.I) or re.search(
            r"(pc|conf\w*|s3|sigma3)[ _-]?$", before, re.I
        )
        pattern = f"{before}{'{confinement}' if marked else '*'}{after}"
        line = (
            "# {confinement} is read in the unit of [units]"
            if marked
            else f"{line}; or put {{confinement}} for * above"
        )
    return [f"file = {quoted((relative(paths[0].parent, folder) / pattern).as_posix())}", line]


def draft_from_tests(data: Path, folder: Path) -> str:
    """The text of a problem file to be kept in `folder`."""
    files = [
        path
        for path in sorted(data.iterdir())
        if path.suffix.lower() in _SUFFIXES and path.name[0] not in "~."
    ]
    if not files:
        raise InputError(f"{data}: it holds no file that ends in {', '.join(_SUFFIXES)}.")
    suffix = max(
        {path.suffix for path in files}, key=lambda each: (sum(path.suffix == each for path in files), each)
    )
    paths = [path for path in files if path.suffix == suffix]
    table = read_table(paths[0])
    columns: dict[str, Column] = {
        key: name for key, pattern in _NAMES.items() if (name := _named(table, pattern))
    }
    if "deviator" in columns:
        columns.pop("axial_stress", None)
    stress = columns.get("deviator") or columns.get("axial_stress")
    known = stress is not None and "axial_strain" in columns
    listed = ", ".join(f"{key} = {quoted(str(name))}" for key, name in columns.items())
    stated = {name.lower(): name for name in units.PASCALS}.get(
        units.unit_key(table.unit(stress)) if stress else ""
    )
    in_percent = (
        "axial_strain" in columns
        and units.STRAINS.get(units.unit_key(table.unit(columns["axial_strain"]))) == 0.01
    )
    numeric = [
        place for place in range(1, len(table.header) + 1) if is_number(table.rows[0][1][place - 1 :][0])
    ]
    strain, values = (
        table.numbers(c) for c in ((columns["axial_strain"], stress or 2) if known else (numeric * 2)[:2])
    )
    negative, peak, reach = -strain.min() > strain.max(), np.abs(values).max(), np.abs(strain).max()
    position = table.index(columns["axial_strain"] if known else numeric[0]) + 1
    furthest = max(np.abs(read_table(path).numbers(position)).max() for path in paths)
    near = np.abs(np.abs(values) / peak - 0.4) + (np.abs(strain) > abs(strain[np.abs(values).argmax()]))
    young = abs(values[near.argmin()] / (strain[near.argmin()] or reach)) * (100 if in_percent else 1)
    return "\n".join(
        [
            "# Fill in the lines that start with #, if they apply. Then run egsc inspect on this file, and egsc select.",
            "",
            "[units]",
            f'stress = "{stated}"' if stated else '# stress = ""   # MPa, kPa ...: the files do not say',
            'strain = "%"' if in_percent else '# strain = "%"   # if it is not a fraction',
            "",
            "[material]",
            'model = "strain-softening"',
            "properties = { poisson = 0.25, tension = 0 }   # ASSUMED: put in your own",
            f"parameters = {{ young = {young:.3g}, cohesion = {peak / 5:.3g}, friction = 35"
            f"{', dilation = 10' * ('volumetric_strain' in columns)} }}   # fitted, from these starts",
            "",
            "[baseline]",
            'target = ["cohesion", "friction"]   # each is tried, and the evidence says which changes',
            "",
            "[variables]",
            f"kappa = {{ domain = [0, {furthest:.2g}] }}   # plastic strain",
            "# s3 = { domain = [0, 20] }   # lets the law depend on confinement, over this range",
            "",
            "[[tests]]",
            'kind = "triaxial"',
            *_file_lines(paths, table, folder),
            f"columns = {{ {listed} }}"
            if known
            else "# columns = { axial_strain = 1, deviator = 2 }   # by name or position; or axial_stress",
            *(['compression = "negative"'] if negative else []),
            "",
        ]
    )
