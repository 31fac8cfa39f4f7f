"""The forward model of stress-strain tests: a material point, replayed along each of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from egsc_core.arrays import Array, Indices, Mask
from egsc_core.errors import InputError
from egsc_core.formula import Formula, Program, constant
from egsc_core.materials import History, driver
from egsc_core.materials.material import SLOTS
from egsc_core.materials.rig import ANY_STRESS, Rig
from egsc_core.materials.softening import STATE_VARIABLES, Law, Laws, pack
from egsc_core.problem import implied_law, replay_checks, replay_fitting, replay_queries, replay_residuals
from egsc_core.problem.base import Fit, Query, Rows
from egsc_core.problem.constraints import Condition
from egsc_core.problem.folds import Fold, group_folds
from egsc_core.problem.observations import measurements, observations
from egsc_core.problem.replay_schema import ReplaySpec
from egsc_core.problem.scatter import Scatter
from egsc_core.problem.specimens import Specimen, reduced, specimen_from_table
from egsc_core.problem.tables import frame_table
from egsc_core.problem.targets import MaterialProblem

MIN_TESTS = 3
_MAX_FOLDS = 7
_SEARCHED = 8  # laboratory tests


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ReplayProblem(MaterialProblem):
    """The observations are each specimen's measured columns, row by row, one specimen after another."""

    spec: ReplaySpec
    specimens: Sequence[Specimen]
    patterns: Sequence[Specimen]  # as declared: a query repeats one of these under other conditions
    strain_noise: float  # of a measured strain
    pool: Array | None  # rows of test number, stress, strain and cost

    white: bool = False  # whether a law has been found whose residuals are mere noise
    leading: float = np.inf  # the least misfit so far
    grain: float = 2e-4  # the share of the misfit that is too little to matter

    passes = 4
    capacity = 18
    loosest = 0.03  # one reading of a logger may be far noisier than a law should be wrong
    fold_effort = 0.4
    sameness = 1e-3

    @property
    def controlled(self) -> bool:
        return self.white

    @cached_property
    def rig(self) -> Rig:
        return self._rig()

    def _rig(self, finer: int = 1) -> Rig:
        attributes = [name for name in self.domain.names if name not in STATE_VARIABLES]
        loadings = [specimen.loading for specimen in self.specimens]
        return Rig(loadings, attributes, finer)

    @cached_property
    def owners(self) -> Indices:
        """Each observation's row of the rig."""
        widths = [np.full(len(s.loading.strains), len(s.responses)) for s in self.specimens]
        return np.repeat(np.arange(len(self.rig.batch.strains)), np.concatenate(widths))

    @cached_property
    def _instruments(self) -> tuple[Any, Array]:
        """The observations as a linear function of the replayed stresses and strains."""
        blocks, offsets = [], []
        for specimen in self.specimens:
            unit = np.vstack([np.zeros(12), np.eye(12)])
            read = np.array(
                [specimen.read(name, unit, self.spec.units) for name in specimen.responses]
            ).reshape(-1, 13)
            rows = len(specimen.loading.strains)
            blocks.append(
                scipy.sparse.kron(
                    scipy.sparse.eye_array(rows), scipy.sparse.csr_array(read[:, 1:] - read[:, :1]), "csr"
                )
            )
            offsets.append(np.tile(read[:, 0], rows))
        return scipy.sparse.block_diag(blocks, "csr"), np.concatenate(offsets)

    def described(self) -> list[str]:
        units = self.spec.units
        title = f"{len(self.specimens)} tests. Stresses are in {units.stress}, and strains in {units.strain}."
        return [
            title,
            *(f"{number}. {each.described(units)}" for number, each in enumerate(self.specimens, 1)),
        ]

    def observe(self, table: Array) -> Array:
        matrix, offset = self._instruments
        return matrix @ table[:, :12].ravel() + offset

    def laws(self, law: Formula) -> Laws:
        """The target's law first, so that the packed coefficients are its own."""
        limits = ANY_STRESS.copy()
        for axis, name in enumerate(STATE_VARIABLES[1:]):
            if name in self.domain.names:
                limits[:, axis] = [
                    ends[self.domain.names.index(name)] for ends in (self.domain.low, self.domain.high)
                ]
        slot, material = SLOTS[self.target], self.specimens[0].material
        laws: dict[int, Law] = {
            slot: law,
            **{SLOTS[name]: each.formula for name, each in self.others.items()},
        }
        laws |= {other: value for other, value in material.laws.items() if other not in laws}
        return pack(laws, self.rig.inputs, limits, self.spec.units.per_fraction, material.heals)

    def properties(self, values: Mapping[str, float]) -> Array:
        """A row for each specimen, whose own properties come before those that are fitted."""
        own = ({k: v for k, v in values.items() if k not in s.spec.properties} for s in self.specimens)
        return np.array(
            [specimen.material.vector(fitted) for specimen, fitted in zip(self.specimens, own, strict=True)]
        )

    def fitted_parameters(self, theta: Array) -> dict[str, float]:
        return dict(zip(self.parameters, theta[len(theta) - len(self.parameters) :].tolist(), strict=True))

    def replayer(
        self, law: Formula, rig: Rig | None = None, width: int = driver.PLASTIC
    ) -> Callable[[Array], Array]:
        laws = self.laws(law)
        known: dict[bytes, Array] = {}

        def run(theta: Array) -> Array:
            own = len(laws.theta)
            if (key := theta[own:].tobytes()) not in known:
                known[key] = self.properties(self.fitted_parameters(theta))
            return (rig or self.rig).run(laws._replace(theta=theta[:own].copy()), known[key], width)[0]

        return run

    def table(self, fit: Fit) -> Array:
        """The rows of every test, in full."""
        return self.replayer(fit.program.formula, width=driver.COLUMNS)(fit.theta)

    def histories(
        self, laws: Mapping[str, Formula] | None = None, parameters: Mapping[str, float] | None = None
    ) -> list[History]:
        """Each test replayed: by default with the baseline, and the parameters at their starts."""
        values = {name: limits[0] for name, limits in self.parameters.items()} | dict(parameters or {})
        places = [specimen.place for specimen in self.specimens]
        current = {
            name: constant(values[name]) if name in values else law for name, law in self.current.items()
        }
        current |= laws or {}
        packed = replace(self, current=current).laws(current[self.target])
        return self.rig.histories(packed, self.properties(values), places)

    def predicted_by(self, laws: Mapping[str, Formula], parameters: Mapping[str, float]) -> Array:
        histories = dict(zip(self.specimens, self.histories(laws, parameters), strict=True))
        return self._stresses(
            lambda specimen, name: specimen.read(name, histories[specimen].table, self.spec.units)
        )

    def responses(self) -> Array:
        return self._stresses(lambda s, name: s.columns.get(name, np.full(len(s.loading.strains), np.nan)))

    def _stresses(self, column: Callable[[Specimen, str], Array]) -> Array:
        """The stress that each test measures, in file order. Strain paths give six components a row."""
        parts = []
        for specimen in self.specimens:
            names = list(specimen.loading.readings)
            own = [name for name in specimen.responses if not specimen.loading.readings[name].is_strain]
            chosen = names[6:] if specimen.spec.kind == "strain-path" else own[:1] or names[1:2]
            values = np.array([column(specimen, name) for name in chosen]).T
            parts.append(values[::-1] if specimen.backwards else values)
        return (
            np.vstack(parts)
            if all(part.shape[1] == 6 for part in parts)
            else np.concatenate([p.ravel() for p in parts])
        )

    def predict(self, program: Program, theta: Array) -> Array:
        return self.observe(self.replayer(program.formula)(theta))

    def start(self, program: Program) -> tuple[Array, Array]:
        own = np.array(list(self.parameters.values())).reshape(-1, 3)
        programs = [program, *self.others.values()]
        starts = np.concatenate([*(each.start for each in programs), own[:, 0]])
        return starts, np.vstack([*(each.bounds for each in programs), own[:, 1:]])

    def starting_from(self, fit: Fit) -> Self:
        redundancy = self.redundancy(fit)
        grain = float(np.clip(0.2 * redundancy / len(self.observed), 2e-4, 4e-3))  # a tenth of a nat
        return replace(self.keeping(fit), white=redundancy < 2, leading=fit.misfit, grain=grain)

    @cached_property
    def sites(self) -> Array:
        return np.hstack([self.domain.rim(16), self.domain.spread(48)])

    def linearise(self, program: Program, theta: Array) -> tuple[Array, Array]:
        run = self.replayer(program.formula)
        centre = self.observe(run(theta))
        return centre, replay_fitting.slopes_of(self, program, run, theta, centre)

    def solve(self, program: Program, start: Array, evaluations: int) -> Fit:
        return replay_fitting.solve(self, program, start, evaluations)

    def rows(self, fit: Fit) -> Rows:
        return implied_law.rows(self, fit)

    def rows_to_search(self, fit: Fit) -> Rows:
        return implied_law.rows(self, fit, shifting=True)

    def scatter(self, fit: Fit) -> Scatter | None:
        return replay_residuals.scatter(self, fit)

    def tested(self, fit: Fit) -> Array:
        return implied_law.tested(self, fit)

    def for_selection(self) -> Self:
        if len(self.specimens) < MIN_TESTS:
            raise InputError(
                f"{self.source}, [[tests]]: {len(self.specimens)} test(s) are too few to select on, since whole "
                f"tests are withheld. At least {MIN_TESTS} are needed."
            )
        replay_checks.require_yield(self.specimens, self.noise.value, self.source)
        specimens = list(map(reduced, self.specimens))
        problem = replace(self, patterns=specimens, **measurements(specimens, self.spec))
        problem.histories()
        return problem._balanced()

    def _balanced(self) -> Self:
        """Where dilation is not a target, no law can mend the misfit in strain, which must not drown the stresses'."""
        strains = ~self._is_stress
        if not strains.any() or any("dilation" in target for target in self.targets):
            return self
        program = Program(self.baseline, self.domain.names)
        squares = self.residuals(self.solve(program, self.start(program)[0], 100)) ** 2
        excess = squares[strains].mean() / max(0.1 * squares[~strains].mean(), 4.0)
        widening = np.sqrt(excess) if excess > 1 else 1.0
        return replace(
            self, sd=np.where(strains, widening, 1.0) * self.sd, strain_noise=widening * self.strain_noise
        )

    @cached_property
    def _is_stress(self) -> Mask:
        kinds = [
            [not s.loading.readings[name].is_strain for name in s.responses] * len(s.loading.strains)
            for s in self.specimens
        ]
        return np.concatenate(kinds)

    def abridged(self) -> Self:
        """Of many laboratory tests, those that differ most in their stress, reach, attributes and properties."""
        batch = self.rig.batch
        if batch.held.any(axis=1).sum() <= _SEARCHED:
            return self
        reaches = [np.abs(specimen.loading.strains).max() for specimen in self.specimens]
        traits = np.column_stack(
            [batch.initial_stress, batch.held, batch.attributes, self.properties({}).clip(max=1e300), reaches]
        )
        traits /= np.where(spans := np.ptp(traits, axis=0), spans, 1.0)
        chosen, distances = [len(traits) - 1], np.full(len(traits), np.inf)
        while len(chosen) < _SEARCHED:
            distances = np.minimum(distances, np.linalg.norm(traits - traits[chosen[-1]], axis=1))
            distances[chosen] = -1.0
            chosen.append(int(distances.argmax()))
        return self.take(
            np.flatnonzero(np.isin(np.searchsorted(batch.first, self.owners, side="right") - 1, chosen))
        )

    def check_baseline(self, fit: Fit) -> None:
        if implied_law.reached(self, fit) == 0:
            raise InputError(
                f"{self.source}, [baseline]: with these properties the material never yields in the way that "
                f"{self.target} governs, so the tests say nothing of it. Check the target, the units and the starts."
            )

    def take(self, index: Indices) -> Self:
        tests = np.unique(np.searchsorted(self.rig.batch.first, self.owners[index], side="right") - 1)
        index = np.sort(index)
        return replace(
            self,
            specimens=[self.specimens[test] for test in tests],
            observed=self.observed[index],
            sd=self.sd[index],
            groups={"test": self.groups["test"][index]},
        )

    def folds(self) -> list[Fold]:
        return group_folds("test", self.groups["test"], _MAX_FOLDS)

    def redundancy(self, fit: Fit) -> float:
        return replay_residuals.redundancy(self, fit)

    def design_effect(self, fit: Fit) -> float:
        return replay_residuals.design_effect(self, fit)

    def objection(self, fit: Fit, baseline: Fit) -> str:
        """A cohesion that rises in step with confinement is friction by another name. By convention, whatever a
        fitted parameter can express belongs to that parameter."""
        count = len(self.other_names())
        lost = (
            fit.confounded()[len(fit.theta) - count :] & ~baseline.confounded()[len(baseline.theta) - count :]
        )
        names = [
            name
            for name, is_lost in zip(self.other_names(), lost, strict=True)
            if is_lost and "." not in name
        ]
        return (
            f"It duplicates the fitted {' and '.join(names)}, and the tests cannot tell the two apart."
            if names
            else ""
        )

    def further_conditions(self, fit: Fit) -> list[Condition]:
        return replay_checks.dilation_limits(
            self.target, self.properties(self.fitted_parameters(fit.theta)), self.specimens[0].material
        )

    def further_checks(self, fit: Fit) -> dict[str, bool]:
        table, finer = self.table(fit), self.replayer(fit.program.formula, self._rig(finer=2))(fit.theta)
        moved = (self.observe(finer) - self.observe(table)) / self.sd * self.noise.value
        return replay_checks.physical(table, self.rig.batch.first, moved, self.noise.value)

    def further_doubts(self, fit: Fit) -> list[str]:
        fitted = {*self.parameters, *self.targets}
        return replay_checks.unlikely_friction(self.table(fit), fitted) + implied_law.unsettled(self, fit)

    def queries(self, fit: Fit) -> list[Query]:
        return replay_queries.queries(self, fit)

    def query_at(self, settings: Mapping[str, float]) -> Query:
        if not 1 <= settings.get("like_test", 0) <= len(self.patterns):
            raise InputError(
                f"{self.source}: an earlier measurement, {dict(settings)}, repeats none of its tests."
            )
        return Query(settings, np.empty((len(self.domain.names), 0)), np.empty(0))

    def outcome(self, query: Query, fit: Fit) -> dict[str, float]:
        return replay_queries.outcome(self, query, fit)

    def errors(self, fit: Fit) -> Array:
        """Of the stresses alone."""
        return super().errors(fit)[self._is_stress]

    def measured(self, query: Query, response: Any) -> Self:
        import pandas as pd

        try:
            table = frame_table(pd.DataFrame(response), "the table that measure returned")
        except (ValueError, TypeError):
            raise InputError(
                f"measure returned {repr(response)[:80]}, which is not a table of named columns."
            ) from None
        offered = replay_queries.offered(self, query.settings)
        specimen = specimen_from_table(
            offered.spec,
            replay_queries.label(query.settings),
            table.source,
            offered.material,
            table,
            self.spec.units,
        )
        replay_checks.require_measured([specimen])
        specimen = reduced(specimen)
        observed, sd = observations([specimen], self.noise.value, self.strain_noise)
        return replace(
            self,
            specimens=[*self.specimens, specimen],
            observed=np.concatenate([self.observed, observed]),
            sd=np.concatenate([self.sd, sd]),
            groups={"test": np.append(self.groups["test"], [""] * len(observed))},
        )

    def latest_response(self) -> Any:
        return {name: values.tolist() for name, values in self.specimens[-1].columns.items()}
