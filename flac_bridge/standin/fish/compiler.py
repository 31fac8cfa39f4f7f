"""FISH statements turned into closures, which run on single values and on lanes alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from egsc_core.arrays import Indices
from flac_bridge.standin.fish import independence
from flac_bridge.standin.fish.blocks import Statement
from flac_bridge.standin.fish.intrinsics import INTRINSICS
from flac_bridge.standin.fish.values import (
    FishArray,
    Members,
    calculate,
    describe,
    kind_of,
    merged,
    number,
    operate,
    plain,
    take,
    truth,
)
from flac_bridge.standin.grammar import Node
from flac_bridge.standin.refusal import Refusal, placed

if TYPE_CHECKING:
    from flac_bridge.standin.fish.machine import Machine

RESULT = " result"
_TOTALS: dict[str, tuple[Any, Any]] = {
    "+": (np.add, np.sum),
    "math.max": (np.maximum, np.max),
    "math.min": (np.minimum, np.min),
}


class Frame:
    """A function's variables. With a `count` of lanes, statements apply to the `active` ones; None is all."""

    __slots__ = ("active", "count", "last", "totals", "variables")

    def __init__(self, variables: dict[str, Any], count: int = 0) -> None:
        self.variables, self.count = variables, count
        self.active: Indices | None = None
        self.totals: dict[str, str] = {}
        self.last: dict[str, int] = {}  # for each variable, the last lane that set it

    @property
    def width(self) -> int:
        return self.count if self.active is None else len(self.active)


# A statement returns None, or how it left the block: "skip", "leave" or "give".
Run = Callable[[Frame], Any]


