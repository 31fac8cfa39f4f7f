"""Synthetic laws in the manner of rock and soil mechanics and other fields, in engineering units.

The forms follow the textbook relations that they are named for; the numbers are ours. The defaults of egsc
were tuned on `TUNING`. `HELD_OUT` is for reporting only.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from benchmarks.families.cases import Law, Range
from egsc_core.arrays import Array


def _law(
    name: str, baseline: str, truth: str | Callable[..., Array], shape: str = "", **ranges: Range
) -> Law:
    """In `shape`, +x and -x declare monotonicity in x, and 0 that the law is not negative."""
    words = shape.split()
    constraints = {
        "min": 0 if "0" in words else None,
        "increasing": [word[1:] for word in words if word[0] == "+"],
        "decreasing": [word[1:] for word in words if word[0] == "-"],
    }
    return Law(name, baseline, truth, ranges, constraints)


def _numbered(first: int, *laws: Law) -> tuple[Law, ...]:
    """Each law gets its own seeds, and in turn a noise of 0.8%, 1.5% or 2.5% of the baseline's error."""
    return tuple(
        replace(law, index=first + i, share=(0.008, 0.015, 0.025)[i % 3]) for i, law in enumerate(laws)
    )


def _jaeger(beta: Array, s3: Array) -> Array:
    """Sliding on a plane of weakness, capped by the intact rock's strength."""
    angle, friction = np.radians(beta), np.tan(np.radians(28))
    sliding = 2 * (6 + s3 * friction) / np.maximum((1 - friction / np.tan(angle)) * np.sin(2 * angle), 1e-9)
    return s3 + np.minimum(sliding, 70 + 3 * s3)


