"""A specimen: its test, its own properties and what was measured, read from a problem's declarations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.materials import Loading, Material, direct_shear, strain_path, triaxial
from egsc_core.materials.loadings import COMPONENTS
from egsc_core.problem import curves
from egsc_core.problem.curve_checks import along_axis, check_curve
from egsc_core.problem.laboratory_files import converted, table_of
from egsc_core.problem.replay_schema import Reading, TestSpec, Units
from egsc_core.problem.tables import Table

# The stresses that each kind of test must state.
_SETTINGS = {
    "uniaxial": (),
    "triaxial": ("confinement",),
    "triaxial-extension": ("confinement",),
    "true-triaxial": ("confinement", "intermediate"),
    "direct-shear": ("normal_stress",),
    "strain-path": ("initial_stress",),
}
_STRAINS, _STRESSES = (tuple(kind + component for component in COMPONENTS) for kind in "es")
_LARGEST_STRAIN = 1.0
_PATH_ROWS = 200


@dataclass(frozen=True, eq=False)
class Specimen:
    name: str
    place: str
    spec: TestSpec
    material: Material
    loading: Loading
    columns: Mapping[str, Array]  # what was driven and measured, in the problem's units and the test's signs
    responses: tuple[str, ...]  # those of the columns that were measured; the stresses come first
    digest: str = ""
    backwards: bool = False  # whether the file ran from the end of the test to its start
    slack: float = 0.0  # the strain that was taken off, as seating
    spiked: bool = False  # whether a wild reading was replaced
    notes: tuple[str, ...] = ()  # what was done in reading it

    @property
    def driven(self) -> str:
        """The column that moves furthest."""
        return max(
            (name for name in self.columns if name not in self.responses),
            key=lambda n: np.abs(self.columns[n]).max(),
        )

    def described(self, units: Units) -> str:
        facts = [f"{self.spec.kind} at {applied_stress(self):.4g}", f"{len(self.loading.strains)} readings"]
        facts += [f"pore pressure {self.spec.pore_pressure:.4g}"] * bool(self.spec.pore_pressure)
        if axis := along_axis(self.spec, self.columns):
            facts.append(f"peak {axis[1].max():.4g} at a strain of {axis[0][axis[1].argmax()]:.3g}")
            facts += (
                [f"modulus {line[0] * units.per_fraction:.4g}"]
                if (line := curves.first_loading(*axis))
                else []
            )
        return "\n    ".join([f"{self.name}: {', '.join(facts)}", *self.notes])

    def read(self, name: str, history: Array, units: Units) -> Array:
        """A column as the laboratory would report it of this history: stresses with the pore pressure in."""
        reading = self.loading.readings[name]
        if reading.is_strain:
            return reading.of(history) * units.per_fraction
        return reading.of(history) - self.spec.pore_pressure * reading.weights[:3].sum() * (
            name != "deviator"
        )


def _channels(kind: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns that drive a test, and those that may be measured in it."""
    if kind == "strain-path":
        return _STRAINS, _STRESSES
    if kind == "direct-shear":
        return ("shear_strain",), ("shear_stress", "normal_strain")
    return ("axial_strain",), ("deviator", "axial_stress", "lateral_strain", "volumetric_strain")