class Compiler:
    def __init__(self, machine: Machine, name: str, parameters: set[str]) -> None:
        self.machine, self.name, self.locals, self.loops = machine, name, parameters, 0

    def block(self, body: list[Statement]) -> Run:
        steps = []
        for statement in body:
            with placed(statement.line.place):
                steps.append((self.statement(statement), statement.line))

        def run(frame: Frame) -> str | None:
            for step, line in steps:
                try:
                    if signal := step(frame):
                        return signal
                except Refusal as refusal:
                    raise refusal.at(line.place) from None
            return None

        return run

    def statement(self, statement: Statement) -> Run:
        match statement.node:
            case ("open_if", condition):
                test = self.expression(condition)
                return _branch(test, self.block(statement.body), self.block(statement.otherwise))
            case ("open_foreach" | "open_while" | "open_for" | "open_count", *_):
                return self.loop(statement)
            case ("skip" | "leave" as signal,):
                if not self.loops:
                    raise Refusal("this belongs inside a loop.")
                return lambda frame: signal
            case ("give", None):
                return lambda frame: "give"
            case ("give", value):
                return _then(self.assign(("name", self.name), value), "give")
            case ("command",):
                return lambda frame: self.machine.run_commands(statement.commands, self.locals, frame)
        return _then(self.simple(statement.node), None)

    def simple(self, node: Node) -> Run:
        if node[0] == "declare":
            self.declare(node[2], node[1])
        if pair := independence.assignment(node):
            return self.assign(*pair)
        if node[0] not in ("declare", "evaluate"):
            raise Refusal("only an expression or an assignment can stand here.")
        return self.expression(node[1]) if node[0] == "evaluate" else lambda frame: None

    def declare(self, name: str, scope: str | None) -> None:
        self.machine.check_name(name)
        if scope == "local":
            self.locals.add(name)
        elif scope or self.machine.automatic_create:
            self.machine.globals.setdefault(name, 0)
        elif name not in self.machine.globals:
            raise Refusal(f"{name!r} is not declared, and fish automatic-create is off.")

    def home(self, name: str) -> tuple[Callable[[Frame], dict[str, Any]], str]:
        """The dictionary that holds a variable, and its key there."""
        if name in self.locals or name == self.name:
            return (lambda frame: frame.variables), name if name in self.locals else RESULT
        self.declare(name, None)
        return (lambda frame: self.machine.globals), name

    def store(self, name: str) -> Callable[[Frame, Any], None]:
        home, key = self.home(name)

        def run(frame: Frame, value: Any) -> None:
            variables = home(frame)
            if frame.active is None:
                variables[key], frame.last[key] = value, frame.count - 1
            else:
                variables[key] = merged(variables.get(key, 0), frame.active, value, frame.count)
                frame.last[key] = max(frame.last.get(key, 0), int(frame.active[-1]))

        return run

    def assign(self, target: Node, node: Node) -> Run:
        value = self.expression(node)
        if target[0] not in ("name", "call"):
            raise Refusal("nothing can be assigned to this.")
        name, arguments = target[1], [self.expression(each) for each in (target[2] if target[2:] else ())]
        if name in INTRINSICS:
            if (setter := INTRINSICS[name].checked(name, len(arguments)).set) is None:
                raise Refusal(f"the stand-in cannot assign to {name}.")
            return lambda frame: setter(self.machine.session, *[a(frame) for a in arguments], value(frame))
        home, key = self.home(name)
        if target[0] == "call":
            return lambda frame: _array(home(frame).get(key), arguments).set(
                arguments[0](frame), value(frame)
            )
        store, term = self.store(name), independence.accumulation(target, node)
        added = self.expression(term[1]) if term else value

        def run(frame: Frame) -> Any:
            if name in frame.totals:
                combine, reduce = _TOTALS[frame.totals[name]]
                lanes = np.broadcast_to(number(added(frame)), frame.width)
                home(frame)[key] = calculate(combine, home(frame).get(key, 0), plain(reduce(lanes)))
                return None
            store(frame, result := value(frame))
            return result

        return run

    def expression(self, node: Node) -> Run:
        machine = self.machine
        match node:
            case ("constant", value):
                return lambda frame: value
            case ("binary", sign, first, second):
                left, right = self.expression(first), self.expression(second)
                return lambda frame: operate(sign, left(frame), right(frame), machine.session.model.precision)
            case ("minus", operand):
                inner = self.expression(operand)
                return lambda frame: -number(inner(frame))
            case ("negate", operand):
                inner = self.expression(operand)
                return lambda frame: truth(inner(frame)) ^ True
        name, arguments = node[1], [self.expression(each) for each in (node[2] if node[2:] else ())]
        if name in INTRINSICS:
            getter = INTRINSICS[name].checked(name, len(arguments)).get
            return lambda frame: getter(machine.session, *[each(frame) for each in arguments])
        home, key = self.home(name)
        may_call = name not in self.locals and (name != self.name or node[0] == "call")

        def run(frame: Frame) -> Any:
            if may_call and name in machine.functions:
                return machine.invoke(name, [each(frame) for each in arguments], frame.width)
            value = home(frame).get(key, 0)
            if node[0] == "call":
                return _array(value, arguments).get(arguments[0](frame))
            return value if frame.active is None else take(value, frame.active)

        return run

    def loop(self, statement: Statement) -> Run:
        passes = self.passes(statement.node)
        self.loops += 1
        body = self.block(statement.body)
        self.loops -= 1
        at_once = self.at_once(statement, body) if statement.node[0] == "open_foreach" else None

        def run(frame: Frame) -> str | None:
            if at_once and at_once(frame):
                return None
            for _ in passes(frame):
                if (signal := body(frame)) in ("leave", "give"):
                    return signal if signal == "give" else None
            return None

        return run

    def passes(self, node: Node) -> Callable[[Frame], Iterable[None]]:
        """Makes each pass ready in turn."""
        if node[0] in ("open_while", "open_for"):
            idle = ("evaluate", ("constant", 0))
            parts = node[1:] if node[0] == "open_for" else (idle, node[1], idle)
            start, test, step = self.simple(parts[0]), self.expression(parts[1]), self.simple(parts[2])

            def conditional(frame: Frame) -> Iterator[None]:
                start(frame)
                while truth(test(frame)):
                    yield
                    step(frame)

            return conditional
        if node[1]:
            self.declare(node[2], "local")
        store, limits = self.store(node[2]), [self.expression(each) for each in node[3:] if each]

        def counted(frame: Frame) -> Iterator[None]:
            given = [each(frame) for each in limits]
            for value in _members(given[0]) if node[0] == "open_foreach" else _counts(*given):
                yield store(frame, value)

        return counted

    def at_once(self, statement: Statement, body: Run) -> Callable[[Frame], bool] | None:
        """Runs every pass together, if that gives what running them in turn would. Says whether it did."""
        _, _, variable, source = statement.node
        if source not in (("name", "zone.list"), ("name", "gp.list")):
            return None
        listed, store, machine = self.expression(source), self.store(variable), self.machine
        plans: dict[int, independence.Plan | None] = {}

        def value(frame: Frame, name: str) -> Any:
            return frame.variables.get(name, 0) if name in self.locals else machine.globals.get(name, 0)

        def run(frame: Frame) -> bool:
            if machine.definitions not in plans:
                plans[machine.definitions] = independence.plan(machine, variable, statement.body)
            plan, pointers = plans[machine.definitions], listed(frame).pointers
            if plan is None or not len(pointers.index):
                return False
            arrays = [each for name in plan.arrays if isinstance(each := value(frame, name), FishArray)]
            if any(kind_of(value(frame, name)) not in "if" for name in plan.totals) or not (
                not any(each.others for each in arrays) and len(set(map(id, arrays))) == len(arrays)
            ):
                return False
            lanes = Frame(frame.variables, len(pointers.index))
            lanes.totals = plan.totals
            store(lanes, pointers)
            try:
                body(lanes)
            finally:
                for key, lane in lanes.last.items():
                    variables = frame.variables if key in self.locals or key == RESULT else machine.globals
                    variables[key] = plain(take(variables[key], lane))
            return True

        return run


def _then(run: Run, signal: str | None) -> Run:
    def step(frame: Frame) -> str | None:
        run(frame)
        return signal

    return step


def _branch(test: Run, body: Run, otherwise: Run) -> Run:
    def run(frame: Frame) -> str | None:
        holds = truth(test(frame))
        chosen = np.count_nonzero(holds)
        if not isinstance(holds, np.ndarray) or chosen in (0, len(holds)):
            return body(frame) if chosen else otherwise(frame)
        before, staying, signal = frame.active, [], None
        for block, mask in ((body, holds), (otherwise, ~holds)):
            frame.active = mask.nonzero()[0] if before is None else before[mask]
            if not (signal := block(frame)):
                staying.append(frame.active)
        if not staying:
            return signal
        frame.active = before if sum(map(len, staying)) == len(holds) else np.sort(np.concatenate(staying))
        return None

    return run


def _array(value: Any, arguments: list[Run]) -> FishArray:
    if not isinstance(value, FishArray) or len(arguments) != 1:
        raise Refusal("this name is neither a function nor an array with one index.")
    return value


def _members(source: Any) -> Iterator[Any]:
    if not isinstance(source, Members):
        raise Refusal(f"foreach needs zone.list or gp.list, but the value is {describe(source)}.")
    return (take(source.pointers, lane) for lane in range(len(source.pointers.index)))


def _counts(first: Any, last: Any, step: Any = 1) -> Iterator[Any]:
    if number(step) == 0:
        raise Refusal("a loop's step cannot be zero.")
    while (number(last) - number(first)) * step >= 0:
        yield first
        first += step
