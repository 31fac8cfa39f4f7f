"""Proof of the constraints over the whole domain: symbolic signs, rigorous intervals, and bisection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from egsc_core.arrays import Array, Mask
from egsc_core.formula import Formula, constant
from egsc_core.formula.algebra import is_identically_zero
from egsc_core.formula.calculus import derivative
from egsc_core.formula.intervals import Enclosure
from egsc_core.formula.tree import freeze, rewrite, substitute
from egsc_core.problem import Domain
from egsc_core.problem.constraints import TOLERANCE, Condition, OnePeak, matching_baseline
from egsc_core.problem.probe import FINITE

Outcome = Literal["proved", "violated", "undetermined"]

_MAY_OVERFLOW = ("pow", "exp", "log", "log10", "sinh", "cosh")
_MAX_BOXES, _MAX_ROUNDS = 60_000, 40
_BATCH = 200  # fewer boxes than this cost no less, so they are split further before the next round


@dataclass(frozen=True)
class Proof:
    constraint: str
    outcome: Outcome
    method: str
    point: dict[str, float] = field(default_factory=dict)  # where it is violated


def overall(proofs: Sequence[Proof]) -> Outcome:
    outcomes = {proof.outcome for proof in proofs}
    return (
        "violated" if "violated" in outcomes else "undetermined" if "undetermined" in outcomes else "proved"
    )


def prove(
    law: Formula,
    baseline: Formula,
    conditions: Sequence[Condition],
    domain: Domain,
    scale: float,
    every_part: bool = True,
) -> list[Proof]:
    """One proof for finiteness, on which the others rest, and one for each constraint.

    With `every_part`, no part of the law may be infinite either.
    """
    # Untidied, so that no singularity cancels.
    literal = rewrite(law, lambda node: constant(node.value) if node.op == "coef" else None, tidy=False)
    parts = [node for node in literal.walk() if node.op in _MAY_OVERFLOW] if every_part else []
    finite = _Bisection(FINITE, literal, domain, {}, None, parts).run()
    if finite.outcome != "proved":
        unproved = (Proof(c.label, "undetermined", "the law was not shown to be finite") for c in conditions)
        return [finite, *{proof.constraint: proof for proof in unproved}.values()]
    frozen, reference = freeze(law), matching_baseline(baseline, law)
    proofs = {FINITE: finite}
    for condition in conditions:
        margin, label = condition.margin(frozen, reference, domain), condition.label
        if condition.equality and margin.args and is_identically_zero(margin):
            proofs[label] = Proof(label, "proved", "an algebraic identity")
            continue
        for side in (margin, -margin) if condition.equality else (margin,):
            if label not in proofs or proofs[label].outcome != "violated":
                proof = _Bisection(label, side, domain, condition.boundary, TOLERANCE * scale).run()
                if (
                    proof.outcome != "proved"
                    and isinstance(condition, OnePeak)
                    and _peaks_once(frozen, condition, domain)
                ):
                    proof = Proof(label, "proved", "the shapes of its parts")
                if label not in proofs or proof.outcome != "proved":
                    proofs[label] = proof
    return list(proofs.values())


def _peaks_once(law: Formula, condition: OnePeak, domain: Domain) -> bool:
    """For what bisection cannot settle: a rise that starts level, and a peak that is a corner.

    What is monotonic has one peak, and so has the least of such laws, or one of them scaled, shifted or floored.
    """

    def never_negative(margin: Formula) -> bool:
        return _Bisection("", margin, domain, {}, TOLERANCE * condition.scale).run().outcome == "proved"

    varying = [arg for arg in law.args if condition.along in arg.variables]
    if law.op == "min" or (law.op in ("add", "max", "mul") and len(varying) == 1):
        scaled = law.op != "mul" or all(never_negative(arg) for arg in law.args if arg not in varying)
        if scaled and all(_peaks_once(arg, condition, domain) for arg in varying):
            return True
    slope = condition.slope(law, domain)
    return never_negative(slope) or never_negative(-slope)


class _Bisection:
    """Shows that `margin` ≥ −`tolerance` or, with no tolerance, that it and its `parts` are finite."""

    def __init__(
        self,
        label: str,
        margin: Formula,
        domain: Domain,
        boundary: Mapping[str, Formula],
        tolerance: float | None,
        parts: Sequence[Formula] = (),
    ) -> None:
        self.label, self.margin, self.domain, self.tolerance = label, margin, domain, tolerance
        self.boundary, self.parts = boundary, parts
        self.limits = [substitute(limit, boundary) for _, limit in domain.where]
        for name, value in boundary.items():
            axis = domain.names.index(name)
            self.limits += [value - domain.low[axis], domain.high[axis] - value] if value.variables else []
        used = margin.variables.union(*(limit.variables for limit in self.limits))
        self.active = np.array([name in used for name in domain.names])
        self.slopes: list[Formula] | None = None

    def enclose(self, low: Array, high: Array, inside: bool = False) -> Enclosure:
        boxes = {name: (low[axis], high[axis]) for axis, name in enumerate(self.domain.names)}
        return Enclosure(boxes, [limit.key for limit in self.limits] if inside else ())

    def holds(self, enclosure: Enclosure) -> Mask:
        if self.tolerance is None:
            return np.isfinite(np.vstack([enclosure(part) for part in (self.margin, *self.parts)])).min(
                axis=0
            )
        return enclosure(self.margin)[0] >= -self.tolerance

    def run(self) -> Proof:
        low, high = self.domain.low[:, None].copy(), self.domain.high[:, None].copy()
        if self.holds(self.enclose(low, high, inside=True))[0]:
            return Proof(self.label, "proved", "the signs and ranges of its parts")
        boxes, preference = 1, np.ones_like(low)
        for _ in range(_MAX_ROUNDS):
            low, high = self.split(low, high, preference)
            boxes += low.shape[1]
            enclosure = self.enclose(low, high)
            unsettled = ~self.holds(self.enclose(low, high, inside=True) if self.limits else enclosure)
            for limit in self.limits:
                unsettled &= ~(enclosure(limit)[1] < 0)
            low, high = low[:, unsettled], high[:, unsettled]
            suspects, preference = np.hstack([(low + high) / 2, low, high]), np.ones_like(low)
            if low.size and self.tolerance is not None:
                with np.errstate(all="ignore"):
                    unsettled, suspects, preference = self.sharpen(low, high, self.tolerance)
                low, high, preference = low[:, unsettled], high[:, unsettled], preference[:, unsettled]
            if not low.size:
                return Proof(self.label, "proved", f"interval bounds on {boxes} boxes")
            if point := self.witness(suspects):
                return Proof(self.label, "violated", "a point found by bisection", point)
            if boxes + 2 * low.shape[1] > _MAX_BOXES or not self.active.any():
                break
        return Proof(self.label, "undetermined", f"not settled by {boxes} boxes")

    def sharpen(self, low: Array, high: Array, tolerance: float) -> tuple[Mask, Array, Array]:
        """Use the margin's slopes. Returns which boxes stay open, points to try, and which sides to split.

        Along a variable in which the margin is monotonic, its least value is on a face. Along the others
        the mean-value theorem bounds it. Both need a margin that is continuous on the box.
        """
        middle = (low + high) / 2
        if "impulse" in self.margin.key:
            return np.ones(low.shape[1], dtype=bool), middle, np.ones_like(low)
        if self.slopes is None:
            self.slopes = [derivative(self.margin, name) for name in self.domain.names]
        enclosure = self.enclose(low, high)
        smooth = np.isfinite(enclosure(self.margin)).all(axis=0)
        least, most = np.array([enclosure(slope) for slope in self.slopes]).transpose(1, 0, 2)
        rising, falling = smooth & (least >= 0), smooth & (most <= 0)
        face_low = np.where(falling & ~rising, high, low)
        face_high = np.where(rising, low, high)
        centre = (face_low + face_high) / 2
        both = self.enclose(np.hstack([face_low, centre]), np.hstack([face_high, centre]))
        on_face, at_centre = np.split(both(self.margin)[0], 2)
        swing = np.where(rising | falling, 0.0, np.maximum(-least, most) * (high - low) / 2) * (1 + 1e-9)
        settled = smooth & ((on_face >= -tolerance) | (at_centre - swing.sum(axis=0) >= -tolerance))
        preference = np.where(np.isfinite(swing).all(axis=0), swing / swing.max(axis=0), 1.0)
        return ~settled, np.hstack([centre, middle]), np.maximum(np.nan_to_num(preference, nan=1.0), 0.02)

    def witness(self, points: Array) -> dict[str, float] | None:
        enclosure = self.enclose(points, points)
        most = enclosure(self.margin)[1]
        fails = ~self.holds(enclosure) if self.tolerance is None else most < -self.tolerance
        for limit in self.limits:
            fails &= enclosure(limit)[0] >= 0
        if not fails.any():
            return None
        index = int(np.where(fails, np.nan_to_num(most, posinf=0.0), np.inf).argmin())
        moved = {name: float(enclosure(value)[0][index]) for name, value in self.boundary.items()}
        return self.domain.named(points[:, index]) | moved

    def split(self, low: Array, high: Array, preference: Array) -> tuple[Array, Array]:
        """Halve each box across its widest side, weighted by `preference`."""
        while self.active.any():
            widths = (high - low) / self.domain.width[:, None] * self.active[:, None]
            across = np.arange(len(low))[:, None] == (widths * preference).argmax(axis=0)
            middle = (low + high) / 2
            low, high = (
                np.hstack([low, np.where(across, middle, low)]),
                np.hstack([np.where(across, middle, high), high]),
            )
            preference = np.hstack([preference, preference])
            if 2 * low.shape[1] > _BATCH:
                break
        return low, high