def read_specimen(spec: TestSpec, number: int, material: Material, units: Units, source: str) -> Specimen:
    place = f"{source}, [[tests]] {number}"
    driving, measurable = _channels(spec.kind)
    if unknown := [key for key in spec.columns if key not in (*driving, *measurable)]:
        raise InputError(
            f"{place}, columns: unknown key {unknown[0]!r}. {suggest(unknown[0], (*driving, *measurable))}"
        )
    if bool(spec.file) == bool(spec.path) or (spec.path and spec.kind == "strain-path"):
        raise InputError(
            f"{place}: give a file or, for a laboratory test that is only to be replayed, a path."
        )
    name = spec.label(number)
    if spec.file is None:
        turns = [0.0, *spec.path]
        legs = [np.linspace(a, b, _PATH_ROWS // len(spec.path) + 6)[1:] for a, b in pairwise(turns)]
        return build_specimen(
            spec, name, place, material, {driving[0]: np.concatenate([[0.0], *legs])}, units
        )
    table = table_of(spec, (*driving, *measurable))
    return specimen_from_table(spec, name, f"{place} ({name})", material, table, units)


def specimen_from_table(
    spec: TestSpec, name: str, place: str, material: Material, table: Table, units: Units
) -> Specimen:
    driving, measurable = _channels(spec.kind)
    # Where the test names its measured columns, no other is picked up.
    named = [key for key in measurable if key in spec.columns] if spec.kind != "strain-path" else []
    present = named or [key for key in measurable if key in spec.columns or table.has(key)]
    if "deviator" in present and "axial_stress" in present:
        present.remove("axial_stress")
    readings = {key: spec.columns.get(key) or Reading(column=key) for key in (*driving, *present)}
    table, columns, notes = table.filled([reading.column for reading in readings.values()]), {}, []
    for key, reading in readings.items():
        values, unit = converted(table, reading, key, spec, units)
        columns[key] = (
            -values if spec.compression == "negative" and not key.startswith("shear") else values
        ) + 0.0
        notes += [f"{key} was converted from {unit}"] if unit else []
    if spec.kind == "strain-path" and spec.compression == "negative":
        raise InputError(f"{place}: a strain-path is always in FLAC3D's signs, so it takes no compression.")
    driven = np.abs(columns[driving[0]])
    if backwards := bool(spec.kind != "strain-path" and driven[0] > 0.5 * driven.max() > 5 * driven[-1]):
        columns = {key: values[::-1] for key, values in columns.items()}
        notes.append("the rows run from the end of the test to its start, and were turned round")
    spiked = _mend_spikes(spec, columns, driving[0], notes)
    if spec.consolidation:
        if spec.consolidation >= len(table) - 1:
            raise InputError(f"{place}: consolidation = {spec.consolidation} leaves no readings.")
        columns = {key: values[spec.consolidation :] for key, values in columns.items()}
        notes.append(f"the first {spec.consolidation} readings were left out, as consolidation")
    if spec.consolidation or ((axis := along_axis(spec, columns)) and spec.seating and _starts_behind(*axis)):
        notes.append(f"the strains were counted from the first reading, {columns[driving[0]][0]:.3g}")
        columns = {key: values - values[0] * key.endswith("strain") for key, values in columns.items()}
    build_specimen(spec, name, place, material, columns, units)
    check_curve(spec, columns, material, units, place)
    slack = curves.slack(*axis) if spec.seating and (axis := along_axis(spec, columns)) else 0.0
    if slack:
        columns = _seated(columns, driving[0], slack)
        notes.append(f"a strain of {slack:.3g} was taken off, as seating")
    specimen = build_specimen(spec, name, place, material, columns, units)
    return replace(
        specimen, digest=table.digest, backwards=backwards, slack=slack, spiked=spiked, notes=tuple(notes)
    )


def _mend_spikes(spec: TestSpec, columns: dict[str, Array], driven: str, notes: list[str]) -> bool:
    """Each is replaced, in `columns`, by the mean of its neighbours."""
    before = len(notes)
    for key, values in columns.items() if spec.kind != "strain-path" else ():
        if key != driven and len(rows := curves.spikes(columns[driven], values)):
            notes.append(
                f"{len(rows)} spike(s) in {key}, such as {values[rows[0]]:.4g}, gave way to their neighbours"
            )
            values[rows] = (
                values[rows - 1] + values[np.where(rows + 1 < len(values), rows + 1, rows - 1)]
            ) / 2
    return len(notes) > before


def _starts_behind(strain: Array, stress: Array) -> bool:
    """Whether the gauge read less than nothing before there was any load."""
    line, least = (
        curves.first_loading(strain, stress),
        max(0.05 * stress.max(), 4 * curves.noise_of(strain, stress)),
    )
    return bool(line and -strain[0] * line[0] > least > abs(stress[0]))


def _seated(columns: Mapping[str, Array], driven: str, slack: float) -> dict[str, Array]:
    strain = columns[driven]
    taken = np.sign(strain[np.abs(strain).argmax()]) * np.minimum(
        np.maximum.accumulate(np.abs(strain)), slack
    )
    return {
        key: values - taken if key in (driven, "volumetric_strain") else values
        for key, values in columns.items()
    }


def reduced(specimen: Specimen) -> Specimen:
    """The rows that a selection fits: none of the seating or of a snap-back, and only as many as the curve needs."""
    if (axis := along_axis(specimen.spec, specimen.columns)) is None:
        return specimen
    strain, stress = axis
    kept = curves.envelope(strain) if specimen.spec.snap_back == "drop" else np.ones(len(strain), dtype=bool)
    if specimen.slack:
        kept[: np.argmax(stress >= 0.2 * stress.max())] = False
    rows, values = curves.thinned(strain[kept], [specimen.columns[name][kept] for name in specimen.responses])
    if len(rows) == len(strain):
        return specimen
    rows = np.flatnonzero(kept)[rows]
    columns = {key: column[rows] for key, column in specimen.columns.items()} | dict(
        zip(specimen.responses, values, strict=True)
    )
    return replace(
        specimen, columns=columns, loading=replace(specimen.loading, strains=specimen.loading.strains[rows])
    )


def build_specimen(
    spec: TestSpec, name: str, place: str, material: Material, columns: Mapping[str, Array], units: Units
) -> Specimen:
    if not spec.drained:
        raise InputError(
            f"{place}: undrained tests are refused, since the pore pressure would have to be modelled."
        )
    for key in ("confinement", "intermediate", "normal_stress", "initial_stress"):
        if (getattr(spec, key) is None) == (key in _SETTINGS[spec.kind]):
            raise InputError(
                f"{place}: a {spec.kind} test {'takes no' if getattr(spec, key) is not None else 'needs'} {key}."
            )
    driving = _channels(spec.kind)[0]
    strains = np.array([columns[key] for key in driving]).T / units.per_fraction
    if (largest := np.abs(strains).max()) > _LARGEST_STRAIN:
        raise InputError(
            f"{place}: the strain reaches {largest * units.per_fraction:g}, which is impossible as a "
            f'{units.strain}. If the laboratory reported percent, set strain = "%" in [units].'
        )
    loading = replace(_loading(spec, strains, place), substeps=spec.substeps, attributes=spec.attributes)
    responses = tuple(key for key in columns if key not in driving)
    own = material.updated(spec.properties, place)
    return Specimen(name, place, spec, own, loading, columns, responses)


def _loading(spec: TestSpec, strains: Array, place: str) -> Loading:
    """With the pore pressure taken off every normal stress."""
    pore = spec.pore_pressure
    if spec.initial_stress:
        return strain_path(strains, np.array(spec.initial_stress) + pore * (np.arange(6) < 3))
    driven = strains[:, 0]
    peak = driven[np.abs(driven).argmax()]
    if spec.normal_stress is not None:
        return direct_shear(driven, spec.normal_stress - pore)
    if (peak < 0) != (spec.kind == "triaxial-extension") and spec.kind != "uniaxial":
        raise InputError(
            f"{place}: the axial strain is mostly {'negative' if peak < 0 else 'positive'}, which does not suit a "
            f"{spec.kind} test. Compression is positive, unless you add compression = 'negative'."
        )
    if (confinement := (spec.confinement or 0.0) - pore) < -0.01 * abs(pore):
        raise InputError(
            f"{place}: the effective confinement is {confinement:g}. Give pressures as positive."
        )
    if spec.intermediate is not None and spec.intermediate - pore < confinement:
        raise InputError(f"{place}: the intermediate stress {spec.intermediate:g} is below the confinement.")
    return triaxial(driven, confinement, None if spec.intermediate is None else spec.intermediate - pore)


def variation(specimen: Specimen, stress: float, strain: float, units: Units) -> Specimen:
    """The same test, unmeasured, at another total confinement (or normal stress, or pressure) and reach."""
    spec = specimen.spec
    if spec.initial_stress:
        shift = (stress - applied_stress(specimen)) * (np.arange(6) < 3)
        changes: dict[str, object] = {
            "initial_stress": tuple((np.array(spec.initial_stress) - shift).tolist())
        }
    elif spec.normal_stress is not None:
        changes = {"normal_stress": stress}
    else:
        changes = {"confinement": stress, "kind": "triaxial" if spec.kind == "uniaxial" else spec.kind}
        if spec.intermediate is not None:
            changes["intermediate"] = spec.intermediate + stress - applied_stress(specimen)
    stretch = strain / np.abs(specimen.columns[specimen.driven]).max()
    columns = {
        key: values * stretch for key, values in specimen.columns.items() if key not in specimen.responses
    }
    of_file = ("columns", "compression", "consolidation", "area_mm2", "diameter_mm", "length_mm")
    changed = spec.model_copy(update=changes | {key: TestSpec.model_fields[key].default for key in of_file})
    return build_specimen(changed, specimen.name, specimen.place, specimen.material, columns, units)


def applied_stress(specimen: Specimen) -> float:
    """The total confinement, normal stress or initial pressure, compression positive."""
    spec = specimen.spec
    return (
        -sum(spec.initial_stress[:3]) / 3
        if spec.initial_stress
        else spec.normal_stress or spec.confinement or 0.0
    )
