"""A finished selection: the law, its interval and its verdict, from the record alone."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from egsc_core.arrays import Array
from egsc_core.display import html_table
from egsc_core.errors import InputError, suggest
from egsc_core.evidence.band import Band, Rival, linearised
from egsc_core.evidence.planning import Plan, plan_from
from egsc_core.evidence.record import FORMAT_VERSION, Forecast, Law, Measurement, Record, Step
from egsc_core.files import read_bytes, write_text
from egsc_core.formula import Formula, Program, coefficient, parse, to_text
from egsc_core.materials.material import KEYWORDS, Material
from egsc_core.problem import Domain, Problem, schema
from egsc_core.problem.replay_schema import ReplaySpec
from egsc_core.units import PASCALS

FILE_NAME = "result.json"


class Result:
    """Everything is in the problem's own units and signs. `record` holds the details."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.status, self.ambiguity, self.proof = record.status, record.ambiguity, record.proof
        self.acquired: list[Measurement] = record.acquired
        self.next_tests: list[Forecast] = record.next_tests

    def __repr__(self) -> str:
        return f"<Result {self.status}: {self.record.target} = {to_text(self.formula, 4)}>"

    def _repr_html_(self) -> str:
        record = self.record
        rows: list[tuple[str, object]] = [(self.status.capitalize(), record.verdict)]
        rows += [(target, to_text(law, 4)) for target, law in self.formulas.items()]
        rows += self.parameters.items()
        rows.append(
            (
                "Withheld RMSE",
                f"{record.withheld.law:.3g}, against the baseline's {record.withheld.baseline:.3g}",
            )
        )
        rows += [*(("Doubt", text) for text in record.doubts), *(("Note", text) for text in record.notes)]
        return html_table([*rows, ("Next", record.advice)])

    @cached_property
    def spec(self) -> schema.Common:
        declared = {
            key: value for key, value in self.record.problem.items() if key in schema.Common.model_fields
        }
        if (
            declared["baseline"].get("target", self.record.target) != self.record.target
        ):  # they bind only the first
            declared["constraints"] = {"where": declared.get("constraints", {}).get("where", [])}
        declared["baseline"] = {key: value for key, value in declared["baseline"].items() if key != "target"}
        return schema.validate(schema.Common, declared, FILE_NAME)

    @cached_property
    def domain(self) -> Domain:
        variables = {name: schema.Variable(domain=ends) for name, ends in self.record.domain.items()}
        return Domain.declare(variables, self.spec.constraints.where, FILE_NAME)

    def _rival(self, law: Law) -> Rival:
        names = self.domain.symbols | {c.name: coefficient(c.value, c.name) for c in law.coefficients}
        program = Program(parse(law.formula, names, FILE_NAME), self.domain.names)
        rows = {c.name: row for c, row in zip(law.coefficients, law.root, strict=True)}
        root = np.array([rows[node.name] for node in program.coefficients] or np.empty((0, 0)))
        others = np.array([each.value for each in law.others]), np.array(law.other_root)
        return Rival(program, program.start, root, law.weight, *others)

    @cached_property
    def band(self) -> Band:
        allowance = self.record.allowance.model_dump()
        allowance["tested"] = np.array(allowance["tested"])
        rivals = [self._rival(law) for law in self.record.rivals]
        return Band(self.domain, rivals, self._rival(self.record.baseline).program, **allowance)

    @property
    def formula(self) -> Formula:
        """The whole corrected law. Its `str()` is in the input syntax, numbers included."""
        return self.band.rivals[0].program.formula

    @property
    def formulas(self) -> dict[str, Formula]:
        """Each law that is not a constant, by its target. The first is `formula`."""
        return self.drawn(0, np.empty(0))[0]

    def drawn(self, rival: int, errors: Array) -> tuple[dict[str, Formula], dict[str, float]]:
        """A rival's laws and fitted properties, with its coefficients moved by these independent standard errors."""
        law = self.record.rivals[rival]
        values = [
            {
                c.name: c.value + float(np.dot(row[: len(errors)], errors[: len(row)]))
                for c, row in zip(named, root, strict=True)
            }
            for named, root in ((law.coefficients, law.root), (law.others, law.other_root))
        ]
        texts = {self.record.target: (law.formula, values[0])}
        for target, text in self.record.material.laws.items() if self.record.material else ():
            texts[target] = (
                text,
                {name.partition(".")[2]: v for name, v in values[1].items() if name.startswith(f"{target}.")},
            )
        formulas = {
            target: parse(
                text, self.domain.symbols | {name: coefficient(v, name) for name, v in own.items()}, FILE_NAME
            )
            for target, (text, own) in texts.items()
        }
        return formulas, self.parameters | {
            name: value for name, value in values[1].items() if "." not in name
        }

    def plan(
        self, count: int = 1, limits: Mapping[str, tuple[float, float]] | None = None, spend: float = math.inf
    ) -> Plan:
        """The batch of at most `count` tests that most lessens the doubt for its cost, within `limits` on their settings."""
        ranges = schema.validate(schema.Acquisition, {"limits": dict(limits or {})}, "plan").limits
        return plan_from(self.record, self.band, count, ranges, spend)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of `result.json`."""
        return hashlib.sha256(self._text().encode()).hexdigest()

    def _text(self) -> str:
        return self.record.model_dump_json(indent=1) + "\n"

    def _points(self, values: dict[str, ArrayLike]) -> tuple[Array, tuple[int, ...]]:
        names = self.domain.names
        if unknown := [name for name in values if name not in names]:
            raise InputError(f"{unknown[0]!r} is not a variable of the law. {suggest(unknown[0], names)}")
        if missing := [name for name in names if name not in values]:
            raise InputError(f"The law needs a value for {missing[0]!r}.")
        points = np.array(np.broadcast_arrays(*(np.asarray(values[name], dtype=float) for name in names)))
        if not np.isfinite(points).all():
            raise InputError(
                f"{names[int(np.argwhere(~np.isfinite(points))[0, 0])]!r} holds a value that is not finite."
            )
        return points.reshape(len(names), -1), points.shape[1:]

    def law(self, /, **variables: ArrayLike) -> Array:
        """The corrected law. The verdict and the proofs hold inside the declared domain only."""
        points, shape = self._points(variables)
        return self.band.rivals[0].program.values(points).reshape(shape)[()]

    def baseline(self, /, **variables: ArrayLike) -> Array:
        """The baseline, with its own best parameters."""
        points, shape = self._points(variables)
        return self.band.baseline.values(points).reshape(shape)[()]

    def interval(self, level: float = 0.9, /, **variables: ArrayLike) -> tuple[Array, Array]:
        """(low, high) for the law itself, without measurement noise."""
        if not 0 < level < 1:
            raise InputError(f"The level of an interval must lie between 0 and 1, not {level!r}.")
        points, shape = self._points(variables)
        low, high = self.band.interval(level, points)
        law = self.band.rivals[0].program.values(points)
        for limit, keep in ((self.spec.constraints.min, np.maximum), (self.spec.constraints.max, np.minimum)):
            if isinstance(limit, float):  # the truth is declared to lie within these
                low, high = keep(low, limit), keep(high, limit)
        return np.minimum(low, law).reshape(shape)[()], np.maximum(high, law).reshape(shape)[()]

    def check_applies(self, problem: Problem) -> None:
        """Raise unless the problem has the law's variables and, for a material, its target and units."""
        if missing := self.formula.variables - set(problem.domain.names):
            raise InputError(
                f"{problem.source}, [variables]: the law needs {min(missing)!r}, which is not declared."
            )
        material, units = self.record.material, getattr(problem.spec, "units", None)
        target = self.record.target if set(self.formulas) <= set(problem.targets) else problem.target
        ours = material and (self.record.target, material.stress_unit, material.strain_unit)
        if (theirs := units and (target, units.stress, units.strain)) != ours:
            raise InputError(
                f"{problem.source}: its target and units are {theirs or 'a table'}, but the law's are {ours or 'a table'}."
            )

    def predict(self, problem: Problem) -> Array:
        """The response at each of a problem's observations, in file order."""
        self.check_applies(problem)
        return problem.predicted_by(self.formulas, self.parameters)

    @property
    def parameters(self) -> dict[str, float]:
        """The material's properties that were fitted with the law."""
        return {c.name: c.value for c in self.record.material.parameters} if self.record.material else {}

    def noting(self, note: str) -> Result:
        return Result(self.record.model_copy(update={"notes": [*self.record.notes, note]}))

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write `result.json`. A record of measurements that this result lacks is never overwritten."""
        path = Path(folder) / FILE_NAME
        check_replaceable(path, self.acquired, self.record.steps)
        write_text(path, self._text())
        return path


def check_replaceable(path: Path, acquired: list[Measurement], steps: list[Step]) -> None:
    if not path.exists():
        return
    try:
        earlier = load_result(path).record
    except InputError:
        raise InputError(
            f"{path}: this file is not a result that egsc can read, so it is kept. Use another folder."
        ) from None
    kept = [(new.settings, new.response) for new in acquired]
    if any((old.settings, old.response) not in kept for old in earlier.acquired):
        raise InputError(f"{path}: it records measurements that would be lost. Use another folder.")
    if any(step not in steps for step in earlier.steps):
        raise InputError(
            f"{path}: it records the steps of a campaign, which would be lost. Use another folder."
        )


def _require_whole(result: Result, file: Path) -> None:
    """Each part of a record may be well formed, and yet not fit the rest."""
    record = result.record
    try:
        with np.errstate(all="ignore"):
            linearised(result.band.rivals, result.domain.spread(1))
            sound = bool((result.band.weights >= 0).all())
        sound &= result.band.tested.shape[0] == len(record.domain) and result.band.tested.ndim == 2
        seen = record.observations
        together: list[list[Sequence[object]]] = [
            [seen.observed, seen.sd, seen.law, seen.baseline, *seen.groups.values()],
            [seen.values, *seen.points],
        ]
        together += [[offer.sd, *offer.points] for offer in record.offers]
        sound &= {len(seen.points), *(len(offer.points) for offer in record.offers)} == {
            len(record.domain)
        } and bool(record.candidates)
        for test in record.material.tests if record.material else ():
            curves = [
                part for curve in test.curves.values() for part in (curve.measured, curve.law, curve.baseline)
            ]
            together.append([test.strains[test.driven], curves[0], *curves, *test.strains.values()])
        sound &= all(len(set(map(len, lists))) == 1 and bool(lists[0]) for lists in together)
        if material := record.material:
            sound &= all(1 <= offer.settings["like_test"] <= len(material.tests) for offer in record.offers)
            declared = schema.validate(ReplaySpec, record.problem, str(file))
            Material(material.model, declared.material.properties, list(record.domain), place=str(file))
            sound &= {*result.formulas, *result.parameters} <= set(KEYWORDS[material.model])
            sound &= material.stress_unit in PASCALS and material.plastic_strain_reached > 0
    except InputError:
        raise
    except (ValueError, KeyError, IndexError, TypeError, AttributeError):
        sound = False
    if not sound:
        raise InputError(
            f"{file}: its parts do not fit together, so it has been damaged or edited. Select again."
        )


def load_result(path: str | PathLike[str]) -> Result:
    """Open a result, given its folder or its file."""
    file = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    try:
        content = json.loads(stored := read_bytes(file))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{file}: this is not valid JSON: {error}.") from None
    found = content.get("format_version") if isinstance(content, dict) else None
    if found != FORMAT_VERSION:
        cause = (
            "Upgrade egsc to open it"
            if isinstance(found, int) and found > FORMAT_VERSION
            else "It is not an egsc result"
        )
        raise InputError(
            f"{file}: its format version is {found!r}, where {FORMAT_VERSION} is known. {cause}."
        )
    result = Result(schema.validate(Record, content, str(file)))
    _require_whole(result, file)
    result.digest = hashlib.sha256(stored).hexdigest()
    return result
