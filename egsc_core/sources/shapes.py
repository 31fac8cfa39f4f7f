"""The building blocks of the systematic search: shapes of one argument, on grids of their coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program, coefficient, constant, parse, variable
from egsc_core.formula.tree import call, rewrite
from egsc_core.problem import Domain
from egsc_core.problem.probe import Probe

_RATES = (0.3, 0.8, 1.6, 3.0, 6.0, 12.0, 30.0)
_WIDE = (*_RATES, 100.0, 1000.0)
_SIGNED = (*_RATES[:5], *(-rate for rate in _RATES))
_PLACES = (0.04, 0.1, 0.17, 0.25, 0.33, 0.42, 0.52, 0.63, 0.75, 0.88)


@dataclass(frozen=True)
class Shape:
    """A formula in z, with grids on which its coefficients start.

    With s the argument's largest size and w its range: `p` is in units of 1/s, `k` of 1/w and `r` of s;
    `m` is a place along the range, and `q` a pure number.
    """

    text: str
    p: Sequence[float] = ()
    k: Sequence[float] = ()
    r: Sequence[float] = ()
    m: Sequence[float] = ()
    q: Sequence[float] = ()
    basic: bool = False  # tried on compound arguments too


SHAPES = (
    Shape("z/s", basic=True),
    Shape("(z/s)**2", basic=True),
    Shape("(z/s)**3"),
    Shape("sqrt(z/s)", basic=True),
    Shape("s/z"),
    Shape("(z/s)**q", q=(-3, -1.5, -0.6, -0.25, 0.15, 0.35, 0.7, 1.4, 2.5, 4, 7), basic=True),
    Shape("log(p*z)", p=(0.1, 0.5, 1, 2, 5, 20, 200), basic=True),
    Shape("log(1 + p*z)", p=_WIDE[1:], basic=True),
    Shape("exp(p*z)", p=_SIGNED, basic=True),
    Shape("1 - exp(p*z)", p=_SIGNED, basic=True),
    Shape("1/(1 + p*z)", p=(-0.8, -0.4, *_WIDE), basic=True),
    Shape("z/s/(1 + p*z)", p=(-0.8, -0.4, *_WIDE), basic=True),
    Shape("tanh(p*z)", p=_RATES[1:], basic=True),
    Shape("1 + p*z", p=(-4, -2, -1.4, -1, -0.6, -0.3, 0.5, 1.5, 5)),
    Shape("sqrt(1 + p*z)", p=(-0.9, 1, 4, 15, 60)),
    Shape("(1 + p*z)**q", p=(-0.9, 2, 10, 60), q=(-2, -0.5, 0.3, 0.7, 2)),
    Shape("z/s*exp(p*z)", p=(-20, -10, -6, -3.5, -2, -1, 1), basic=True),
    Shape("z/s*(1 + p*z)", p=(-4, -2.5, -1.6, -1.1, -0.8, -0.5), basic=True),
    Shape("(z/s)**2/(1 + p*z)", p=_RATES[1:5]),
    Shape("exp(r/z)", r=(-20, -8, -3, -1, -0.3, -0.1, 0.3, 2)),
    Shape("exp(p*z**2/s)", p=(-60, -20, -8, -3, -1, 1)),
    Shape("1 - exp(p*z**2/s)", p=(-60, -20, -8, -3, -1)),
    Shape("1/(1 + p*z**2/s)", p=(1, 3, 10, 30, 100)),
    Shape("exp(-(p*z)**q)", p=(1, 2, 4, 10), q=(0.5, 1.5, 3)),
    Shape("1 - exp(-(p*z)**q)", p=(1, 2, 4, 10), q=(0.5, 1.5, 3)),
    Shape("1/(1 + (p*z)**q)", p=(1, 2, 4, 10, 40), q=(-4, -2, -0.7, 0.7, 2, 4)),
    Shape("1/(1 + exp(k*(z + m)))", k=(-25, -9, 9, 25), m=_PLACES[1::2]),
    Shape("exp(-(k*(z + m))**2)", k=(2.5, 5, 11), m=_PLACES[1:]),
    Shape("max(z + m, 0)/s", m=_PLACES, basic=True),
    Shape("min(z + m, 0)/s", m=_PLACES),
    Shape("min(p*z, 1)", p=(1.2, 1.5, 2, 2.7, 4, 6, 10)),
    Shape("(max(z + m, 0)/s)**2", m=_PLACES[:8]),
    Shape("(max(z + m, 0)/s)**q", m=_PLACES[:8:2], q=(0.5, 1.5)),
    Shape("sin(k*z)", k=(1.57, 2.3, 3.14, 4.5, 6.28, 9.4, 12.6)),
    Shape("sin(k*z)**2", k=(1.57, 2.3, 3.14, 4.5, 6.28)),
    Shape("cos(k*z + q)", k=(3.14, 6.28, 9.4, 12.6, 18.8), q=(0.1, 0.8, 1.6, 2.4)),
)
_LETTERS = ("p", "k", "r", "m", "q")


@cache
def _compiled(text: str) -> Program:
    names = {name: variable(name) for name in ("z", "s", *_LETTERS)}
    return Program(parse(text, names), list(names))


@dataclass(frozen=True)
class Family:
    """One shape of one argument: a run of columns in the dictionary."""

    shape: Shape
    argument: Formula
    size: float
    grid: Array  # a row per letter, a column per member

    def formula(self, member: int) -> Formula:
        values = {"z": self.argument, "s": constant(self.size)}
        values |= {
            name: coefficient(value) for name, value in zip(_LETTERS, self.grid[:, member], strict=True)
        }
        return rewrite(_compiled(self.shape.text).formula, lambda node: values.get(node.name))


class Dictionary:
    """Every shape of every argument that is finite on the domain, evaluated on the rows."""

    def __init__(self, points: Array, domain: Domain, probe: Probe, baseline: Formula) -> None:
        self.families: list[Family] = []
        self.plain = _arguments(points, domain, probe)
        compound = [a * b for a, b in combinations(self.plain[:4], 2)]
        compound += [a / b for a, b in permutations(self.plain[:4], 2)]
        # A stress, say, may matter in proportion to the strength.
        relative = [z / baseline for z in self.plain[:4] if baseline.variables]
        self._members: dict[int, Formula] = {}
        columns = []
        rim = probe.sites[:, :: 1 + probe.sites.shape[1] // 400]
        for argument in (*self.plain, *compound, *relative, *_phases(domain, probe)):
            program = Program(argument, domain.names)
            z, reach = program.values(points), program.values(rim)
            if (
                not np.isfinite(reach).all()
                or not np.isfinite(z).all()
                or np.ptp(z) <= 1e-9 * np.abs(z).max()
            ):
                continue
            shapes = SHAPES if argument in self.plain else [shape for shape in SHAPES if shape.basic]
            for family, values in _families(shapes, argument, z, reach):
                self.families.append(family)
                columns.append(values)
        self.first = np.cumsum([0, *(len(block) for block in columns)])  # where each family starts
        values = np.vstack(columns) if columns else np.empty((0, points.shape[1]))
        self.norms = np.abs(values).max(axis=1)
        self.columns = np.ascontiguousarray((values / self.norms[:, None]).T)  # rows × members
        self.columns[np.abs(self.columns) < 1e-30] = 0.0  # denormal numbers are slow
        self.squares = self.columns**2
        self.family_of = np.repeat(np.arange(len(columns)), np.diff(self.first))

    def formula(self, column: int) -> Formula:
        if column not in self._members:
            family = self.family_of[column]
            self._members[column] = self.families[family].formula(column - self.first[family])
        return self._members[column]


def _families(
    shapes: Sequence[Shape], argument: Formula, z: Array, reach: Array
) -> Iterator[tuple[Family, Array]]:
    low, high = min(reach.min(), z.min()), max(reach.max(), z.max())
    size, width = max(-low, high), high - low
    # Zero is added where the argument crosses it, so that a pole there is seen.
    z_all = np.concatenate([z, [low, high, min(max(0.0, low), high)]])
    for shape in shapes:
        grids = (
            [p / size for p in shape.p],
            [k / width for k in shape.k],
            [r * size for r in shape.r],
            [-(z.min() + m * np.ptp(z)) for m in shape.m],
            shape.q,
        )
        grid = np.array(list(product(*(values or (0.0,) for values in grids))), dtype=float).T
        inputs = np.empty((2 + len(grid), grid.shape[1], len(z_all)))
        inputs[0], inputs[1], inputs[2:] = z_all, size, grid[:, :, None]
        trace = _compiled(shape.text).trace(inputs.reshape(len(inputs), -1), np.empty(0))
        values = trace[-1].reshape(-1, len(z_all))
        peak = np.abs(values[:, : len(z)]).max(axis=1)
        usable = (
            np.isfinite(trace).all(axis=0).reshape(values.shape).all(axis=1) & (peak > 1e-30) & (peak < 1e30)
        )
        if usable.any():
            yield Family(shape, argument, float(size), grid[:, usable]), values[usable, : len(z)]


def _cycles(domain: Domain, probe: Probe) -> tuple[dict[str, float], dict[str, float]]:
    """The variables' declared periods, and their centres of symmetry."""
    periods: dict[str, float] = {}
    centres: dict[str, float] = {}
    for condition in probe.conditions:
        if condition.key in ("periodic", "symmetric"):
            ((name, moved),) = condition.terms[1].at.items()
            shift = Program(moved, [name]).values(np.zeros((1, 1)))[0]
            (periods if condition.key == "periodic" else centres)[name] = shift
    return periods, {name: shift / 2 for name, shift in centres.items()}


