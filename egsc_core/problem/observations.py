"""The specimens' measured columns as one list of observations, with their noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from egsc_core.arrays import Array
from egsc_core.problem import replay_checks
from egsc_core.problem.noise import Noise
from egsc_core.problem.replay_schema import ReplaySpec
from egsc_core.problem.specimens import Specimen


def measurements(specimens: Sequence[Specimen], spec: ReplaySpec) -> dict[str, Any]:
    """The fields of a problem that follow from its specimens."""
    noise = Noise(
        replay_checks.curve_noise(specimens, strains=False),
        "estimated from the scatter of successive readings along the curves",
    )
    declared = [value for test in spec.tests if (value := test.noise or spec.data.noise)]
    if spec.data.noise or len(declared) == len(specimens):
        noise = Noise(spec.data.noise or float(np.median(declared)), "declared", declared=True)
    strain_noise = replay_checks.curve_noise(specimens, strains=True)
    spans = [
        max(
            (
                np.abs(s.columns[n]).max()
                for s in specimens
                for n in s.responses
                if s.loading.readings[n].is_strain == kind
            ),
            default=0.0,
        )
        for kind in (True, False)
    ]
    # A gauge may be far steadier than any model is true. It must not outweigh the stresses for that.
    strain_noise = max(strain_noise, noise.value * spans[0] / (spans[1] or 1.0))
    observed, sd = observations(specimens, noise.value, strain_noise)
    names = [specimen.name for specimen in specimens]
    labels = [
        name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)
    ]
    return {
        "specimens": specimens,
        "noise": noise,
        "strain_noise": strain_noise,
        "observed": observed,
        "sd": sd,
        "groups": {"test": np.repeat(labels, [len(s.loading.strains) * len(s.responses) for s in specimens])},
        "hashes": {label: specimen.digest for label, specimen in zip(labels, specimens, strict=True)},
    }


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
