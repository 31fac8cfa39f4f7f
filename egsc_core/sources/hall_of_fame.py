"""The formulas of a PySR run of the user's own, from its `hall_of_fame.csv`."""

from egsc_core.errors import InputError
from egsc_core.formula import parse
from egsc_core.formula.tree import release
from egsc_core.problem import Correction, Frame, Problem, schema
from egsc_core.problem.table_files import read_table


def read_hall_of_fame(settings: schema.HallOfFame, problem: Problem) -> list[Correction]:
    """Its variables are the problem's, by name or as x0, x1, ... in the order declared."""
    table = read_table(settings.file, ["Complexity", "Loss", "Equation"])
    symbols = problem.domain.symbols
    numbered = {f"x{index}": symbol for index, symbol in enumerate(symbols.values())}
    names = (
        symbols
        if any(name in numbered and numbered[name].name != name for name in symbols)
        else numbered | symbols
    )
    frame = Frame("add" if settings.fits == "residual" else "replace", problem.baseline)
    equations = [str(cell) for cell in table.cells("Equation")]
    if len(equations) > 200:
        raise InputError(f"{table.source}: it has more than 200 formulas, which is the limit.")
    return [
        Correction(frame, release(parse(text, names, table.place(row))), "hall-of-fame", settings.file.name)
        for row, text in enumerate(equations)
    ]