def _arguments(points: Array, domain: Domain, probe: Probe) -> list[Formula]:
    """The variables; in place of those with a declared symmetry, functions that have it; and margins."""
    periods, centres = _cycles(domain, probe)
    arguments, angular = [], []
    for name, symbol in domain.symbols.items():
        offset = symbol - centres.get(name, 0.0)
        if name not in periods:
            arguments.append(call("abs", offset) if name in centres else symbol)
        if period := periods.get(name) or domain.half_turns.get(name):
            angle = offset * (np.pi / period)
            angular += [call("sin", angle) ** 2, call("cos", angle) ** 2, call("abs", call("sin", 2 * angle))]
    margins = [limit for _, limit in domain.where]
    # Rows on which two variables are equal, and never the other way round, show that they share a unit.
    for (a, first), (b, second) in permutations(zip(domain.symbols.values(), points, strict=True), 2):
        if (first >= second).all() and ((first == second) & (first != 0)).sum() >= 2:
            margins.append(a - b)
    margins = [m for m in margins if not m.variables & {*periods, *centres} and len(m.variables) > 1]
    return list({formula.key: formula for formula in (*arguments, *margins, *angular)}.values())


def _phases(domain: Domain, probe: Probe) -> list[Formula]:
    """Odd harmonics, which shift a periodic law's phase where no symmetry forbids it."""
    periods, centres = _cycles(domain, probe)
    return [
        call("sin", variable(name) * (2 * harmonic * np.pi / period))
        for name, period in {**domain.half_turns, **periods}.items()
        if name not in centres
        for harmonic in (1, 2)
    ]
