"""The baseline, and the typed corrections to it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, Program, coefficient, constant, parse, to_text
from egsc_core.formula.calculus import derivative
from egsc_core.formula.tree import freeze, rewrite
from egsc_core.problem import schema
from egsc_core.problem.domain import Domain, check_name


@dataclass(frozen=True, eq=False)
class Frame:
    """How an expression e corrects the baseline M: ``M + e``, ``M*e``, or M with e in place of `part`.

    A multiplying expression is held as the whole factor, which the published method writes as 1 + e.
    """

    operator: schema.Operator
    baseline: Formula
    part: Formula | None = None  # for "replace"; None is the whole baseline

    def law(self, expression: Formula) -> Formula:
        if self.operator != "replace":
            if expression.is_constant(0 if self.operator == "add" else 1):
                return self.baseline
            return Formula("add" if self.operator == "add" else "mul", (self.baseline, expression))
        if self.part is None:
            return expression
        return _replace(self.baseline, self.part, expression)

    @property
    def key(self) -> str:
        return self.operator + (self.part.key if self.part else "")

    def describe(self) -> str:
        if self.operator != "replace":
            return self.operator
        return f"replace {to_text(self.part, 6, symbolic=True) if self.part else 'the baseline'}"


@dataclass(frozen=True, eq=False)
class Correction:
    frame: Frame
    expression: Formula
    source: str
    citation: str = ""
    fitted: bool = False  # its coefficients already come from a fit, so that one start is enough
    length: float | None = None  # in nats, for a form that is named from a short list and not spelt out

    @cached_property
    def law(self) -> Formula:
        return self.frame.law(self.expression)

    def updated(self, program: Program, theta: Array) -> Correction:
        """The same correction, starting from coefficients fitted through `program`, its law's."""
        fitted = {
            node.name: value for node, value in zip(program.coefficients, theta, strict=False) if node.name
        }
        frame = self.frame
        if fitted:
            frame = replace(
                frame,
                baseline=rewrite(
                    frame.baseline,
                    lambda node: (
                        coefficient(fitted[node.name], node.name, node.bounds)
                        if node.name in fitted
                        else None
                    ),
                    tidy=False,
                ),
            )
        return Correction(
            frame, program.with_values(theta, self.expression), self.source, self.citation, True, self.length
        )


def unchanged(baseline: Formula) -> Correction:
    """The baseline as a candidate."""
    return Correction(Frame("add", baseline), constant(0), "baseline")


def _replace(formula: Formula, part: Formula, expression: Formula) -> Formula:
    """Put `expression` wherever `part` stands, also as some of the terms of a sum or factors of a product."""

    def change(node: Formula) -> Formula | None:
        if node.key == part.key:
            return expression
        wanted = {arg.key for arg in part.args}
        if node.op == part.op and node.op in ("add", "mul") and wanted <= {arg.key for arg in node.args}:
            others = [_replace(arg, part, expression) for arg in node.args if arg.key not in wanted]
            return Formula(node.op, (*others, expression))
        return None

    return rewrite(formula, change, tidy=False)


