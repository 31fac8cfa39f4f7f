"""Evolutionary search on the baseline's residual, by pyoperon."""

import numpy as np

from egsc_core.problem import Correction
from egsc_core.sources.brief import Brief, SourceError
from egsc_core.sources.lifting import ScaledResidual

_POPULATION, _GENERATIONS = 150, 20


class Operon:
    name = "operon"
    repeatable = True

    def propose(self, brief: Brief) -> list[Correction]:
        if brief.effort < 0.5 or not any(frame.operator == "add" for frame in brief.frames):
            return []
        try:
            from pyoperon.sklearn import SymbolicRegressor
        except ImportError as error:
            raise SourceError(f"pyoperon cannot be imported on this machine ({error})") from None
        residual = ScaledResidual(brief)
        if not np.ptp(residual.values):
            return []
        engine = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,constant,variable,exp,log,tanh,sqrt,square",
            objectives=["r2", "length"],
            max_length=13,
            population_size=_POPULATION,
            generations=round(_GENERATIONS * brief.effort),
            optimizer_iterations=8,
            uncertainty=[float(np.median(residual.sd))],
            n_threads=1,
            random_state=int(brief.rng.integers(2**31)),
        )
        try:
            with np.errstate(all="ignore"):
                engine.fit(residual.inputs, residual.values)
        except (ValueError, RuntimeError) as error:
            raise SourceError(f"pyoperon failed: {error}") from None
        names = [f"x{index}" for index in range(len(brief.domain.names))]
        front = sorted(engine.pareto_front_, key=lambda model: model["minimum_description_length"])
        texts = [engine.get_model_string(model["tree"], 9, names) for model in front if model["variables"]]
        return residual.corrections(texts, names, self.name)
