"""Cycling a model: the choice of scheme, callbacks, relaxation and the limits of a solve."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.materials import stress_update as su
from flac_bridge.standin.balance import RATIOS, Balance
from flac_bridge.standin.driven import Driven
from flac_bridge.standin.fish.values import truth
from flac_bridge.standin.model import Callback
from flac_bridge.standin.plane import Plane
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.zone_kernels import FAULTS, Materials, initialise

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

EVENTS = {
    "solve_start": "start",
    "zone_stress": "before",
    "zone_stress_complete": "after",
    "zone_eom": "after",
    "zone_eom_complete": "after",
    "solve_complete": "end",
}
_BETWEEN_CHECKS = 50  # cycles
_BETWEEN_REPORTS = 1000


def moment(point: float | str) -> str:
    return EVENTS[point] if isinstance(point, str) else "before" if point <= 0 else "after"


class Cycler:
    scheme: Driven | Plane
    zones: Materials

    def __init__(self, session: Session) -> None:
        self.session, self.running = session, False
        self.last: Balance | None = None

    def balance(self) -> Balance:
        """As of the last cycle, or with none since the last change, of the stresses as they stand."""
        if self.last is None:
            if not self.running:
                self._prepare()
                self.scheme.step(self.zones, 0)
            self.last = self.scheme.balance()
        return self.last

    def _prepare(self) -> None:
        model = self.session.model
        zones, live = model.grid.zones, np.flatnonzero(model.live)
        if model.dynamic and not (model.timestep and (zones.density[live] > 0).all()):
            raise Refusal("dynamic mode needs a density, and on the stand-in, model dynamic timestep fix.")
        if zones.length[live].any():
            raise Refusal("the stand-in does not know how FLAC3D applies length-calibration.")
        if any(model.gravity) and not (zones.density[live] > 0).all():
            raise Refusal("with gravity, every zone needs a density.")
        zones.stale |= model.tables.edited & (zones.tables > 0) & (np.arange(8) % 4 != su.TENSION)
        model.tables.edited = False
        self._gather()
        self._check_tables()
        self._initialise()
        driven = model.grid.gridpoints.fixed[zones.corners[live]].all() and not len(model.lining)
        self.scheme = Driven(model) if driven else Plane(model)
        if (points := self.scheme.shares.shape[1]) != zones.shares.shape[1]:
            if np.ptp(zones.stress, axis=1).max(initial=0.0) > 1e-9 * np.abs(zones.stress).max(initial=0.0):
                raise Refusal(
                    "the stand-in cannot carry uneven stresses between driven zones and plane strain."
                )
            zones.stress = np.repeat(zones.stress[:, :1], points, axis=1)
            zones.state = np.repeat(zones.state[:, :1], points, axis=1)
        zones.shares = np.ascontiguousarray(self.scheme.shares)
        self._gather()
        self.layout = self._layout()

    def _gather(self) -> None:
        model = self.session.model
        zones, live = model.grid.zones, np.flatnonzero(model.live)
        own = (
            zones.properties,
            zones.stress,
            zones.state,
            zones.shares,
            zones.kappa,
            zones.tables,
            zones.stale,
        )
        self.zones = Materials(live, *own, *model.tables.packed(np.unique(zones.tables[live])))

    def _layout(self) -> tuple[bytes, ...]:
        grid = self.session.model.grid
        return grid.zones.model.tobytes(), grid.gridpoints.fixed.tobytes(), grid.zones.tables.tobytes()

    def _check_tables(self) -> None:
        """Every value that a table can give must be one that FLAC3D takes."""
        model, zones = self.session.model, self.zones
        for slot in range(8):
            for number in np.unique(zones.tables[zones.live, slot]).tolist():
                values = zones.points[zones.first[number] : zones.first[number + 1], 1]
                if (slot % 4 != su.DILATION and (values < 0).any()) or (
                    slot % 4 == su.FRICTION and (values >= 90).any()
                ):
                    raise Refusal(f"the table {model.tables.names[number]!r} holds an impossible strength.")

    def _initialise(self) -> None:
        zone, fault = initialise(self.zones)
        if fault:
            raise Refusal(f"zone {self.session.model.grid.zones.ids[zone]}: {FAULTS[fault]}.")

    def _due(self) -> list[tuple[Callback, bool]]:
        """Each callback, and whether it is Python's, in the order of their points."""
        both = [(each, False) for each in self.session.model.callbacks]
        both += [(each, True) for each in self.session.python.callbacks]
        return sorted(both, key=lambda each: 0.0 if isinstance(each[0].point, str) else each[0].point)

    def _wait(self, callback: Callback) -> int:
        """The cycles until its turn, which is 0 now."""
        return -(self.session.model.cycle + (moment(callback.point) == "before")) % callback.interval

    def _call_back(self, when: str) -> None:
        session, called = self.session, False
        for callback, in_python in self._due():
            if moment(callback.point) == when and (when in ("start", "end") or not self._wait(callback)):
                (session.python.call if in_python else session.fish.call)(callback.name)
                called = True
        if called and (session.model.tables.edited or self._layout() != self.layout):
            self._prepare()
        elif called:
            self._initialise()
            self.scheme.forget()

    def _stride(self, *stops: int) -> int:
        """The cycles that can be taken before anything else must happen."""
        model = self.session.model
        periodic = [each for each, _ in self._due() if moment(each.point) in ("before", "after")]
        gaps = [self._wait(each) or each.interval for each in periodic]
        gaps += [stop - model.cycle for stop in stops if stop > model.cycle]
        return 1 if any(each.moving for each in model.relaxations) else min(gaps)

    def _relax(self) -> bool:
        """Says whether any zones were still fading in this cycle."""
        model = self.session.model
        moving = [each for each in model.relaxations if each.moving]
        changed = [each.advance(model.grid.zones, self.balance().ratios["ratio-average"]) for each in moving]
        if any(each.factor == 0 for each in moving):
            model.relaxations = [each for each in model.relaxations if each.factor]
            self._prepare()
        elif any(changed) and any(model.gravity):
            self.scheme.reload()
        return bool(moving)

    def solve(self, limits: Mapping[str, float], together: bool = False, halt: str = "") -> None:
        """Until one limit is met or, if `together`, all are. `halt` names a FISH function that is one more."""
        session, model = self.session, self.session.model
        if not model.small_strain:
            raise Refusal("state model large-strain off before cycling.")
        self._prepare()
        first, began = model.cycle, time.monotonic()
        ends = [
            int(limits[key]) + start
            for key, start in (("cycles", first), ("cycles-total", 0))
            if key in limits
        ]
        ratios = {key: limit for key, limit in limits.items() if key in RATIOS}
        pause = 1 if halt else _BETWEEN_CHECKS if ratios else _BETWEEN_REPORTS
        self.running = True
        try:
            self._call_back("start")
            while together or all(model.cycle < end for end in ends):
                self._call_back("before")
                cycles = self._stride(model.cycle + 1 + (first - model.cycle) % pause, *ends)
                self.scheme.step(self.zones, cycles)
                model.cycle, self.last = model.cycle + cycles, None
                fading = self._relax()
                self._call_back("after")
                if (taken := model.cycle - first - 1) % pause and model.cycle not in ends:
                    continue
                met = [not fading and self.balance().ratios[key] <= limit for key, limit in ratios.items()]
                met += [model.cycle >= end for end in ends] + (
                    [truth(session.fish.call(halt))] if halt else []
                )
                met += [time.monotonic() - began >= 60 * limits["clock"]] if "clock" in limits else []
                if all(met) if together else any(met):
                    break
                if taken and taken % _BETWEEN_REPORTS == 0:
                    session.progress(
                        f"cycle {model.cycle}, ratio {self.balance().ratios['ratio-average']:.1e}"
                    )
            if isinstance(self.scheme, Plane) and model.cycle > first:
                self.balance()
            self._call_back("end")
        finally:
            self.running = False
