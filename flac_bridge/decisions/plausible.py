"""The laws that a result finds plausible, drawn at random together with what the user assumed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy

from codegen import Settings, prepare
from codegen.law import STATE, Drawn, Law, law_of
from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.evidence.prover import prove
from egsc_core.formula import Program, constant
from egsc_core.formula.tree import call, freeze
from egsc_core.materials.material import STRENGTHS, limits_of
from flac_bridge.jobs.excavation import response_names
from flac_bridge.jobs.laws import Part, part_of, source_of
from flac_bridge.jobs.schema import Job

DRAWS = 400
_COEFFICIENTS = 64  # more than any fit has
_OF_MASS = ("gsi", "disturbance")


@dataclass(frozen=True, eq=False)
class Draw:
    drawn: Drawn
    assumed: Mapping[str, float] = field(default_factory=dict)


class Plausible:
    """Of the first result that the decision's law names. Every part with that result takes the same draw."""

    def __init__(self, job: Job, path: Path) -> None:
        assert job.decision is not None
        self.job, self.path, self.decision = job, path, job.decision
        self.place, self.keys = f"{path}, [laws.{job.decision.law}]", job.laws[job.decision.law]
        self.first = next(number for number, keys in enumerate(self.keys) if "result" in keys)
        self.own = {
            number: source_of(job, keys | {"provisional": True}, path.parent, self.place)
            for number, keys in enumerate(self.keys)
            if keys.get("result") == self.keys[self.first]["result"]
        }
        result, self.settings = self.own[self.first]
        if result is None or result.record.material is None or "kappa" not in result.record.domain:
            raise InputError(
                f"{self.place}: a decision needs a law in plastic strain, from stress-strain tests."
            )
        self.result = result
        for name, (low, high) in self.decision.vary.items():
            if name not in (*_OF_MASS, *STRENGTHS):
                raise InputError(
                    f"{path}, [decision] vary: unknown key {name!r}. {suggest(name, (*_OF_MASS, *STRENGTHS))}"
                )
            if low >= high or (name in _OF_MASS and name not in (self.settings.material or {})):
                raise InputError(
                    f"{path}, [decision] vary: {name} must run from low to high, and the law must have it."
                )
        if unknown := set(self.decision.limits) - set(known := response_names(job)):
            raise InputError(
                f"{path}, [decision] limits: unknown response {min(unknown)!r}. {suggest(min(unknown), known)}"
            )
        self.count = self.decision.runs - 2 - bool(self.decision.mesh)  # of the draws that are run
        if (short := len(self.decision.vary) + 4 - self.count) > 0:
            raise InputError(f"{path}, [decision] runs: at least {self.decision.runs + short} are needed.")
        self.nominal = Draw((result.formulas, result.parameters))

    def law(self, draw: Draw) -> Law:
        """Of the intact rock."""
        return law_of(self.result, self.settings, draw.drawn)

    def _settings(self, settings: Settings, assumed: Mapping[str, float]) -> Settings:
        """Where units differ in GSI, all move together."""
        first, material = self.settings.material or {}, dict(settings.material or {})
        for name in set(_OF_MASS) & set(assumed) & set(material):
            material[name] = float(
                np.clip(material[name] + assumed[name] - first[name], 0, 100 if name == "gsi" else 1)
            )
        properties = settings.properties | {
            name: value for name, value in assumed.items() if name in STRENGTHS
        }
        return settings.model_copy(update={"material": material or None, "properties": properties})

    def parts(self, draw: Draw) -> list[Part]:
        parts = []
        for number, keys in enumerate(self.keys):
            if number not in self.own:
                parts.append(part_of(self.job, keys, self.path.parent, self.place))
                continue
            try:
                settings = self._settings(self.own[number][1], draw.assumed)
                parts.append(Part.of(prepare(self.result, settings, False, draw.drawn)))
            except InputError as error:
                raise InputError(f"{self.place}: {error}") from None
        return parts

    @cached_property
    def _lines(self) -> np.ndarray:
        """Along plastic strain, at the ends and the middle of the other variables."""
        domain = self.result.domain
        points = np.repeat(
            np.column_stack([domain.low, (domain.low + domain.high) / 2, domain.high]), 60, axis=1
        )
        axis = domain.names.index("kappa")
        points[axis] = np.tile(np.linspace(0, 1, 60) ** 2, 3) * domain.high[axis]
        return points

    def _is_physical(self, drawn: Drawn) -> bool:
        """A coefficient that is drawn far from its fit can make a law that the selection would have rejected."""
        for target, formula in drawn[0].items():
            values = Program(formula, self.result.domain.names).values(self._lines).reshape(3, -1)
            usual = np.abs(
                Program(self.nominal.drawn[0][target], self.result.domain.names).values(self._lines)
            ).max()
            above = np.minimum(
                np.maximum.accumulate(values, axis=1), np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
            )
            one_peak = (
                "dilation" in target
                or self.result.spec.constraints.one_peak == []
                or (above - values).max() <= 0.02 * usual
            )
            if not (np.abs(values).max() <= min(3 * usual, limits_of(target)[1]) and one_peak):
                return False
            if (
                prove(formula, formula, [], self.result.domain, 1.0)[0].outcome != "proved"
            ):  # a pole between the samples
                return False
        return all(limits_of(name)[0] <= value <= limits_of(name)[1] for name, value in drawn[1].items())

    def _one(self, shares: Array) -> Drawn:
        """A rival, its coefficients, and the result's allowance for the truth being no rival at all.

        `shares` are uniform from 0 to 1.
        """
        record, band = self.result.record, self.result.band
        rival = int(np.searchsorted(np.cumsum(band.weights)[:-1], shares[0]))
        bias, drift, *errors = scipy.special.ndtri(shares[1:]).tolist()
        formulas, parameters = self.result.drawn(rival, np.array(errors))
        tested = band.tested[band.domain.names.index("kappa")].max()
        gap = call("max", STATE["kappa"] - tested, constant(0)) / record.domain["kappa"][1]
        # An unseen change is drawn only downwards: strength that came back would break the law's one peak.
        law = (
            freeze(formulas[record.target])
            + band.bias * bias
            + min(drift, 0) * band.drift * band.least_size * gap
        )
        formulas[record.target] = law if "dilation" in record.target else call("max", law, constant(0))
        return formulas, {
            name: max(value, 0.0) if name.endswith(("cohesion", "tension")) else value
            for name, value in parameters.items()
        }

    @cached_property
    def draws(self) -> list[Draw]:
        """From a Sobol sequence, which fills the tails more evenly than chance would."""
        vary, draws = self.decision.vary, []
        sequence = scipy.stats.qmc.Sobol(len(vary) + 3 + _COEFFICIENTS, rng=self.decision.seed).random_base2(
            13
        )
        with np.errstate(all="ignore"):
            for shares in sequence.clip(1e-9, 1 - 1e-9):
                try:
                    drawn = self._one(shares[len(vary) :])
                except InputError:  # a part of it is not finite
                    continue
                if self._is_physical(drawn):
                    draws.append(
                        Draw(
                            drawn,
                            {
                                name: float(low + share * (high - low))
                                for (name, (low, high)), share in zip(vary.items(), shares, strict=False)
                            },
                        )
                    )
                if len(draws) == DRAWS:
                    return draws
        raise InputError(
            f"{self.place}: the result is too uncertain to draw physical laws from. It needs more tests."
        )
