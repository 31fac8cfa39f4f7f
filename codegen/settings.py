"""What the user states about an export. The command's options and a job's keys have these names."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from codegen.text import checked_name
from egsc_core.errors import suggest
from egsc_core.materials.material import SLOTS
from egsc_core.problem.schema import Positive, Section
from egsc_core.units import PASCALS, StressUnit

MAX_KNOTS = 20_000


def _pairs(value: Any) -> Any:
    """ "a=1, b=2" or a list of such, as a dictionary."""
    if not isinstance(value, str | list):
        return value
    items = value.split(",") if isinstance(value, str) else value
    if wrong := [item for item in items if not isinstance(item, str) or "=" not in item]:
        raise ValueError(f"expected NAME=VALUE, but found {wrong[0]!r}.")
    return {name.strip(): given.strip() for name, _, given in (item.partition("=") for item in items)}


def _material(value: Any) -> Any:
    if isinstance(value, str) and "=" not in value:
        if value.strip().lower() != "intact":
            raise ValueError(
                f"found {value!r}. Give intact, or a rock mass's factors, as cohesion=0.3,friction=0.8."
            )
        return None
    return _pairs(value)


def _unit(value: Any) -> Any:
    # MPa is not mPa, but nobody means a millipascal.
    return (
        {unit.lower(): unit for unit in PASCALS}.get(value.lower(), value)
        if isinstance(value, str)
        else value
    )


def _strength(keyword: str) -> str:
    if keyword not in SLOTS:
        raise ValueError(f"{keyword!r} is not a strength property. {suggest(keyword, SLOTS)}")
    return keyword


def _ranges(value: Any) -> Any:
    pairs = _pairs(value)
    if not isinstance(pairs, dict):
        return pairs
    return {name: ends.split(":") if isinstance(ends, str) else ends for name, ends in pairs.items()}


def _residuals(value: Any) -> Any:
    """A bare value, under the empty name, is for the only law."""
    values = value if isinstance(value, list | dict) else [value]
    return _pairs(
        [each if "=" in str(each) else f"={each}" for each in values] if isinstance(values, list) else values
    )


Unit = Annotated[StressUnit, BeforeValidator(_unit)]
Name = Annotated[str, AfterValidator(checked_name)]
# None is the intact material.
RockMass = Annotated[dict[str, Annotated[float, Field(ge=0)]] | None, BeforeValidator(_material)]


class Settings(Section):
    unit: Unit  # of stress, in the model
    material: RockMass
    calibration_length: Literal["none"]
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
    domain: Annotated[dict[str, tuple[float, float]], BeforeValidator(_ranges)] = {}
    property: Annotated[str, AfterValidator(_strength)] | None = None
    law_unit: Unit | None = None
    bind: Annotated[dict[str, str | float], BeforeValidator(_pairs)] = {}
    scale: Positive = 1.0
    stresses: list[str] = []  # of a function: which of its variables and its response are stresses
