"""Whether the passes of a loop over zones or gridpoints are independent, so that all may run at once.

They are if each pass sets its variables before it reads them, or only adds to a total; touches only its own zone,
and its own element of an array; and does nothing else that leaves a trace.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from flac_bridge.standin.fish.blocks import Statement
from flac_bridge.standin.fish.intrinsics import INTRINSICS
from flac_bridge.standin.grammar import Node

if TYPE_CHECKING:
    from flac_bridge.standin.fish.machine import Machine


class _Dependent(Exception):
    pass


@dataclass
class Plan:
    totals: dict[str, str] = field(default_factory=dict)  # by name: "+", "math.max" or "math.min"
    temporaries: set[str] = field(default_factory=set)
    arrays: set[str] = field(default_factory=set)


def assignment(node: Node) -> tuple[Node, Node] | None:
    """(target, value), with `a += b` spelt out."""
    match node:
        case ("assign", target, sign, value):
            return target, value if sign == "=" else ("binary", sign[0], target, value)
        case ("declare", _, name, value) if value:
            return ("name", name), value
    return None


def accumulation(target: Node, value: Node) -> tuple[str, Node] | None:
    """(how, what), if the value is the target plus something, or the larger or smaller of the two."""
    match value:
        case ("binary", "+" as how, left, right) | ("call", "math.max" | "math.min" as how, (left, right)):
            return (how, right) if left == target else (how, left) if right == target else None
    return None


def plan(machine: Machine, variable: str, body: list[Statement]) -> Plan | None:
    found, counts = Plan(), _assignments(body)
    for target, values in counts.items():
        kinds = {each[0] if (each := accumulation(("name", target), value)) else "" for value in values}
        if len(kinds) == 1 and "" not in kinds:
            found.totals[target] = kinds.pop()
        else:
            found.temporaries.add(target)
    if variable in counts:
        return None
    reader = _Reader(machine, found, {variable}, counts, set(counts), ())
    try:
        reader.block(body, {variable})
    except _Dependent:
        return None
    return None if reader.written & reader.shared else found


def _assignments(body: list[Statement]) -> dict[str, list[Node]]:
    values: dict[str, list[Node]] = {}
    for statement in (inner for outer in body for inner in outer.walk()):
        if (pair := assignment(statement.node)) and pair[0][0] == "name":
            values.setdefault(pair[0][1], []).append(pair[1])
    return values


@dataclass
class _Reader:
    machine: Machine
    plan: Plan
    keys: set[str]  # the variables that differ in every pass: its pointer, and that one's id
    values: dict[str, list[Node]]
    changing: set[str]  # the variables that may be read only once this pass has set them
    callers: tuple[str, ...]
    written: set[str] = field(default_factory=set)  # arrays, and "zones"
    shared: set[str] = field(default_factory=set)  # those of them read at a place that is not the pass's own

    def is_key(self, node: Node) -> bool:
        match node:
            case ("name", name):
                return name in self.keys
            case ("call", "zone.id" | "gp.id", (inner,)):
                return self.is_key(inner)
        return False

    def block(self, body: list[Statement], known: set[str]) -> set[str]:
        """Returns the variables that are surely set after it."""
        for statement in body:
            match statement.node:
                case ("open_if", condition):
                    self.expression(condition, known)
                    known = self.block(statement.body, set(known)) & self.block(
                        statement.otherwise, set(known)
                    )
                case ("skip",) if not self.callers:
                    return known | self.changing
                case ("give", value) if self.callers:
                    self.expression(value or ("constant", 0), known)
                    return known | self.changing
                case ("evaluate", value):
                    self.expression(value, known)
                case ("declare", _, _, None):
                    pass
                case node if pair := assignment(node):
                    self.assign(*pair, known)
                case _:
                    raise _Dependent
        return known

    def assign(self, target: Node, value: Node, known: set[str]) -> None:
        name = target[1]
        if target[0] == "call":
            self.expression(target, known)
            self.expression(value, known)
            if name == "table" or not target[2] or not self.is_key(target[2][0]):
                raise _Dependent
            self.written.add("zones" if name in INTRINSICS else name)
        elif name in INTRINSICS:
            raise _Dependent
        elif not self.callers and name in self.plan.totals and (term := accumulation(target, value)):
            self.expression(term[1], known)
        else:
            self.expression(value, known)
            known.add(name)
            if len(self.values[name]) == 1 and self.is_key(value):
                self.keys.add(name)

    def expression(self, node: Node, known: set[str]) -> None:
        match node:
            case ("binary", _, left, right):
                self.expression(left, known)
                self.expression(right, known)
            case ("minus" | "negate", inner):
                self.expression(inner, known)
            case ("name", name) if name in self.changing or name in known:
                if name not in known:
                    raise _Dependent
            case ("name", name) if name in INTRINSICS or name in self.machine.functions:
                self.call(name, ())
            case ("call", name, arguments):
                for argument in arguments:
                    self.expression(argument, known)
                if name in known or name in self.changing:
                    raise _Dependent
                self.call(name, arguments)

    def call(self, name: str, arguments: tuple[Node, ...]) -> None:
        own = bool(arguments) and self.is_key(arguments[0])
        if name in INTRINSICS:
            if not INTRINSICS[name].on_lanes:
                raise _Dependent
            self.shared |= {"zones"} if INTRINSICS[name].of_member and not own else set()
        elif function := self.machine.functions.get(name):
            values = _assignments(function.body)
            if name in self.callers or not set(values) <= {*function.locals, name}:
                raise _Dependent
            passed = zip(function.parameters, arguments, strict=False)
            keys = {parameter for parameter, argument in passed if self.is_key(argument)} - set(values)
            changing = {*self.plan.totals, *self.plan.temporaries, *values, name}
            inner = _Reader(self.machine, self.plan, keys, values, changing, (*self.callers, name))
            inner.written, inner.shared = self.written, self.shared
            inner.block(function.body, set(function.parameters))
        else:
            self.plan.arrays.add(name)
            self.shared |= set() if own else {name}
