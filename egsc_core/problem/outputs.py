"""Tables that measure a law only through outputs, each of which is linear in it.

An output y = a·law + b, with a and b known from the row's other columns, is a reading (y − b)/a of the law, with
the noise of y over |a|. Least squares on those readings is least squares on the outputs.
"""

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError
from egsc_core.formula import constant, evaluate, parse, variable
from egsc_core.formula.calculus import derivative
from egsc_core.formula.tree import substitute
from egsc_core.problem import schema
from egsc_core.problem.tables import Table


def readings(data: schema.Data, table: Table, source: str) -> tuple[Array, Array]:
    """The law's values and their standard deviations: every row for the first output, and then for the next."""
    if data.noise or data.weights or data.locked:
        raise InputError(
            f"{source}, [data]: with outputs, each has its own noise, and there are no weights or locked file."
        )
    names = {name: variable(name) for name in (*table.header, data.response)}
    values, deviations = [], []
    for column, output in data.outputs.items():
        formula = parse(output.formula, names, place := f"{source}, [data] outputs.{column}")
        gain, offset = derivative(formula, data.response), substitute(formula, {data.response: constant(0)})
        if data.response in gain.variables or gain.is_constant(0):
            raise InputError(f"{place}: {output.formula!r} must be linear in {data.response}.")
        inputs = {name: table.numbers(name) for name in (*(formula.variables - {data.response}), column)}
        slope = evaluate(gain, inputs)
        with np.errstate(all="ignore"):
            values.append((inputs[column] - evaluate(offset, inputs)) / slope)
        if not (finite := np.isfinite(values[-1] * slope)).all():
            raise InputError(
                f"{table.place(int(finite.argmin()))}: here {column} says nothing of {data.response}."
            )
        deviations.append(output.noise / np.abs(slope))
    return np.concatenate(values), np.concatenate(deviations)