# fmt: off
TUNING = _numbered(
    10,
    _law("Hoek-Brown envelope", "80 + 4.2*s3", "s3 + sqrt(12*80*s3 + 80**2)", "0 +s3", s3=(0, 0, 25, 60)),
    _law("Barton shear strength", "0.7*sn", "sn*tan(radians(30 + jrc*log10(100/sn)))", "0 +sn +jrc", sn=(0.5, 0.5, 5, 12), jrc=(2, 4, 10, 14)),
    _law("Bandis closure", "0.02*sn", "sn*0.25/(8*0.25 + sn)", "0 +sn", sn=(0, 0, 6, 18)),
    _law("Norton-Bailey creep", "0.002*s + 1e-5*s*t", "0.002*s + 2e-5*s**2.4*t**0.35", "0 +s +t", s=(5, 8, 20, 30), t=(0, 1, 200, 500)),
    _law("Burgers creep", "s/20 + s*t/9000", "s/20 + s*t/4000 + s/45*(1 - exp(-t/35))", "0 +s +t", s=(5, 10, 25, 40), t=(0, 0, 120, 300)),
    _law("Kozeny-Carman", "40*n*d", "900*d**2*n**3/(1 - n)**2", "0 +n +d", n=(0.15, 0.2, 0.35, 0.45), d=(0.1, 0.2, 0.6, 0.9)),
    _law("Arrhenius creep rate", "0.02*s", "4e4*s**1.8*exp(-5200/T)", "0 +s +T", s=(2, 4, 12, 16), T=(290, 300, 370, 400)),
    _law("van Genuchten retention", "0.42*exp(-h/400)", "0.06 + 0.36*(1 + (0.02*h)**1.9)**(-0.474)", "0 -h", h=(0, 0, 180, 500)),
    _law("modulus reduction", "1/(1 + g/0.1)", "1/(1 + (g/(0.035*(p/100)**0.35))**0.92)", "0 -g", g=(0, 0, 0.15, 0.4), p=(25, 50, 250, 500)),
    _law("dilation peak", "12 - 0.2*s3", "(45*exp(-0.08*s3))*(exp(-30*k) - exp(-300*k))", "0", k=(0, 0, 0.025, 0.06), s3=(0, 1, 12, 25)),
    _law("anisotropic strength", "110 + 4*s3", "110 + 4*s3 - 38*cos(radians(2*(beta - 32)))", "0 +s3", beta=(0, 0, 60, 90), s3=(0, 0, 15, 40)),
    _law("rock mass modulus", "0.5*gsi", "60*(0.02 + (1 - D/2)/(1 + exp((60 + 15*D - gsi)/11)))", "0 +gsi -D", gsi=(10, 25, 70, 90), D=(0, 0, 0.6, 1)),
    _law("thermal threshold", "150 - 0.02*T", "150 - 0.02*T - 0.16*max(T - 320, 0)", "0 -T", T=(20, 20, 550, 900)),
    _law("rate effect", "100 + 2*log(r)", "100 + 2*log(r) + 3.5*r**0.55", "0 +r", r=(0.1, 0.1, 90, 250)),
    _law("water weakening", "90 - 4*w + 5*s3", "52 + 38*exp(-0.9*w) + 5*s3 - 0.03*s3**2", "0 -w +s3", w=(0, 0, 3, 7), s3=(0, 0, 18, 40)),
    _law("compaction curve", "17 + 0.001*E", "15.5 + 0.0008*E + 2.6*exp(-((w - 14)/5)**2)", "0", w=(4, 7, 18, 26), E=(300, 600, 1800, 2700)),
    _law("small-strain stiffness", "60 + 0.4*p", "7*(2.17 - e)**2/(1 + e)*sqrt(p)*ocr**0.2", "0 +p -e +ocr", p=(20, 50, 300, 600), e=(0.4, 0.55, 0.85, 1.1), ocr=(1, 1, 4, 8)),
    _law("pillar strength", "50*(0.64 + 0.36*w/h)", "0.42*ucs*w**0.46/h**0.66*1.6", "0 +w -h +ucs", w=(3, 5, 14, 22), h=(2, 2.5, 5, 7), ucs=(40, 60, 130, 180)),
    _law("blast vibration", "20*Q/R", "1140*(R/sqrt(Q))**-1.6", "0 +Q -R", R=(40, 60, 200, 300), Q=(10, 20, 120, 200)),
    _law("four effects on strength", "60 + 4*s3", "60 + 4*s3 + 9*sqrt(s3) - 0.04*T - 14*(1 - exp(-0.7*w)) - 0.9*n", "0 +s3", s3=(0, 0, 20, 40), T=(20, 20, 250, 450), w=(0, 0, 3, 6), n=(1, 2, 10, 18)),
    _law("penetration rate", "0.01*F", "0.004*F**1.3*rpm*exp(-ucs/120)/(1 + 0.8*js)", "0 +F", F=(100, 140, 240, 300), rpm=(3, 4, 8, 11), ucs=(40, 60, 160, 240), js=(0.1, 0.2, 1, 2)),
    _law("well drawdown", "0.3*log(1 + t)", lambda t, r: 0.8 * special.exp1(r**2 / (900 * t)), "0 +t -r", t=(0.5, 1, 20, 50), r=(10, 15, 50, 90)),
    _law("chloride ingress", "exp(-x/30)", lambda x, t: special.erfc(x / (2 * np.sqrt(18 * t))), "0 -x +t", x=(0, 0, 35, 70), t=(2, 4, 25, 50)),
    _law("tunnel face profile", "0.3 + 0.05*x", "1 - (1 - exp(-0.15*rp)/3)*exp(-1.5*x/rp)", "0 +x", x=(0, 0, 3.5, 8), rp=(1, 1.2, 2.6, 4)),
    _law("slip weakening", "0.85*sn", "sn*(0.6 + 0.25*exp(-(u/2.5)**1.5)) + 0.4", "0 +sn -u", sn=(1, 2, 10, 18), u=(0, 0, 4.5, 10)),
    _law("damped vibration", "5*exp(-t)", "5*exp(-0.55*t)*cos(2.6*t)", t=(0, 0, 3.2, 6)),
    _law("substrate inhibition", "8*S/(3 + S)", "11*S/(4 + S + S**2/25)", "0", S=(0, 0, 22, 50)),
    _law("fatigue damage", "1e-4*N*r", "1e-4*N*r + 0.09*r**3*log(1 + N/40)", "0 +N +r", N=(0, 0, 900, 2500), r=(0.3, 0.4, 0.75, 0.9)),
    _law("stress-dependent aperture", "120 - 2*sn", "25 + 95*exp(-0.16*sn) + 7*max(u - 1.5, 0)", "0 -sn +u", sn=(0, 0, 14, 30), u=(0, 0, 4.5, 9)),
    _law("bearing factor", "0.6*phi", "exp(pi*tan(radians(phi)))*tan(radians(45 + phi/2))**2", "0 +phi", phi=(10, 15, 33, 40)),
)

