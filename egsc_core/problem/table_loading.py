"""Building a table problem from its declarations and its data, and checking both."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from egsc_core.arrays import Array, Mask
from egsc_core.errors import InputError, suggest
from egsc_core.formula import Program, to_text, variable
from egsc_core.problem import schema
from egsc_core.problem.base import Rows
from egsc_core.problem.constraints import conditions
from egsc_core.problem.contradictions import check_consistent
from egsc_core.problem.corrections import Vocabulary
from egsc_core.problem.domain import Domain
from egsc_core.problem.noise import Noise, estimate_noise
from egsc_core.problem.outliers import gross_outliers
from egsc_core.problem.outputs import readings
from egsc_core.problem.table_files import read_table, read_tables
from egsc_core.problem.table_model import BASELINE, MIN_ROWS, TableProblem
from egsc_core.problem.tables import Column, Table, frame_table

if TYPE_CHECKING:
    import pandas as pd


def table_problem(frame: pd.DataFrame, *, pool: pd.DataFrame | None = None, **keys: Any) -> TableProblem:
    """A problem on a DataFrame. The keys of [data] and the other sections of a problem file are keywords.

    >>> import pandas as pd
    >>> tests = pd.DataFrame({"x": [0.0, 1.0, 2.0], "y": [1.0, 2.1, 2.9]})
    >>> table_problem(tests, response="y", variables={"x": (0, 5)}, baseline="1 + x").target
    'y'
    """
    known = {*schema.Data.model_fields, *schema.Common.model_fields}
    if unknown := [key for key in keys if key not in known]:
        raise InputError(
            f"table_problem: unknown keyword {unknown[0]!r}. {suggest(unknown[0], sorted(known))}"
        )
    data = {key: keys.pop(key) for key in schema.Data.model_fields if key in keys}
    spec = schema.validate(schema.TableSpec, {"data": data, **keys}, "table_problem")
    return _build(
        spec,
        frame_table(frame),
        "table_problem",
        None if pool is None else frame_table(pool, "the pool"),
    )


def load_table_problem(content: Mapping[str, Any], path: Path) -> TableProblem:
    spec = schema.validate(schema.TableSpec, content, str(path), path.parent)
    data = spec.data
    if data.file is None:
        raise InputError(f"{path}, [data] file: this is required, and missing.")
    wanted = [data.column or data.response, *data.outputs, *input_columns(spec).values()]
    table = read_tables(data.file, wanted, data.sheet, data.lines)
    return _build(spec, table, str(path))


def input_columns(spec: schema.Common) -> dict[str, Column]:
    """The column of each of the law's inputs."""
    columns = {name: declared.column or name for name, declared in spec.variables.items()}
    return columns if spec.baseline.column is None else {**columns, BASELINE: spec.baseline.column}


def read_points(path: Path, columns: Mapping[str, Column], domain: Domain) -> tuple[Array, Table]:
    """Points from a file whose columns are headed as in the data, or by the variables' own names."""
    table = read_table(path, [*columns.values(), *columns])
    points = _points(table, columns)
    domain.require(points, table.place)
    return points, table


def _points(table: Table, columns: Mapping[str, Column]) -> Array:
    return np.array(
        [
            table.numbers(name if table.has(name) and (isinstance(c, int) or not table.has(c)) else c)
            for name, c in columns.items()
        ]
    )


def _build(
    spec: schema.TableSpec, table: Table, source: str, pool_table: Table | None = None
) -> TableProblem:
    data, columns = spec.data, input_columns(spec)
    table, response = table.keeping(data.keep).of_tests(), data.column or data.response
    if clash := [
        name for name, column in columns.items() if str(column).casefold() == str(response).casefold()
    ]:
        raise InputError(
            f"{source}, [variables] {clash[0]}: the response {data.response!r} cannot be an input."
        )
    observed, sd = readings(data, table, source) if data.outputs else (table.numbers(response), np.empty(0))
    table = table.repeated(len(data.outputs) or 1)
    points = np.array([table.numbers(column) for column in columns.values()])
    if pool_table is None and spec.acquisition.pool:
        pool_table = read_table(spec.acquisition.pool, [*columns.values(), *columns])
    pool = None if pool_table is None else _points(pool_table, columns)

    domain = _domain(spec, points if pool is None else np.hstack([points, pool]), source)
    domain.require(points, table.place)
    if pool is not None and pool_table is not None:
        domain.require(pool, pool_table.place)

    vocabulary = Vocabulary(spec, domain, source)
    baseline = (
        variable(BASELINE) if spec.baseline.formula is None else vocabulary.baseline(spec.baseline.formula)
    )
    predictions = _check_baseline(Program(baseline, domain.names), domain, points, table, source)
    candidates = vocabulary.candidates(baseline)

    slips = gross_outliers(points, observed)
    if data.outputs:
        noise = Noise(
            float(np.median(sd)), "declared for each output; this is the median, in the law's terms", True
        )
    else:
        noise, sd = _noise(data, table, points, observed, ~slips, source)
    scale = float(np.abs(observed[~slips]).max()) or 1.0
    sign = -1.0 if np.median(predictions) < 0 else 1.0
    declared = conditions(spec.constraints, domain, vocabulary.names, scale, sign, source)
    if len(observed) >= MIN_ROWS:
        check_consistent(declared, domain, Rows(points, observed, sd), table.place, source)
    locked = data.locked
    if locked and not locked.is_file():
        raise InputError(f"{source}, [data] locked: there is no file {str(locked)!r}.")
    return TableProblem(
        source=source,
        spec=spec,
        target=data.response,
        response=data.response,
        domain=domain,
        baseline=baseline,
        frames=vocabulary.frames(baseline),
        candidates=candidates,
        conditions=declared,
        scale=scale,
        noise=noise,
        observed=observed,
        sd=sd,
        hashes={"data": table.digest} | ({} if pool_table is None else {"pool": pool_table.digest}),
        points=points,
        groups=_groups(data, table),
        set_aside=_split(data.split, table, source),
        acquired=np.zeros(len(observed), dtype=bool),
        pool=pool,
        slips={
            int(row): f"{observed[row]:g} ({_short(table.place(int(row)), table)})"
            for row in np.flatnonzero(slips)
        },
        costs={}
        if pool is None
        else dict(zip(map(tuple, pool.T.tolist()), costs_in(pool_table), strict=False)),
        locked=locked,
    )


