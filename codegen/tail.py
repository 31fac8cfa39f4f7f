"""What a law does beyond its evidence. FLAC3D holds a table's last value, and so does a callback."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from codegen.law import STATE, Law, is_angle
from egsc_core.errors import InputError, suggest
from egsc_core.formula import constant
from egsc_core.formula.tree import ZERO, call, substitute

# A law is falling steeply if, at its last slope, a second such range of strain would add this share to its fall.
_STEEP = 0.25
_LAST = 0.01  # the share of the range over which that slope is taken


def with_tails(law: Law, residuals: Mapping[str, float]) -> tuple[Law, dict[str, float]]:
    """Each law made constant in the end, and the plastic strain at which a law in that alone becomes so."""
    softening = [keyword for keyword, formula in law.formulas.items() if "kappa" in formula.variables]
    declared = {
        (key or softening[0] if len(softening) == 1 else key): value for key, value in residuals.items()
    }
    if unknown := set(declared) - set(softening):
        raise InputError(
            f"--residual PROPERTY=VALUE needs a law in plastic strain. {suggest(min(unknown), softening)}"
        )
    ends = {}
    for keyword in softening:
        law, ends[keyword] = _with_tail(law, keyword, declared.get(keyword))
    return law, ends


def _starts_above(law: Law, keyword: str, residual: float) -> bool:
    return law.formulas[keyword].variables == {"kappa"} and law.values(keyword, np.zeros(1))[0] >= residual


def _with_tail(law: Law, keyword: str, residual: float | None) -> tuple[Law, float]:
    formula, kappa, verified = law.formulas[keyword], STATE["kappa"], law.domain["kappa"][1]
    last, unit = min(law.reached, verified), "degrees" if is_angle(keyword) else law.unit
    strains = np.append(np.linspace(0, (1 - _LAST) * last, 200), last)
    stresses = list(product(*(np.linspace(*law.domain.get(name, (0.0, 0.0)), 3) for name in ("s3", "sn"))))
    curves = np.array([law.values(keyword, strains, *at) for at in stresses])
    peaks, final = curves.max(axis=1), curves[:, -1]
    rates = (curves[:, -2] - final) / _LAST  # of fall, per range of strain
    # A fall of less than 1% is no softening, however it ends.
    steep = not law.extrapolated and bool(
        (rates > np.maximum(_STEEP * (peaks - final), 0.01 * np.abs(peaks))).any()
    )
    if residual is not None and residual >= peaks.max() and not law.extrapolated:
        raise InputError(
            f"--residual {residual:g} is not below the peak {keyword} of {peaks.max():.4g}. Give it in {unit}."
        )
    if steep and residual is None and final.max() > 1e-9 * peaks.max():
        raise InputError(
            f"The {keyword} is still falling steeply where its evidence ends, at a plastic strain of {last:.3g} and "
            f"a value of {final.min():.4g} {unit}, and FLAC3D would hold it there. Declare where it stops: "
            f"--residual {keyword}=VALUE, in {unit}."
        )
    if steep and residual is not None:  # a law that comes down to the residual by itself needs no tangent
        lowest = np.array([law.values(keyword, np.array([verified]), *at)[0] for at in stresses])
        steep = bool((lowest > residual + 0.01 * (peaks - residual)).any())
    end = last if steep else verified
    held = substitute(formula, {"kappa": call("min", kappa, constant(end))})
    text = f"Beyond a plastic strain of {end:.4g}, {keyword} keeps its value."
    if steep and residual is not None:
        there, before = (substitute(formula, {"kappa": constant(strain)}) for strain in strains[:-3:-1])
        held += call("min", there - before, ZERO) * call("max", kappa / last - 1, ZERO) / _LAST
        text = f"Beyond a plastic strain of {last:.4g}, where its evidence ends, {keyword} goes on along its tangent."
        end = last * (
            1 + float(np.max(np.maximum(final - residual, 0) / np.maximum(rates, 1e-3 * rates.max())))
        )
    if residual is not None:
        # The floor lifts neither a rise to the peak, nor a peak that is lower at some confinement.
        summit = call("min", kappa, constant(min(strains[curves.argmax(axis=1)].min(), end)))
        floor = call("min", substitute(formula, {"kappa": summit}), constant(residual))
        held = call("max", held, constant(residual) if _starts_above(law, keyword, residual) else floor)
        text += f" In the tested material its fall stops at {residual:g} {unit}, a residual that the user DECLARED."
    return replace(law, formulas={**law.formulas, keyword: held}).noting("Tail", text), end