HELD_OUT = _numbered(
    100,
    _law("generalised Hoek-Brown", "20 + 3*s3", "s3 + 100*(12*exp((gsi - 100)/28)*s3/100 + exp((gsi - 100)/9))**0.51", "0 +s3 +gsi", s3=(0.5, 1, 12, 25), gsi=(30, 40, 70, 85)),
    _law("plane of weakness", "70 + 4*s3", _jaeger, "0 +s3", beta=(20, 35, 75, 88), s3=(0, 0, 12, 25)),
    _law("Duncan-Chang curve", "30*e*(s3/100)**0.5", "e/(1/(400*(s3/100)**0.5) + e/(3.2*s3))", "0 +e +s3", e=(0, 0, 4, 10), s3=(50, 100, 300, 500)),
    _law("preconsolidation", "1.1 - 0.05*log10(p)", "1.1 - 0.05*log10(p) - 0.3*max(log10(p/180), 0)", "0 -p", p=(10, 10, 600, 1600)),
    _law("size effect", "120 - 0.1*d", "135/sqrt(1 + d/140) + 12", "0 -d", d=(20, 25, 220, 600)),
    _law("tertiary creep", "0.2 + 0.004*t", "0.2 + 0.25*(1 - exp(-t/12)) + 0.002*t + 0.01*exp(t/42)", "0 +t", t=(0, 0, 130, 200)),
    _law("Ryshkewitch porosity", "200*(1 - 2.2*n)", "230*exp(-6.5*n)*(d/0.3)**-0.4", "0 -n -d", n=(0.01, 0.03, 0.17, 0.3), d=(0.1, 0.15, 0.6, 1)),
    _law("velocity under pressure", "4.2 + 0.004*p", "5.1 + 0.0022*p - 1.1*exp(-p/22) - 0.0011*T", "0 +p -T", p=(0, 0, 70, 180), T=(20, 20, 180, 350)),
    _law("settlement trough", "25*exp(-x/15)", "420/z*exp(-x**2/(2*(0.5*z)**2))", "0 -x", x=(0, 0, 18, 35), z=(10, 14, 24, 32)),
    _law("rate and state friction", "0.6", "0.6 + 0.011*log(v) + 0.015*log(1 + th/4)", "0 +v +th", v=(0.1, 0.3, 30, 100), th=(0, 0, 120, 400)),
    _law("freeze-thaw decay", "75 - 0.2*N", "75*exp(-0.012*N*S**2)", "0 -N", N=(0, 0, 50, 120), S=(0.2, 0.3, 0.8, 1)),
    _law("swelling", "4 - 0.004*p", "0.09*pi_*log10(900/p)", "0 -p +pi_", p=(10, 20, 250, 700), pi_=(10, 15, 40, 60)),
    _law("Forchheimer flow", "12*v", "12*v*(0.5/b)**2 + 55*v**2/b", "0 +v -b", v=(0, 0, 0.35, 0.8), b=(0.3, 0.4, 0.8, 1.2)),
    _law("Archie resistivity", "rw/n", "0.8*rw/(n**1.9*sw**2.1)", "0 +rw -n -sw", rw=(0.1, 0.2, 0.7, 1), n=(0.12, 0.16, 0.3, 0.38), sw=(0.4, 0.55, 0.95, 1)),
    _law("Bolton's dilatancy", "33 + 6*dr", "33 + 3*max(dr*(10 - log(p)) - 1, 0)", "0 +dr -p", dr=(0.15, 0.3, 0.75, 1), p=(20, 50, 500, 1500)),
    _law("Weibull damage", "30*e", "30*e*exp(-(e/(4 + 0.12*s3))**3)", "0", e=(0, 0, 5, 7.5), s3=(0, 2, 18, 30)),
    _law("shotcrete maturity", "8*log(1 + t)", "42*exp(0.25*(1 - sqrt(28/(t*(T + 10)/30))))", "0 +t +T", t=(0.5, 1, 12, 28), T=(5, 10, 25, 35)),
    _law("bolt pull-out", "45*L", "190*tanh(0.55*L)*(d/25)**1.5", "0 +L +d", L=(0.2, 0.3, 2.4, 5), d=(16, 20, 28, 36)),
    _law("slope factor of safety", "1.2*tan(radians(phi))/tan(radians(a))", "c/(19*z*sin(radians(a))*cos(radians(a))) + tan(radians(phi))/tan(radians(a))", "0 +c +phi -z", c=(0, 4, 20, 30), phi=(20, 25, 35, 42), a=(18, 24, 38, 45), z=(2, 3, 7, 10)),
    _law("sum of site effects", "2 + 0.027*z", "2 + 0.027*z + 6*(1 - exp(-z/250)) + 0.12*E + 3*exp(-f/80)", "0 +z", z=(0, 20, 600, 1300), E=(10, 20, 55, 80), f=(0, 0, 220, 450)),
    _law("heat in a cylinder", "exp(-4*fo)", lambda fo: (4 / special.jn_zeros(0, 60)[:, None] ** 2 * np.exp(-special.jn_zeros(0, 60)[:, None] ** 2 * fo)).sum(axis=0), "0 -fo", fo=(0.002, 0.004, 0.2, 0.6)),
    _law("Green-Ampt infiltration", "0.9*t + 2", lambda t, k: -8 * (1 + special.lambertw(-np.exp(-1 - k * t / 8), -1).real), "0 +t +k", t=(0.05, 0.1, 5, 12), k=(0.2, 0.4, 1.3, 2)),
    _law("resonance", "1 + r**2", "1/sqrt((1 - r**2)**2 + (2*0.22*r)**2)", "0", r=(0, 0, 1.3, 2.2)),
    _law("sphere drag", "24/Re", "24/Re*(1 + 0.15*Re**0.687)", "0 -Re", Re=(2, 3, 120, 400)),
    _law("Gompertz growth", "0.8*t", "48*exp(-4.5*exp(-0.11*t))", "0 +t", t=(0, 0, 26, 55)),
    _law("bed-load threshold", "2*th", "8*max(th - 0.047, 0)**1.5", "0 +th", th=(0, 0, 0.16, 0.35)),
)
# fmt: on
