"""When each series' daily price is known: its market's close on that local date."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.scan import find_clocks, shown_by
from .._text import printable, suggestion
from ..errors import InputError
from ..loading import DAY, StampedCloses, weekday

Instants = NDArray[np.int64]

_HOUR = DAY // 24
_EXAMPLES = 'an exchange code such as "XHKG", or a time and zone such as "16:00 America/New_York"'


class Clocks(NamedTuple):
    """The closing times of a panel's series.

    Attributes:
        instants: For each distinct clock, its close on each date, in microseconds since 1970 UTC,
            or None if that is not known.
        certain: For each, whether its series surely close together, and at those instants.
        of_series: Each series' place in `instants`, or None where its holidays must tell.
        labels: Each series' clock in words, such as "XHKG, 16:00 Asia/Hong_Kong".
    """

    instants: list[Instants | None]
    certain: list[bool]
    of_series: list[int | None]
    labels: list[str | None]


class Bars(NamedTuple):
    """A dated table's values, and the times of day that any of its series were stamped with."""

    values: NDArray[Any]
    stamps: StampedCloses


def closing_times(
    names: Sequence[str],
    dates: NDArray[np.datetime64],
    closes: Mapping[str, str] | Sequence[str] | str | None,
    bars: Bars | None = None,
) -> Clocks:
    """Each series' close on each of `dates`: as `closes` gives it, or else as its ticker shows.

    An exchange has a close on every date, at its usual time where it held no session.
    """
    days, given = dates.astype("datetime64[D]").view(np.int64), per_series(names, closes)
    stamped = _as_stamped(names, given, days, bars) if bars and bars.stamps else {}
    stated = [stamped[name][0] if name in stamped else given[i] for i, name in enumerate(names)]
    clocks, of_series, labels = find_clocks(
        list(zip(names, stated, strict=True)), days.astype(np.int32), bars.values if bars else None
    )
    labels = [stamped[name][1] if name in stamped else labels[i] for i, name in enumerate(names)]
    return Clocks([own[0] for own in clocks], [own[1] for own in clocks], of_series, labels)


def _as_stamped(
    names: Sequence[str], given: list[str | None], days: Instants, bars: Bars
) -> dict[str, tuple[Instants, str]]:
    """The closes, and their words, that the times of day in some series' files show.

    A market that never shuts stamps a daily bar with its open, a day before its close. Any other's
    stamp may be its open, its close or its midnight, and shows nothing.
    """
    stamps = {name: int(np.sort(at)[len(at) // 2]) for name, (_, at) in bars.stamps.items()}
    stamps_differ = len({stamps.get(name) for name in names}) > 1
    found, is_weekend = {}, weekday(days) >= 5
    for column, name in enumerate(names):
        if given[column] is not None or name not in stamps or stamps[name] % _HOUR:
            continue
        has_value = np.isfinite(bars.values[:, column])
        never_shuts = stamps_differ and 4 * has_value[is_weekend].sum() > has_value.sum()
        if never_shuts or shown_by(name)[0] == "coin":
            own_days, times = bars.stamps[name]
            own_days, firsts = np.unique(own_days, return_index=True)
            nearest = np.searchsorted(own_days, days).clip(max=len(own_days) - 1)
            label = f"a day after its stamp of {stamps[name] // _HOUR % 24:02}:00 UTC"
            found[name] = (days + 1) * DAY + times[firsts[nearest]], label
    return found


def per_series(names: Sequence[str], closes: Any) -> list[str | None]:
    if closes is None or isinstance(closes, str):
        return [closes] * len(names)
    if hasattr(closes, "items"):
        given = {str(name): value for name, value in closes.items()}
        if unknown := sorted(given.keys() - set(names)):
            raise InputError(
                f'closes names "{printable(unknown[0])}", which is not a series'
                + suggestion(unknown[0], names)
            )
        values = [given.get(name) for name in names]
    elif isinstance(closes, Iterable) and not isinstance(closes, set | frozenset):
        values = list(closes)
        if len(values) != len(names):
            raise InputError(
                f"closes has {len(values)} values for {len(names)} series; give one for each, "
                "or a dict from names to values"
            )
    else:
        raise InputError(f"closes must be a dict, a list or one string, not {closes!r}")
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, str | None):
            raise InputError(f'the close of "{printable(name)}" must be {_EXAMPLES}, not {value!r}')
    return values