def costs_in(pool: Table | None) -> list[float]:
    """A pool may have a column `cost`, in any one currency."""
    costs = pool.numbers("cost").tolist() if pool and pool.has("cost") else [1.0] * len(pool or ())
    if pool and min(costs) <= 0:
        raise InputError(f"{pool.place(costs.index(min(costs)))}: a cost must be positive.")
    return costs


def _short(place: str, table: Table) -> str:
    """A record names a file, and not its folder."""
    return place.removeprefix(str(Path(table.source).parent)).lstrip("/\\")


def _groups(data: schema.Data, table: Table) -> dict[str, np.ndarray]:
    groups = {str(column): np.array(table.labels(column)) for column in data.group}
    for column in data.group[:1] if data.bands else []:
        edges = sorted(data.bands)
        names = np.array([f"below {edges[0]:g}", *(f"from {edge:g}" for edge in edges)])
        groups[str(column)] = names[np.digitize(table.numbers(column), edges)]
    return groups


def _domain(spec: schema.TableSpec, points: Array, source: str) -> Domain:
    variables = dict(spec.variables)
    if spec.baseline.column is not None:
        if BASELINE in variables:
            raise InputError(f"{source}, [variables]: {BASELINE!r} is the name of the baseline's own column.")
        for key in (
            "increasing",
            "decreasing",
            "convex",
            "concave",
            "saturates",
            "one_peak",
            "symmetric",
            "periodic",
        ):
            if getattr(spec.constraints, key):
                raise InputError(
                    f"{source}, [constraints] {key}: this cannot be checked when the baseline is a column, "
                    "since how it varies between the rows is unknown."
                )
        low, high = spec.baseline.domain or (points[-1].min(), points[-1].max())
        variables[BASELINE] = schema.Variable(domain=(low, high if high > low else low + (abs(low) or 1.0)))
    return Domain.declare(variables, spec.constraints.where, source)


def _check_baseline(baseline: Program, domain: Domain, points: Array, table: Table, source: str) -> Array:
    """The baseline's predictions, if it is finite on the rows and over the domain."""
    sites = np.hstack([points, domain.rim(64), domain.spread(256)])
    values = baseline.values(sites)
    if not np.isfinite(values).all():
        index = int(np.isfinite(values).argmin())
        where = table.place(index) if index < len(table) else "a point of the declared domain"
        raise InputError(
            f"{source}, [baseline] formula: {to_text(baseline.formula, symbolic=True)!r} is not finite at "
            f"{domain.describe(sites[:, index])} ({where})."
        )
    return values[: len(table)]


def _noise(
    data: schema.Data, table: Table, points: Array, observed: Array, usable: Mask, source: str
) -> tuple[Noise, Array]:
    def positive(column: str) -> Array:
        values = table.numbers(column)
        if values[row := int(values.argmin())] <= 0:
            raise InputError(f"{table.place(row)}, column {column!r}: {values[row]:g} is not positive.")
        return values

    if isinstance(data.noise, str):
        if data.weights:
            raise InputError(f"{source}, [data]: give a column of noise or of weights, not both.")
        sd = positive(data.noise)
        return Noise(
            float(np.median(sd)), f"declared per row in {data.noise!r}; this is the median", True
        ), sd
    spread = positive(data.weights) ** -0.5 if data.weights else np.ones(len(observed))
    spread /= np.median(spread)
    noise = (
        Noise(data.noise, "declared", True)
        if data.noise
        else estimate_noise(points[:, usable], observed[usable], spread[usable])
    )
    return noise, noise.value * spread


def _split(split: schema.Split | None, table: Table, source: str) -> Mask:
    if split is None:
        return np.zeros(len(table), dtype=bool)
    label = split.validation if isinstance(split.validation, str) else f"{split.validation:.15g}"
    chosen = np.array([found.casefold() == label.casefold() for found in table.labels(split.column)])
    if chosen.sum() < 3 or (~chosen).sum() < 5:
        raise InputError(
            f"{source}, [data] split: {chosen.sum()} of {len(table)} rows have {label!r} in {split.column!r}. "
            "At least 3 must validate and 5 calibrate."
        )
    return chosen
