"""The forward model of stress-strain tests: a material point, replayed along each of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import least_squares

from egsc_core.arrays import Array, Indices
from egsc_core.errors import InputError
from egsc_core.formula import Formula, Program, constant
from egsc_core.materials import History, driver
from egsc_core.materials.material import SLOTS
from egsc_core.materials.rig import Rig
from egsc_core.materials.softening import MEASURES, STATE_VARIABLES, Laws, pack
from egsc_core.problem import replay_checks
from egsc_core.problem.base import Fit, Problem, Query, Rows
from egsc_core.problem.constraints import Condition
from egsc_core.problem.folds import Fold, group_folds
from egsc_core.problem.replay_schema import ReplaySpec
from egsc_core.problem.specimens import Specimen, applied_stress, specimen_from_table, variation
from egsc_core.problem.tables import frame_table

MIN_TESTS = 3
_MAX_FOLDS = 6
_MAX_ITERATIONS = 25
_STEP = 1e-6  # of a finite difference, relative
_QUERY_POINTS = 8  # that stand for what one test would show of the law


@dataclass(frozen=True, eq=False, kw_only=True)
class ReplayProblem(Problem):
    """The observations are each specimen's measured columns, row by row, one specimen after another."""

    spec: ReplaySpec
    specimens: Sequence[Specimen]
    patterns: Sequence[Specimen]  # as declared: a query repeats one of these under other conditions
    parameters: Mapping[str, tuple[float, float, float]]  # of the material: start, least, most
    strain_noise: float  # of a measured strain
    pool: Array | None  # rows of test number, stress and strain

    passes = 4
    capacity = 18
    fold_effort = 0.4

    @cached_property
    def rig(self) -> Rig:
        return self._rig()

    def _rig(self, finer: int = 1) -> Rig:
        attributes = [name for name in self.domain.names if name not in STATE_VARIABLES]
        loadings = [specimen.loading for specimen in self.specimens]
        return Rig(loadings, attributes, "ubiquitous" in self.spec.material.model, finer)

    @cached_property
    def owners(self) -> Indices:
        """Each observation's row of the rig."""
        widths = [np.full(len(s.loading.strains), len(s.responses)) for s in self.specimens]
        return np.repeat(np.arange(len(self.rig.batch.strains)), np.concatenate(widths))

    @cached_property
    def _instruments(self) -> tuple[Any, Array]:
        """The observations as a linear function of the replayed stresses and strains."""
        from scipy import sparse

        blocks, offsets = [], []
        for specimen in self.specimens:
            unit = np.vstack([np.zeros(12), np.eye(12)])
            read = np.array(
                [specimen.read(name, unit, self.spec.units) for name in specimen.responses]
            ).reshape(-1, 13)
            rows = len(specimen.loading.strains)
            blocks.append(
                sparse.kron(sparse.eye_array(rows), sparse.csr_array(read[:, 1:] - read[:, :1]), "csr")
            )
            offsets.append(np.tile(read[:, 0], rows))
        return sparse.block_diag(blocks, "csr"), np.concatenate(offsets)

    def observe(self, table: Array) -> Array:
        matrix, offset = self._instruments
        return matrix @ table[:, :12].ravel() + offset

    def laws(self, law: Formula) -> Laws:
        """The target's law first, so that the packed coefficients are its own."""
        limits = np.array([[-np.inf] * 2, [np.inf] * 2])
        for axis, name in enumerate(STATE_VARIABLES[1:]):
            if name in self.domain.names:
                limits[:, axis] = [
                    ends[self.domain.names.index(name)] for ends in (self.domain.low, self.domain.high)
                ]
        slot, material = SLOTS[self.target], self.specimens[0].material
        laws = {slot: law} | {other: value for other, value in material.laws.items() if other != slot}
        return pack(laws, self.rig.inputs, limits, self.spec.units.per_fraction, material.heals)

    def properties(self, values: Mapping[str, float]) -> Array:
        """A row for each specimen, whose own properties come before those that are fitted."""
        own = ({k: v for k, v in values.items() if k not in s.spec.properties} for s in self.specimens)
        return np.array(
            [specimen.material.vector(fitted) for specimen, fitted in zip(self.specimens, own, strict=True)]
        )

    def fitted_parameters(self, theta: Array) -> dict[str, float]:
        return dict(zip(self.parameters, theta[len(theta) - len(self.parameters) :].tolist(), strict=True))

    def _replayer(
        self, law: Formula, rig: Rig | None = None, detailed: bool = False
    ) -> Callable[[Array], Array]:
        laws = self.laws(law)
        known: dict[bytes, Array] = {}

        def run(theta: Array) -> Array:
            own = len(laws.theta)
            if (key := theta[own:].tobytes()) not in known:
                known[key] = self.properties(self.fitted_parameters(theta))
            return (rig or self.rig).run(laws._replace(theta=theta[:own].copy()), known[key], detailed)[0]

        return run

    def table(self, fit: Fit) -> Array:
        """The rows of every test, in full."""
        return self._replayer(fit.program.formula, detailed=True)(fit.theta)

    def histories(
        self, law: Formula | None = None, parameters: Mapping[str, float] | None = None
    ) -> list[History]:
        """Each test replayed: by default with the baseline, and the parameters at their starts."""
        values = {name: limits[0] for name, limits in self.parameters.items()} | dict(parameters or {})
        places = [specimen.place for specimen in self.specimens]
        return self.rig.histories(self.laws(law or self.baseline), self.properties(values), places)

    def predicted_by(self, law: Formula, parameters: Mapping[str, float]) -> Array:
        """The stress that each test measures. Strain paths give six components a row."""
        parts = []
        for specimen, history in zip(self.specimens, self.histories(law, parameters), strict=True):
            names = list(specimen.loading.readings)
            own = [name for name in specimen.responses if not specimen.loading.readings[name].is_strain]
            chosen = names[6:] if specimen.spec.kind == "strain-path" else own[:1] or names[1:2]
            parts.append(np.array([specimen.read(name, history.table, self.spec.units) for name in chosen]).T)
        return (
            np.vstack(parts)
            if all(part.shape[1] == 6 for part in parts)
            else np.concatenate([p.ravel() for p in parts])
        )

    def predict(self, program: Program, theta: Array) -> Array:
        return self.observe(self._replayer(program.formula)(theta))

    def start(self, program: Program) -> tuple[Array, Array]:
        own = np.array(list(self.parameters.values())).reshape(-1, 3)
        return np.concatenate([program.start, own[:, 0]]), np.vstack([program.bounds, own[:, 1:]])

    def starting_from(self, fit: Fit) -> Self:
        values = self.fitted_parameters(fit.theta)
        return replace(
            self, parameters={name: (values[name], *rest) for name, (_, *rest) in self.parameters.items()}
        )

    def _slopes(self, program: Program, run: Callable[[Array], Array], theta: Array, centre: Array) -> Array:
        """Finite differences. A coefficient's step moves the law by about a millionth of its size."""
        gradient = program.linearise(self._sites, theta[: len(program.start)])[1]
        with np.errstate(all="ignore"):
            reach = np.nan_to_num(self.scale / np.abs(gradient).max(axis=1), posinf=0.0)
        sizes = np.concatenate([reach, np.abs(theta[len(reach) :]) + 0.1])
        sizes = _STEP * np.where(
            sizes > 0, np.minimum(sizes, np.where(theta, 10 * np.abs(theta), np.inf)), 1.0
        )
        sizes[theta + sizes > self.start(program)[1][:, 1]] *= -1
        slopes = [
            (self.observe(run(theta + step)) - centre) / size
            for step, size in zip(np.diag(sizes), sizes, strict=True)
        ]
        return np.nan_to_num(np.array(slopes).reshape(len(theta), len(centre)), posinf=0.0, neginf=0.0)

    @cached_property
    def _sites(self) -> Array:
        return np.hstack([self.domain.rim(16), self.domain.spread(48)])

    def linearise(self, program: Program, theta: Array) -> tuple[Array, Array]:
        run = self._replayer(program.formula)
        centre = self.observe(run(theta))
        return centre, self._slopes(program, run, theta, centre)

    def solve(self, program: Program, start: Array, evaluations: int) -> Fit:
        run, bounds = self._replayer(program.formula), self.start(program)[1]
        latest: dict[bytes, Array] = {}

        def predicted(theta: Array) -> Array:
            if (key := theta.tobytes()) not in latest:
                latest.clear()
                latest[key] = self.observe(run(theta))
            return latest[key]

        def residuals(theta: Array) -> Array:
            return (predicted(theta) - self.observed) / self.sd

        def jacobian(theta: Array) -> Array:
            return (self._slopes(program, run, theta, predicted(theta)) / self.sd).T

        theta = np.clip(start, *bounds.T)
        if not np.isfinite(residuals(theta)).all():
            return Fit(program, theta, np.inf, np.zeros((len(theta), len(theta))))
        if evaluations and len(theta):
            unit = np.where(theta, np.abs(theta), 1.0)
            with np.errstate(all="ignore"):
                found = least_squares(
                    lambda x: residuals(x * unit),
                    theta / unit,
                    lambda x: jacobian(x * unit) * unit,
                    bounds.T / unit,
                    x_scale="jac",
                    ftol=2e-4,
                    xtol=1e-14,
                    gtol=None,
                    max_nfev=min(evaluations, _MAX_ITERATIONS),
                )
            slopes = found.jac / unit
            return Fit(program, np.clip(found.x * unit, *bounds.T), 2 * float(found.cost), slopes.T @ slopes)
        slopes = jacobian(theta)
        return Fit(program, theta, float(np.sum(residuals(theta) ** 2)), slopes.T @ slopes)

    def _law_points(self, table: Array) -> tuple[Array, Array]:
        """Where each row read the target's law, and the rows in which its own kind of yield went on."""
        measure, batch = MEASURES[SLOTS[self.target]], self.rig.batch
        inputs = np.repeat(batch.attributes, np.diff(batch.first), axis=0).T
        inputs[0] = table[:, driver.LAW_STRAINS + measure] * self.spec.units.per_fraction
        inputs[1:3] = table[:, [driver.LAW_S3, driver.LAW_SN]].T
        strain = table[:, driver.PLASTIC + measure]
        before = np.roll(strain, 1)
        before[batch.first[:-1]] = 0.0
        return inputs[[self.rig.inputs.index(name) for name in self.domain.names]], strain > before

    def rows(self, fit: Fit) -> Rows:
        """The property that the measurements imply, in each row where the replay is yielding.

        The law is shifted by a small constant, which shows how each reading and the plastic strain respond.
        Least squares then gives, for each row, the shift δ that would match it: there the law is f(x) + δ.
        """
        shift = 1e-5 * self.scale
        table = self.table(fit)
        shifted = self._replayer(Formula("add", (fit.program.formula, constant(shift))), detailed=True)(
            fit.theta
        )
        (points, yielding), moved = self._law_points(table), self._law_points(shifted)[0]
        response = np.nan_to_num((self.observe(shifted) - self.observe(table)) / shift / self.sd)
        information = np.bincount(self.owners, response**2, len(table))
        pull = np.bincount(
            self.owners, response * np.nan_to_num(self.observed - self.observe(table)) / self.sd, len(table)
        )
        yielding &= information > 1e-4 * information.max()
        if not yielding.any():  # nothing is learnt
            corner = self.domain.spread(1)
            return Rows(corner, fit.at(corner), np.array([1e6 * self.scale]))
        offsets = pull[yielding] / information[yielding]
        points = points[:, yielding] + np.nan_to_num(moved - points)[:, yielding] / shift * offsets
        points = np.clip(points, self.domain.low[:, None], self.domain.high[:, None])
        return Rows(points, fit.at(points) + offsets, information[yielding] ** -0.5)

    def reached(self, fit: Fit) -> float:
        """The largest plastic strain in any test, in the problem's unit."""
        measure = driver.PLASTIC + MEASURES[SLOTS[self.target]]
        return float(np.nanmax(self.table(fit)[:, measure], initial=0.0)) * self.spec.units.per_fraction

    def levelled(self, fit: Fit) -> bool:
        """Whether the law has stopped changing where the tests end: by under 2% of its fall, over their last fifth."""
        if "kappa" not in self.domain.names:
            return True
        axis, points = self.domain.names.index("kappa"), self.rows(fit).points
        line = np.repeat(points[:, [points[axis].argmax()]], 51, axis=1)
        line[axis] = np.linspace(self.domain.low[axis], line[axis, 0], 51)
        values = fit.at(line)
        return bool(np.ptp(values[40:]) <= 0.02 * np.ptp(values))

    def tested(self, fit: Fit) -> Array:
        """A residual strength that was observed counts as tested at any larger plastic strain."""
        points = self.rows(fit).points
        if "kappa" not in self.domain.names or not self.levelled(fit):
            return points
        axis = self.domain.names.index("kappa")
        ends = points[:, points[axis] > 0.6 * points[axis].max()]
        ends = ends[:, :: 1 + ends.shape[1] // 20]
        beyond = np.repeat(ends, 12, axis=1)
        beyond[axis] = np.tile(np.linspace(points[axis].max(), self.domain.high[axis], 12), ends.shape[1])
        return np.hstack([points, beyond])

    def for_selection(self) -> Self:
        if len(self.specimens) < MIN_TESTS:
            raise InputError(
                f"{self.source}, [[tests]]: {len(self.specimens)} test(s) are too few to select on, since whole "
                f"tests are withheld. At least {MIN_TESTS} are needed."
            )
        replay_checks.require_yield(self.specimens, self.noise.value, self.source)
        self.histories()
        return self

    def check_baseline(self, fit: Fit) -> None:
        if self.reached(fit) == 0:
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

    def _series(self, residuals: Array) -> list[Array]:
        """Each specimen's residuals, rows × measured columns."""
        sizes = [len(s.loading.strains) * len(s.responses) for s in self.specimens]
        return [
            part.reshape(len(s.loading.strains), -1)
            for s, part in zip(self.specimens, np.split(residuals, np.cumsum(sizes)[:-1]), strict=True)
        ]

    def redundancy(self, fit: Fit) -> float:
        """The integrated autocorrelation of the residuals along the curves, up to its first negative term."""
        series = self._series(np.nan_to_num(self.residuals(fit)))
        total = sum(float(np.sum(part**2)) for part in series)
        if total < 1e-3 * len(self.observed):  # far inside the noise, a pattern is only rounding
            return 1.0
        lagged = np.zeros(max(map(len, series)))
        for part in series:
            spectrum = np.abs(np.fft.rfft(part, 2 * len(part), axis=0)) ** 2
            lagged[: len(part)] += np.fft.irfft(spectrum.sum(axis=1))[: len(part)]
        return 1 + 2 * float(lagged[1 : np.argmax(np.append(lagged, -1) < 0)].sum()) / total

    def design_effect(self, fit: Fit) -> float:
        """What whole tests share, beyond the redundancy along them."""
        series = self._series(np.nan_to_num(self.residuals(fit)))
        total = max(sum(float(np.sum(part**2)) for part in series), 1e-300)
        return max(
            1.0, sum(float(np.sum(part.sum(axis=0) ** 2)) for part in series) / total / self.redundancy(fit)
        )

    def further_conditions(self, fit: Fit) -> list[Condition]:
        return replay_checks.dilation_limits(
            self.target, self.properties(self.fitted_parameters(fit.theta)), self.specimens[0].material
        )

    def further_checks(self, fit: Fit) -> dict[str, bool]:
        table, finer = self.table(fit), self._replayer(fit.program.formula, self._rig(finer=2))(fit.theta)
        moved = (self.observe(finer) - self.observe(table)) / self.sd * self.noise.value
        return replay_checks.physical(table, self.rig.batch.first, moved, self.noise.value)

    def _offered(self, settings: Mapping[str, float]) -> Specimen:
        return variation(
            self.patterns[int(settings["like_test"]) - 1],
            settings["stress"],
            settings["strain"],
            self.spec.units,
        )

    def queries(self, fit: Fit) -> list[Query]:
        offers = self._default_pool() if self.pool is None else self.pool
        done = {(s.name, applied_stress(s)) for s in self.specimens if s not in self.patterns}
        queries = []
        for number, stress, strain in offers.tolist():
            settings = {"like_test": number, "stress": stress, "strain": strain}
            if (self._label(settings), stress) in done:
                continue
            alone = replace(self, specimens=[self._offered(settings)])
            points, yielding = alone._law_points(alone.table(fit))
            points = points[:, yielding & alone.domain.contains(np.nan_to_num(points, nan=np.inf))]
            if points.size:
                points = points[:, np.linspace(0, points.shape[1] - 1, _QUERY_POINTS).round().astype(int)]
                queries.append((settings, points))
        sd = np.full(_QUERY_POINTS, np.median(self.rows(fit).sd))
        return [Query(settings, points, sd) for settings, points in queries]

    def _default_pool(self) -> Array:
        """The longest test of each kind, over the range of stress, taken as far as it was and twice and four times as far."""
        longest = {
            s.spec.kind: number
            for number, s in sorted(
                enumerate(self.patterns, 1), key=lambda e: np.abs(e[1].loading.strains).max()
            )
        }
        tested = [applied_stress(specimen) for specimen in self.patterns]
        ends = next(
            (self.spec.variables[name].domain for name in ("s3", "sn") if name in self.spec.variables),
            (min(tested), max(tested)),
        )
        offers = []
        for number in longest.values():
            pattern = self.patterns[number - 1]
            reach = np.abs(pattern.columns[pattern.driven]).max()
            stresses = np.unique(np.linspace(max(ends[0], 0), ends[1], 9)) + pattern.spec.pore_pressure * (
                ends != (min(tested), max(tested))
            )
            offers += [
                (number, stress, reach * n)
                for stress in stresses
                for n in (1, 2, 4)
                if reach * n <= 0.5 * self.spec.units.per_fraction or n == 1
            ]
        return np.array([[float(f"{value:.4g}") for value in offer] for offer in offers])

    @staticmethod
    def _label(settings: Mapping[str, float]) -> str:
        return f"like test {settings['like_test']:g}, at {settings['stress']:g}, to {settings['strain']:g}"

    def measured(self, query: Query, response: Any) -> Self:
        import pandas as pd

        try:
            table = frame_table(pd.DataFrame(response), "the table that measure returned")
        except (ValueError, TypeError):
            raise InputError(
                f"measure returned {repr(response)[:80]}, which is not a table of named columns."
            ) from None
        offered = self._offered(query.settings)
        specimen = specimen_from_table(
            offered.spec, self._label(query.settings), table.source, offered.material, table, self.spec.units
        )
        replay_checks.require_measured([specimen])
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


def observations(
    specimens: Sequence[Specimen], stress_noise: float, strain_noise: float
) -> tuple[Array, Array]:
    """The measured values in the problem's order, and their standard deviations."""
    values, deviations = [], []
    for specimen in specimens:
        readings = specimen.loading.readings
        own = [
            strain_noise if readings[name].is_strain else specimen.spec.noise or stress_noise
            for name in specimen.responses
        ]
        values.append(np.array([specimen.columns[name] for name in specimen.responses]).T.ravel())
        deviations.append(np.tile(own, len(specimen.loading.strains)))
    return np.concatenate(values), np.concatenate(deviations)
