"""Edits that put a new shape into a fitted expression, screened by linearised least squares.

At a site where the law's sensitivity is m(x), inserting c·g(x) adds the column m·g to the Jacobian. One
matrix product gives the gain in fit for every shape g at every site, with the other coefficients free to
adjust. Only the most promising edits are then built and fitted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program, coefficient
from egsc_core.formula.tree import mul, rewrite, split_amplitude
from egsc_core.problem import Correction, Rows
from egsc_core.sources.plausibility import Plausibility
from egsc_core.sources.shapes import Dictionary

_PER_COEFFICIENT = 3.0  # a guess at what one more coefficient will cost in the score


@dataclass(frozen=True)
class _Site:
    node: Formula
    factors: Sequence[Formula]  # of the new term, besides c·g
    join: Literal["add", "scale", "swap"]  # node + term, node·(1 + term), or the term alone
    sensitivity: Array
    removed: Array | None  # the part of the law that the edit takes out, if it swaps and does not add
    lost: Sequence[int]  # the coefficients that go with that part
    length: float  # the description length added, apart from the shape's own

    def edit(self, shape: Formula) -> Formula:
        term = mul(shape, *self.factors)
        return (
            self.node + term
            if self.join == "add"
            else self.node * (1 + term)
            if self.join == "scale"
            else term
        )


def swap(expression: Formula, node: Formula, replacement: Formula) -> Formula:
    return rewrite(expression, lambda other: replacement if other is node else None)


def sums(expression: Formula) -> Iterator[Formula]:
    """The expression itself and each argument in it that has coefficients, seen as sums of terms."""
    yield expression
    for node in expression.walk():
        if node.op != "add":
            for arg in node.args:
                if arg.anonymous and (node.op != "mul" or arg.op == "add"):
                    yield arg


class Growth:
    def __init__(
        self,
        rows: Rows,
        inputs: Sequence[str],
        words: Dictionary,
        judge: Plausibility,
        partners: Sequence[Formula],
    ) -> None:
        """`partners` are the factors with which a new shape may be multiplied to make a new term."""
        self.rows, self.inputs, self.words, self.judge = rows, inputs, words, judge
        self.partners = [(partner, Program(partner, inputs).values(rows.points)) for partner in partners]
        samples = [family.formula(0) for family in words.families]
        self.costs = np.array([judge.length(g) + _PER_COEFFICIENT * g.key.count("#") for g in samples])

    def edits(self, parent: Correction, count: int) -> Iterator[Formula]:
        """The `count` most promising new expressions, with starting values."""
        if not self.words.families:
            return
        program, weights = Program(parent.law, self.inputs), 1 / self.rows.sd
        values = program.trace(self.rows.points, program.start)
        adjoints, jacobian = program.sensitivities(values, weights, everywhere=True)
        residuals = (self.rows.values - values[-1]) * weights
        sites = list(self._sites(parent, program, values, adjoints))
        sensitivity = np.nan_to_num([site.sensitivity for site in sites], posinf=0.0, neginf=0.0)
        sizes = np.maximum(np.abs(sensitivity).max(axis=1), 1e-300)
        sensitivity /= sizes[:, None]
        targets = np.nan_to_num([residuals if s.removed is None else residuals + s.removed for s in sites])
        misfits = self._misfits(sites, sensitivity, targets, jacobian)

        best = np.minimum.reduceat(misfits, self.words.first[:-1], axis=1)
        promise = self.judge.log_likelihood(best) - self.costs - np.array([[site.length] for site in sites])
        promise = promise.round(5)
        # Each further edit at one site counts for less, which spreads the fits over the sites.
        promise -= 0.7 * np.argsort(np.argsort(-promise, axis=1, kind="stable"), axis=1)
        for flat in np.argsort(-promise, axis=None, kind="stable")[:count].tolist():
            index, family = divmod(flat, promise.shape[1])
            site, first = sites[index], self.words.first[family]
            column = int(first + misfits[index, first : self.words.first[family + 1]].argmin())
            amplitude = 0.0
            if site.removed is not None:
                effect = sensitivity[index] * self.words.columns[:, column]
                amplitude = (
                    effect @ targets[index] / (effect @ effect) / (sizes[index] * self.words.norms[column])
                )
            yield swap(
                parent.expression,
                site.node,
                site.edit(mul(coefficient(amplitude), self.words.formula(column))),
            )

    def _misfits(self, sites: Sequence[_Site], sensitivity: Array, targets: Array, jacobian: Array) -> Array:
        """The linearised misfit after each edit: sites × members of the dictionary."""
        slack = self.rows.slack  # columns that are free at every site, as far as a ridge allows
        jacobian = np.vstack([jacobian, slack])
        count, k = len(sites), len(jacobian)
        ridge = np.full(k, 1e-7)
        kept = (1 - (slack**2).sum(axis=1)) ** 2  # of the misfit along each
        ridge[k - len(slack) :] += kept / (1 - kept)
        basis = np.repeat(
            jacobian[None] / np.maximum(np.linalg.norm(jacobian, axis=1), 1e-300)[:, None], count, 0
        )
        for index, site in enumerate(sites):
            basis[index, site.lost] = 0.0
        gram = basis @ basis.transpose(0, 2, 1) + np.diag(ridge)
        basis = np.linalg.inv(np.linalg.cholesky(gram)) @ basis
        explained = basis @ targets[:, :, None]
        left = targets - (explained.transpose(0, 2, 1) @ basis)[:, 0]
        stacked = np.concatenate([basis, left[:, None]], axis=1) * sensitivity[:, None]
        products = (stacked.reshape(count * (k + 1), -1) @ self.words.columns).reshape(count, k + 1, -1)
        lengths = sensitivity**2 @ self.words.squares
        novel = lengths * (1 + 1e-9) - np.einsum("skm,skm->sm", products[:, :k], products[:, :k])
        gains = products[:, k] ** 2 / np.maximum(novel, 1e-300)
        return np.maximum((left * targets).sum(axis=1)[:, None] - gains, 0.0)

    def _sites(self, parent: Correction, program: Program, values: Array, adjoints: Array) -> Iterator[_Site]:
        expression, length = parent.expression, self.judge.length
        new_term = 1.8 + _PER_COEFFICIENT

        def value(node: Formula) -> Array:
            return values[program.row[id(node)]]

        for total in sums(expression):
            slope = adjoints[program.row[id(total)]]
            yield _Site(total, (), "add", slope, None, (), new_term)
            for z, column in self.partners if total is expression else ():
                cost = new_term + length(z)
                yield _Site(total, [z], "add", slope * column, None, (), cost)
            for term in total.operands("add"):
                amplitude, factors = split_amplitude(term)
                if not amplitude.anonymous and total is not expression:
                    continue
                effect = slope * value(term)
                if factors:
                    yield _Site(term, (), "scale", effect, None, (), new_term + 0.6)
                # The new shape joins the term's factors, or takes the place of one of them.
                for dropped in (None, *factors):
                    kept = [factor for factor in factors if factor is not dropped]
                    lost = program.slots(amplitude) + (program.slots(dropped) if dropped else [])
                    saved = length(dropped) + _PER_COEFFICIENT * dropped.key.count("#") if dropped else -0.3
                    rest = slope
                    for factor in kept:
                        rest = rest * value(factor)
                    yield _Site(term, kept, "swap", rest, effect, lost, -saved)
                    for z, column in self.partners if total is expression and not kept else ():
                        yield _Site(term, [z], "swap", rest * column, effect, lost, length(z) - saved)
