"""What the user states about an export. The command's options and a job's keys have these names."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from codegen.text import checked_name
from egsc_core.errors import suggest
from egsc_core.materials.material import SLOTS
from egsc_core.problem.schema import Positive, Ranges, Section, as_pairs
from egsc_core.units import PASCALS, StressUnit

MAX_KNOTS = 20_000


def _material(value: Any) -> Any:
    if isinstance(value, str) and "=" not in value:
        if value.strip().lower() != "intact":
            raise ValueError(
                f"found {value!r}. Give intact, gsi=60,disturbance=0 or factors such as cohesion=0.3."
            )
        return None
    return as_pairs(value)


def _unit(value: Any) -> Any:
    # MPa is not mPa, but nobody means a millipascal.
    return (
        {unit.lower(): unit for unit in PASCALS}.get(value.lower(), value)
        if isinstance(value, str)
        else value
    )


def _length(value: Any) -> Any:
    try:
        return word if (word := str(value).strip().lower()) in ("none", "recorded") else float(word)
    except ValueError:
        raise ValueError(
            f"found {value!r}. Give a number in the model's unit of length, recorded or none."
        ) from None


def _strength(keyword: str) -> str:
    if keyword not in SLOTS:
        raise ValueError(f"{keyword!r} is not a strength property. {suggest(keyword, SLOTS)}")
    return keyword


def _residuals(value: Any) -> Any:
    """A bare value, under the empty name, is for the only law."""
    values = value if isinstance(value, list | dict) else [value]
    return as_pairs(
        [each if "=" in str(each) else f"={each}" for each in values] if isinstance(values, list) else values
    )


Unit = Annotated[StressUnit, BeforeValidator(_unit)]
Name = Annotated[str, AfterValidator(checked_name)]
# None is the intact material.
RockMass = Annotated[dict[str, Annotated[float, Field(ge=0)]] | None, BeforeValidator(_material)]


class Settings(Section):
    unit: Unit  # of stress, in the model
    material: RockMass
    calibration_length: Annotated[
        Literal["none", "recorded"] | Positive, BeforeValidator(_length)
    ]  # in the model's unit of length
    confinement: Positive | None = None  # the most that matters in the model, for GSI
    properties: Annotated[
        dict[str, float], BeforeValidator(as_pairs)
    ] = {}  # other strengths to set, in its unit
    group: Name | None = None
    slot: Name | None = None
    elastic: bool = False
    assumed: bool = False
    provisional: bool = False
    residual: Annotated[dict[str, Annotated[float, Field(ge=0)]], BeforeValidator(_residuals)] = {}
    tolerance: Annotated[float, Field(ge=1e-7, le=0.1)] = 0.001
    knots: Annotated[int, Field(ge=2, le=MAX_KNOTS)] | None = None
    tab: bool = False
    csv: bool = False
    # For a typed formula, or the law of a problem on a table.
    formula: str | None = None
    also: Annotated[dict[Annotated[str, AfterValidator(_strength)], str], BeforeValidator(as_pairs)] = {}
    domain: Ranges = {}
    property: Annotated[str, AfterValidator(_strength)] | None = None
    law_unit: Unit | None = None
    bind: Annotated[dict[str, str | float], BeforeValidator(as_pairs)] = {}
    scale: Positive = 1.0
    stresses: list[str] = []  # of a function: which of its variables and its response are stresses
