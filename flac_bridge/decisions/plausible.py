"""A job's plausible laws: drawn from each of its results, together with what the user assumed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy

from codegen import Settings, prepare
from codegen.law import Drawn, is_stress
from egsc_core.errors import InputError, suggest
from egsc_core.materials.material import STRENGTHS
from egsc_core.units import conversion
from flac_bridge.decisions.rock import SHARES, Rock
from flac_bridge.jobs.excavation import response_names
from flac_bridge.jobs.laws import Part, part_of, source_of
from flac_bridge.jobs.schema import Job

DRAWS = 400
_OF_MASS = {"gsi": (5, 100), "disturbance": (0, 1), "gsi_shift": (-95, 95)}


@dataclass(frozen=True, eq=False)
class Draw:
    drawn: Sequence[Drawn]  # for each rock
    assumed: Mapping[str, float] = field(default_factory=dict)


class Plausible:
    """The units of one result take the same draw. Those of different results are drawn independently."""

    def __init__(self, job: Job, path: Path) -> None:
        assert job.decision is not None
        self.job, self.path, self.decision = job, path, job.decision
        self.place, self.keys = f"{path}, [laws.{job.decision.law}]", job.laws[job.decision.law]
        if any(isinstance((job.export | keys).get("calibration_length"), list) for keys in self.keys):
            raise InputError(
                f"{self.place}: a decision takes one calibration_length. Run the job once with each."
            )
        self.sources = {
            number: source_of(job, keys | {"provisional": True}, path.parent, self.place)
            for number, keys in enumerate(self.keys)
            if "export" not in keys
        }
        rocks: dict[str, Rock] = {}
        for number, (result, settings) in self.sources.items():
            if result is None:
                continue
            if result.record.material is None or "kappa" not in result.record.domain:
                raise InputError(
                    f"{self.place}: a decision needs laws in plastic strain, from stress-strain tests."
                )
            name = str((job.export | self.keys[number])["result"])
            rocks.setdefault(result.digest, Rock(name, result, settings)).parts.append(number)
        self.rocks = list(rocks.values())
        if not self.rocks:
            raise InputError(f"{self.place}: a decision needs a result, whose doubt it is to weigh.")
        self.nominal = Draw([rock.nominal for rock in self.rocks])
        if unknown := set(self.decision.limits) - set(known := response_names(job)):
            raise InputError(
                f"{path}, [decision] limits: unknown response {min(unknown)!r}. {suggest(min(unknown), known)}"
            )
        self.count = self.decision.runs - 2 - bool(self.decision.mesh)  # of the draws that are run
        if (short := len(self.decision.vary) + len(self.rocks) + 3 - self.count) > 0:
            raise InputError(f"{path}, [decision] runs: at least {self.decision.runs + short} are needed.")
        for name, ends in self.decision.vary.items():
            self._check_varied(name, ends, f"{path}, [decision] vary")

    def _stated(self, name: str) -> set[float]:
        """The units' values of GSI, or of disturbance."""
        materials = (settings.material or {} for _, settings in self.sources.values())
        return {material[name] for material in materials if name in material}

    def _check_varied(self, name: str, ends: tuple[float, float], place: str) -> None:
        if name not in (*_OF_MASS, *STRENGTHS):
            raise InputError(f"{place}: unknown key {name!r}. {suggest(name, (*_OF_MASS, *STRENGTHS))}")
        least, most = _OF_MASS.get(name, (-np.inf, np.inf))
        if not least <= ends[0] < ends[1] <= most:
            raise InputError(
                f"{place}: {name} must run from low to high{f', within {least} to {most}' * (name in _OF_MASS)}."
            )
        if name in _OF_MASS and not self._stated(key := name.removesuffix("_shift")):
            raise InputError(f"{place}: no unit's material has a {key}.")
        if len(self._stated(name)) > 1:
            advice = (
                "Move them together with gsi_shift = [-5, 5]."
                if name == "gsi"
                else "Run a job for each case."
            )
            raise InputError(
                f"{place}: the units differ in {name}, so one range cannot serve them all. {advice}"
            )
        record, unit = self.rocks[0].result.record, self.job.model.unit
        if is_stress(name) and record.material:
            strength = np.abs(record.observations.observed).max() * conversion(
                record.material.stress_unit, unit
            )
            if not (ends[1] > 2e-4 * strength and ends[0] < 10 * strength):
                raise InputError(
                    f"{place}: {name} is out of all proportion to the tests. Give it in the model's unit, {unit}."
                )
        if len(self.sources) < len(self.keys):
            raise InputError(
                f"{place}: a finished export cannot be varied. Name its result or formula instead."
            )
        self.parts(self.nominal)
        for end in ends:
            self.parts(Draw(self.nominal.drawn, {name: end}), f"{place}, with {name} = {end:g}")

    def _settings(self, settings: Settings, assumed: Mapping[str, float]) -> Settings:
        material = {
            name: assumed.get(name, value) if name in _OF_MASS else value
            for name, value in (settings.material or {}).items()
        }
        if "gsi" in material:
            material["gsi"] = float(
                np.clip(material["gsi"] + assumed.get("gsi_shift", 0.0), *_OF_MASS["gsi"])
            )
        properties = settings.properties | {
            name: value for name, value in assumed.items() if name in STRENGTHS
        }
        return settings.model_copy(update={"material": material or None, "properties": properties})

    def parts(self, draw: Draw, place: str = "") -> list[Part]:
        drawn = {
            number: own for rock, own in zip(self.rocks, draw.drawn, strict=True) for number in rock.parts
        }
        parts = []
        for number, keys in enumerate(self.keys):
            if number not in self.sources:
                parts.append(part_of(self.job, keys, self.path.parent, self.place))
                continue
            result, settings = self.sources[number]
            try:
                export = prepare(result, self._settings(settings, draw.assumed), False, drawn.get(number))
            except InputError as error:
                raise InputError(
                    f"{place or self.place}: {str(error).removeprefix('--properties: ')}"
                ) from None
            parts.append(Part.of(export, self.job, self.place))
        return parts

    @cached_property
    def draws(self) -> list[Draw]:
        """From a Sobol sequence, which fills the tails more evenly than chance would."""
        vary, draws = self.decision.vary, []
        sequence = scipy.stats.qmc.Sobol(len(vary) + SHARES * len(self.rocks), rng=self.decision.seed)
        with np.errstate(all="ignore"):
            for shares in sequence.random_base2(13).clip(1e-9, 1 - 1e-9):
                each = zip(self.rocks, shares[len(vary) :].reshape(-1, SHARES), strict=True)
                try:
                    drawn = [rock.drawn(own) for rock, own in each]
                except InputError:  # a part of it is not finite
                    continue
                if all(map(Rock.is_physical, self.rocks, drawn)):
                    ranges = zip(vary.items(), shares.tolist(), strict=False)
                    draws.append(
                        Draw(
                            drawn, {name: low + share * (high - low) for (name, (low, high)), share in ranges}
                        )
                    )
                if len(draws) == DRAWS:
                    return draws
        raise InputError(
            f"{self.place}: the result is too uncertain to draw physical laws from. It needs more tests."
        )
