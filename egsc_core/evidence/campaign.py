"""A campaign over weeks: scoring an earlier result on new data, and losing no measurement on the way."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from egsc_core.arrays import Indices
from egsc_core.errors import InputError
from egsc_core.evidence.record import Measurement, Step
from egsc_core.evidence.result import Result, load_result
from egsc_core.evidence.withholding import rmse
from egsc_core.files import read_bytes, write_text
from egsc_core.formula import to_text
from egsc_core.problem import Problem, TableProblem
from egsc_core.problem.replay_model import ReplayProblem

_SURPRISE = 2.0  # times the error that was expected


class _Journal(BaseModel):
    response: str
    sample: list[float]  # of the observations, by which its problem is known
    measurements: list[Measurement]


def new_observations(earlier: Result, problem: Problem) -> Indices | None:
    """Those that the earlier result had not seen, of a problem made ready for selection. None if it saw others."""
    seen, measured = (
        earlier.record.observations,
        Counter(_key(m.settings, m.response) for m in earlier.acquired if not earlier.record.material),
    )
    if isinstance(problem, TableProblem):
        names = list(earlier.record.domain)
        old = Counter(
            _key(dict(zip(names, row, strict=False)), row[-1])
            for row in np.vstack([seen.points, seen.values]).T.tolist()
        )
        keys = [
            _key(problem.domain.named(point), value)
            for point, value in zip(problem.points.T, problem.observed.tolist(), strict=True)
        ]
        missing, fresh = old - measured - Counter(keys), []
        for index, key in enumerate(keys):
            old[key] -= 1
            fresh += [index] * (old[key] < 0)
        return None if missing else np.array(fresh, dtype=int)
    if not (isinstance(problem, ReplayProblem) and (material := earlier.record.material)):
        return None
    # A test is known by its readings. One that has its name and other readings has been run again.
    before = material.tests[: len(material.tests) - len(earlier.acquired)]
    known = {tuple(next(iter(test.curves.values())).measured): test.name for test in before}
    curves = [tuple(each.columns[each.responses[0]].tolist()) for each in problem.specimens]
    now = {curve: each.name for curve, each in zip(curves, problem.specimens, strict=True)}
    if any(readings not in now and name not in now.values() for readings, name in known.items()):
        return None
    new = [curve not in known for curve in curves]
    return np.flatnonzero(
        np.repeat(new, [len(s.loading.strains) * len(s.responses) for s in problem.specimens])
    )


def _key(settings: dict[str, float], response: float) -> tuple[object, ...]:
    return *sorted(settings.items()), response


def continued(path: Path, problem: Problem) -> Result | None:
    """The result in this file, if the problem has all of its data and can take its law."""
    try:
        (earlier := load_result(path)).check_applies(problem)
    except InputError:
        return None
    same = earlier.record.response == problem.response and (
        earlier.record.material is not None or set(earlier.record.domain) == set(problem.domain.names)
    )
    return earlier if same and new_observations(earlier, problem.for_selection()) is not None else None


def steps_after(earlier: Result, problem: Problem) -> list[Step]:
    """The campaign's steps so far, with the earlier result as the last if there are new data."""
    earlier.check_applies(problem)
    record, fresh = earlier.record, new_observations(earlier, problem)
    if fresh is None:
        raise InputError(
            f"{problem.source}: it lacks some of the data of the earlier result, so it does not continue it."
        )
    if not len(fresh):
        return list(record.steps)
    added = problem.take(fresh)
    if isinstance(added, TableProblem):
        names = [added.domain.describe(point) for point in added.points.T]
    else:
        names = list(dict.fromkeys(added.groups["test"].tolist()))
    try:
        error = rmse((earlier.predict(added) - (measured := added.responses()))[np.isfinite(measured)])
    except InputError:  # its law cannot even follow them
        error = np.inf
    expected = max(record.withheld.law if record.corrected else record.withheld.baseline, record.noise)
    step = Step(
        status=record.status,
        formula="; ".join(f"{target} = {to_text(law, 6)}" for target, law in earlier.formulas.items()),
        hashes=record.hashes,
        recommended=record.next_tests,
        added=names,
        error=error,
        expected=expected,
        surprising=error > _SURPRISE * expected,
    )
    return [*record.steps, step]


def with_measurements(
    problem: Problem, measurements: Sequence[Measurement]
) -> tuple[Problem, list[Measurement]]:
    """Each once, however many of the earlier result, the journal and the data file have it."""
    kept: list[Measurement] = []
    for measurement in (each for each in measurements if each not in kept):
        query = problem.query_at(measurement.settings)
        if isinstance(problem, TableProblem):
            listed = (problem.points == query.points).all(axis=0) & (problem.observed == measurement.response)
            problem = problem.without(np.flatnonzero(listed & ~problem.acquired)[:1])
        problem = problem.measured(query, measurement.response)
        kept.append(measurement)
    return problem, kept


def read_journal(path: str | PathLike[str] | None, problem: Problem) -> list[Measurement]:
    if path is None or not Path(path).exists():
        return []
    try:
        journal = _Journal.model_validate_json(read_bytes(Path(path)))
    except ValueError:
        raise InputError(
            f"{path}: this is not a journal of measurements, so it is kept. Name another file."
        ) from None
    if journal.response != problem.response or 2 * np.isin(journal.sample, problem.observed).sum() < len(
        journal.sample
    ):
        raise InputError(f"{path}: this is the journal of another problem, so it is kept. Name another file.")
    return journal.measurements


def add_to_journal(path: str | PathLike[str] | None, problem: Problem, measurement: Measurement) -> None:
    if path is not None:
        sample = problem.observed[:: 1 + len(problem.observed) // 20].tolist()
        journal = _Journal(
            response=problem.response, sample=sample, measurements=[*read_journal(path, problem), measurement]
        )
        write_text(Path(path), journal.model_dump_json(indent=1) + "\n")
