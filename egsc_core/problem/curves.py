"""A stress-strain curve as it was recorded: its slack, its reversals, and far more rows than it has to say.

Here strain and stress are those of the machine's axis, positive in the direction of loading.
"""

import numpy as np

from egsc_core.arrays import Array, Indices, Mask

MAX_ROWS = 160  # of one curve, in a selection


def scatter(strain_steps: Array, values: Array) -> Array:
    """Each reading's distance from the line through its two neighbours, scaled to one reading's noise (Gasser)."""
    both = strain_steps[1:] + strain_steps[:-1]
    share = np.divide(strain_steps[1:], both, out=np.full(len(both), 0.5), where=strain_steps[1:] > 0)
    between = share * values[:-2] + (1 - share) * values[2:]
    return np.abs(between - values[1:-1]) / np.sqrt(1 + share**2 + (1 - share) ** 2)


def noise_of(strain: Array, values: Array) -> float:
    return float(np.quantile(np.append(scatter(np.abs(np.diff(strain)), values), 0.0), 0.6827))


def spikes(strain: Array, values: Array) -> Indices:
    """Single readings that leap far from their neighbours, where the curve is smooth and the strain does not turn."""
    if len(values) < 12:
        return np.empty(0, dtype=int)
    steps, leaps = np.abs(np.diff(values)), np.diff(values)
    leap = np.minimum(steps[:-1], steps[1:]) * (leaps[:-1] * leaps[1:] < 0)
    usual = np.max(
        [np.append(0, steps[:-2]), np.append(steps[2:], 0), np.abs(values[2:] - values[:-2])], axis=0
    )
    onward = np.diff(strain[:-1]) * np.diff(strain[1:]) >= 0
    least = max(0.2 * np.ptp(np.quantile(values, [0.02, 0.98])), 10 * noise_of(strain, values))
    # A last reading may fall from the peak, as brittle rock does. From anywhere else, the test is simply over.
    breaks = leaps[-1] < 0 and np.sign(values[-2]) * values[-2] >= 0.9 * np.quantile(np.abs(values), 0.98)
    ends = np.diff(strain[-3:]).prod() >= 0 and steps[-1] > max(least, 5 * steps[-2]) and not breaks
    return 1 + np.flatnonzero(np.append(onward & (leap > np.maximum(least, 5 * usual)), ends))


def first_loading(strain: Array, stress: Array) -> tuple[float, float] | None:
    """The modulus, and the strain at which its line leaves zero stress: from 20% to 60% of the peak, on the way up."""
    peak = stress.max()
    before = np.arange(len(stress)) < np.argmax(stress > 0.6 * peak)
    rows = before & (stress >= 0.2 * peak) & (strain >= np.maximum.accumulate(strain))
    if peak <= 0 or rows.sum() < 3 or not np.ptp(strain[rows]):
        return None
    reach = float(np.abs(strain[rows]).max())
    slope, level = np.polyfit(strain[rows] / reach, stress[rows] / peak, 1).tolist()
    return (slope * float(peak) / reach, -level / slope * reach) if slope > 0 else None


def slack(strain: Array, stress: Array) -> float:
    """The strain that closed gaps and cracks, if it is clear of the noise and 5% of the elastic strain at the peak."""
    if (line := first_loading(strain, stress)) is None:
        return 0.0
    modulus, offset = line
    return offset if offset * modulus > max(0.05 * stress.max(), 4 * noise_of(strain, stress)) else 0.0


def envelope(strain: Array) -> Mask:
    """The rows at a strain that was not reached before."""
    return strain >= np.maximum.accumulate(strain)


def snap_back(strain: Array, stress: Array) -> int | None:
    """The row from which the strain runs backwards while the specimen goes on failing.

    An unloading goes down about as steeply as the first loading, or else comes back to the stress that it left.
    """
    if (line := first_loading(strain, stress)) is None:
        return None
    ahead = np.append(np.flatnonzero(envelope(strain)), len(strain))
    for start, resumed in zip(
        ahead[:-1][gaps := np.diff(ahead) > 1].tolist(), ahead[1:][gaps].tolist(), strict=True
    ):
        lowest = start + int(strain[start:resumed].argmin())
        back, fall = strain[start] - strain[lowest], stress[start] - stress[lowest]
        recovered = stress[resumed] / stress[start] if resumed < len(strain) and stress[start] > 0 else np.nan
        clear = back > 0.005 * np.ptp(strain) and fall > 0.05 * stress.max() and not recovered > 0.85
        if clear and (fall > 1.6 * line[0] * back or (recovered < 0.75 and fall > 1.1 * line[0] * back)):
            return start
    return None


def thinned(strain: Array, responses: list[Array]) -> tuple[Indices, list[Array]]:
    """At most about `MAX_ROWS` rows, even along the curve and with its turns; and the responses there.

    Each is the mean of the rows that it stands for, unless that differs from it by more than noise would.
    """
    if len(strain) <= MAX_ROWS:
        return np.arange(len(strain)), responses
    width = max(len(strain) // (2 * MAX_ROWS), 1) * 2 + 1
    smooth = [
        np.convolve(np.pad(each, width // 2, "edge"), np.ones(width) / width, "valid")
        for each in (strain, responses[0])
    ]
    steps = [np.abs(np.diff(each, prepend=each[0])) / (np.ptp(each) or 1.0) for each in smooth]
    length = np.cumsum(np.hypot(steps[0], 0.5 * steps[1]))
    rows = np.searchsorted(length, np.linspace(0, length[-1], MAX_ROWS)).clip(0, len(strain) - 1)
    spans = [(a, b) for a, b in zip(rows[:-2].tolist(), rows[2:].tolist(), strict=True)]
    turning = np.flatnonzero(np.diff(strain[rows[:-1]]) * np.diff(strain[rows[1:]]) < 0).tolist()
    for place in turning:
        (a, b), rising = spans[place], strain[rows[place + 1]] > strain[rows[place]]
        rows[place + 1] = a + (strain[a : b + 1].argmax() if rising else strain[a : b + 1].argmin())
    rows = np.unique([0, *rows, len(strain) - 1])
    reach = np.minimum(np.diff(rows, prepend=0), np.diff(rows, append=len(strain) - 1)) // 2
    found = []
    for values in responses:
        sums = np.append(0.0, np.cumsum(values))
        means = (sums[rows + reach + 1] - sums[rows - reach]) / (2 * reach + 1)
        found.append(
            np.where(np.abs(means - values[rows]) < 3 * noise_of(strain, values), means, values[rows])
        )
    return rows, found