class Vocabulary:
    """The names that a problem's formulas may use, and the reading of those formulas."""

    def __init__(self, spec: schema.Common, domain: Domain, source: str) -> None:
        self.spec, self.domain, self.source = spec, domain, source
        self.names = domain.symbols
        place = f"{source}, [baseline]"
        self.names |= self._fresh({k: constant(v) for k, v in spec.baseline.fixed.items()}, f"{place} fixed")
        self.names |= self.parameters(spec.baseline.parameters, f"{place} parameters")

    def _fresh(self, names: dict[str, Formula], place: str) -> dict[str, Formula]:
        for name in names:
            check_name(name, place)
            if name in self.names:
                raise InputError(f"{place}: the name {name!r} is already in use.")
        return names

    def parameters(self, specs: Mapping[str, schema.Parameter], place: str) -> dict[str, Formula]:
        """Coefficients to fit. A declared sign is a bound at zero."""
        coefficients = {}
        for name, spec in specs.items():
            low = 0.0 if name in self.spec.constraints.positive else -math.inf
            high = 0.0 if name in self.spec.constraints.negative else math.inf
            coefficients[name] = coefficient(spec.start, name, spec.bounds(name, place, low, high))
        return self._fresh(coefficients, place)

    def formula(self, text: str, place: str, parameters: Mapping[str, Formula] | None = None) -> Formula:
        """Parse a formula, which must use each of its own `parameters`."""
        place = f"{self.source}, {place}"
        formula = parse(text, {**self.names, **(parameters or {})}, place)
        if unused := [name for name in parameters or {} if name not in formula.coefficients]:
            raise InputError(f"{place}: the parameter {unused[0]!r} does not appear in {text!r}.")
        self._check_degrees(formula, text, place)
        return formula

    def _check_degrees(self, formula: Formula, text: str, place: str) -> None:
        for node in formula.walk():
            if node.op in ("sin", "cos", "tan"):
                for name in (name for name, turn in self.domain.half_turns.items() if turn == 180):
                    slope = Program(derivative(freeze(node.args[0]), name), self.domain.names)
                    if np.median(np.abs(slope.values(self.domain.spread(16)))) > 0.4:
                        raise InputError(
                            f"{place}: in {text!r}, {name} is in degrees, but {node.op} takes radians. "
                            f"Write radians({name})."
                        )

    def baseline(self, text: str) -> Formula:
        own = {name: self.names[name] for name in self.spec.baseline.parameters}
        return self.formula(text, "[baseline] formula", own)

    def frames(self, baseline: Formula) -> list[Frame]:
        """The ways in which the baseline may be corrected. With no part declared, the whole is the part."""
        frames = [Frame(operator, baseline) for operator in self.spec.search.operators]
        if self.spec.baseline.parts and "replace" in self.spec.search.operators:
            frames = [frame for frame in frames if frame.operator != "replace"]
            frames += [self._part(baseline, text, "[baseline] parts") for text in self.spec.baseline.parts]
        return frames

    def _part(self, baseline: Formula, text: str, place: str) -> Frame:
        part = self.formula(text, place)
        if part.op == "const":
            raise InputError(f"{self.source}, {place}: {text!r} is a fixed number. Make it a parameter.")
        frame = Frame("replace", baseline, None if part.key == baseline.key else part)
        if frame.law(constant(math.e)) is baseline:
            raise InputError(
                f"{self.source}, {place}: {text!r} is not a part of the baseline "
                f"{to_text(baseline, symbolic=True)!r}."
            )
        return frame

    def _candidate(self, spec: schema.Candidate, baseline: Formula, place: str) -> Correction:
        expression = self.formula(
            spec.formula, place, self.parameters(spec.parameters, f"{self.source}, {place}")
        )
        if spec.part and spec.operator != "replace":
            raise InputError(f'{self.source}, {place}: a part goes with operator = "replace".')
        frame = self._part(baseline, spec.part, place) if spec.part else Frame(spec.operator, baseline)
        return Correction(frame, 1 + expression if spec.operator == "multiply" else expression, "user")

    def candidates(self, baseline: Formula) -> list[Correction]:
        """The user's own. A declared sign must belong to a parameter of theirs or of the baseline."""
        candidates = [
            self._candidate(spec, baseline, f"[[candidates]] {number}")
            for number, spec in enumerate(self.spec.candidates, 1)
        ]
        known = [*self.spec.baseline.parameters, *(name for c in candidates for name in c.law.coefficients)]
        for key in ("positive", "negative"):
            for name in getattr(self.spec.constraints, key):
                if name not in known:
                    raise InputError(
                        f"{self.source}, [constraints] {key}: {name!r} is not a parameter. {suggest(name, known)}"
                    )
        return candidates
