"""A time column, whether typed, written out or counted, as wall-clock times and UTC offsets."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ._dates import MONTH_NOTE, NO_DAY, is_date, read_dates
from ._table import distinct, quoted
from ._zones import DAY, HOUR, SECOND, as_series

NO_TIME = NO_DAY

# Both patterns are read by `re` and by polars.
_CLOCK = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?:[.,:](?P<part>[0-9]*))?)?"
    r"\s*(?P<half>[AaPp]\.?[Mm]\b\.?)?"
)
_ZONE = r"\s*(?P<zone>[A-Za-z_/]*\s?(?:[-+][0-9]{1,2}:?(?:[0-9]{2})?)?)(?:\[.*\])?"
STAMP_PATTERN = rf"^(?P<date>.*?[^\s,T])[\s,T_:-]+?{_CLOCK}{_ZONE}$"
# A spreadsheet keeps a time of day as that time on its day zero.
CLOCK_PATTERN = rf"^(?:1899-12-3[01] )?{_CLOCK}{_ZONE}$"
# Rewrites spans of days as their ends, times with no colons, and times that come before the year.
RESPELLINGS = (
    (r"^[0-9]{4}-[0-9]{2}-[0-9]{2}/([0-9]{4}-[0-9]{2}-[0-9]{2})$", "${1}"),
    (r"^([0-9]{8})[ T_-]?([0-9]{2})([0-9]{2})(Z?)$", "${1} ${2}:${3}${4}"),
    (
        r"^([0-9]{8})[ T_-]?([0-9]{2})([0-9]{2})([0-9]{2})[ .]?([0-9]*)(Z?)$",
        "${1} ${2}:${3}:${4}.${5}${6}",
    ),
    (r"^(.+) ([0-9]+:[0-9:]+(?: [A-Z]{3,4}| [-+][0-9]{4})?) ([0-9]{4})$", "${1} ${3} ${2}"),
)
# A spreadsheet may group the digits of 20240102 like those of any other number.
GROUPED_PATTERN = r"^[0-9]{1,3}(?:[,.\s][0-9]{3}){2,}$|^[0-9]{3}[,\s][0-9]{3}$"
_ISO_FORMATS = {
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%d %H:%M:%S%.f",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%dT%H:%M:%S%.f",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z": "%Y-%m-%dT%H:%M:%S%.fZ",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?\+00:00": "%Y-%m-%d %H:%M:%S%.f+00:00",
}
# Abbreviations with one meaning in markets. CST and IST have several.
_ZONE_HOURS = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1}
_ZONE_HOURS |= {"MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"AEST": 10, "AEDT": 11, "EDT": -4, "EST": -5, "CDT": -5, "PDT": -7, "PST": -8}


class Stamps(NamedTuple):
    """Times as written, in microseconds, with NO_TIME where a row has none.

    `offsets` is how far each is ahead of UTC, where a zone is named. With `counts` set, `local`
    holds step numbers instead.
    """

    local: NDArray[np.int64]
    offsets: NDArray[np.int64] | None = None
    notes: tuple[str, ...] = ()
    counts: bool = False


def number_format(value: float, *, serials: bool = True) -> str:
    """How a number in a time column would be read: by its size and digits."""
    digits = str(int(value)) if 0 <= value < 1e19 else ""
    month = r"(1[789]|20)\d\d(0[1-9]|1[0-2])"
    if value == int(value) and re.fullmatch(month + r"([0-3]\d(\d{4}|\d{6}|\d{9})?)?", digits):
        return "month" if len(digits) == 6 else "packed"
    if any(3e8 <= value / unit < 4.2e9 for unit in (1, 1e3, 1e6, 1e9)):
        return "epoch"
    return "serial" if serials and 7000 <= value < 80000 else "count"


def read_stamps(column: pl.Series, order: str | None, *, serials: bool = True) -> Stamps:
    """Reads a whole time column. `serials` allows spreadsheets' day numbers."""
    dtype = column.dtype
    if dtype == pl.Date:
        return Stamps(_scaled(column.to_numpy().view(np.int64), DAY))
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone == "UTC":
            return Stamps(_micros(column), np.zeros(len(column), dtype=np.int64))
        local = _micros(column.dt.replace_time_zone(None))
        return Stamps(local, None if dtype.time_zone is None else local - _micros(column))
    if dtype.is_numeric():
        return _from_numbers(column, order, serials)
    column = column.cast(pl.String)
    first = column.head(200).drop_nulls().str.strip_chars()
    first = first.filter(first != "")
    if len(first) and re.match(GROUPED_PATTERN, first[0]):
        ungrouped = column.str.replace_all(r"[,.\s]([0-9]{3})", "${1}")
        return read_stamps(ungrouped, order, serials=serials)
    if len(first) and first.str.contains(r"^-?[0-9]+([.,][0-9]+)?([eE]\+?[0-9]+)?$")[0]:
        text = column.str.strip_chars().str.replace(",", ".", literal=True)
        whole, real = (text.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
        is_short = len(first[0]) in (6, 8) and first[0].isdecimal()
        if is_short and (order or first[0][0] == "0") and (s := _from_short_dates(whole, order)):
            return s
        exact = whole.null_count() == real.null_count()
        return _from_numbers(whole if exact else real, order, serials)
    for pattern, spelling in _ISO_FORMATS.items():
        if len(first) and re.fullmatch(pattern, first[0]):
            parsed = column.str.to_datetime(spelling, time_unit="us", strict=False)
            if parsed.null_count() == column.null_count():
                local = _micros(parsed)
                return Stamps(local, None if spelling.endswith("f") else np.zeros_like(local))
    return _from_text(column, order)


def read_clock(column: pl.Series) -> Stamps:
    """Reads a column of times of day, written with colons or as hhmmss, hhmm or hours."""
    if column.dtype == pl.Time or column.dtype == pl.Duration:
        nanos = column.dt.total_nanoseconds() if column.dtype == pl.Duration else column
        return Stamps(_integers(nanos.to_physical() // 1000))
    codes, texts = distinct(column)
    texts = texts.str.strip_chars()
    if texts.str.contains(":", literal=True).any():
        parts = texts.str.extract_groups(CLOCK_PATTERN).struct.unnest()
        clock = _clock(parts)
        offsets = _offsets(parts["zone"], clock, None)
        return Stamps(clock[codes], None if offsets is None else offsets[codes])
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    largest = np.nanmax(numbers, initial=0)
    if largest < 1:  # A spreadsheet's fraction of a day.
        seconds = np.round(numbers * 86400, 3)
    else:
        padded = (texts.str.len_chars() == 6).any()
        steps = ((24, 1e4), (2400, 100), (240000, 1), (np.inf, 1e-3))
        packed = numbers * (1 if padded else next(by for top, by in steps if largest <= top))
        hours, minutes, rest = packed // 1e4, packed // 100 % 100, packed % 100
        valid = (hours <= 24) & (minutes < 60) & (rest < 60)
        seconds = np.where(valid, hours * 3600 + minutes * 60 + rest, np.nan)
        if (~valid & ~np.isnan(numbers)).mean() > 0.1 and 2400 < largest < 86_400_000:
            seconds = numbers if largest < 86_400 else numbers / 1000  # Counted from midnight.
    return Stamps(_rounded(seconds * SECOND)[codes])


def at_clock(days: Stamps, clock: Stamps) -> Stamps:
    """Dates from one column at the times of day from another."""
    known = (days.local != NO_TIME) & (clock.local != NO_TIME)
    local = np.where(known, days.local // DAY * DAY + clock.local, NO_TIME)
    return Stamps(local, days.offsets if clock.offsets is None else clock.offsets, days.notes)


def from_parts(parts: list[pl.Series]) -> Stamps:
    """Dates from columns of years, then perhaps months, then perhaps days."""
    texts = [part.cast(pl.String).str.strip_chars().str.strip_suffix(".0") for part in parts]
    joined = texts[0] + "-" + (texts[1] if len(texts) > 1 else "12")
    return _from_text(joined + "-" + texts[2] if len(texts) > 2 else joined, None)


def _integers(column: pl.Series) -> NDArray[np.int64]:
    if column.null_count():
        column = column.cast(pl.Int64).fill_null(NO_TIME)
    return column.to_numpy().astype(np.int64, copy=False)


def _micros(column: pl.Series) -> NDArray[np.int64]:
    return _integers(column.dt.epoch("us"))


def _scaled(counts: NDArray[np.int64], unit: int) -> NDArray[np.int64]:
    return np.where(counts == NO_TIME, NO_TIME, counts * unit)


def _rounded(values: NDArray[Any]) -> NDArray[np.int64]:
    return np.where(np.abs(values) < 9e18, np.round(values), NO_TIME).astype(np.int64)


def _from_numbers(column: pl.Series, order: str | None, serials: bool) -> Stamps:
    real = column.cast(pl.Float64).to_numpy()
    finite = np.isfinite(real)
    if not finite.any():
        return Stamps(np.full(len(real), NO_TIME))
    whole = column.cast(pl.Int64, strict=False)
    form = number_format(float(real[np.argmax(finite)]), serials=serials)
    if form in ("count", "serial") and _are_seconds(real[finite], form):
        return Stamps(_rounded(real * SECOND), None, ("Times were taken to be in seconds.",))
    match form:
        case "packed":
            return _from_text(whole, order)
        case "month" | "count" if serials and _may_be_short_dates(real[finite]):
            if (packed := _from_short_dates(whole, order)) is not None:
                return packed
        case "month":
            return from_parts([whole // 100, whole % 100])._replace(notes=(MONTH_NOTE,))
        case "epoch":
            return _from_epoch(real, whole if column.dtype.is_integer() else None)
        case "serial":
            millis = _rounded(np.where(real < 80000, real - 25569, np.nan) * 86_400_000)
            # A serial saved with few digits misses its whole second by a little.
            near = (millis + 5) % 1000 <= 10
            millis = np.where(near & (millis != NO_TIME), (millis + 5) // 1000 * 1000, millis)
            return Stamps(_scaled(millis, 1000), None, ("Dates are spreadsheet day numbers.",))
    if (real[finite] != np.round(real[finite])).any():
        return Stamps(_fractional_steps(column, real), counts=True)
    return Stamps(_integers(whole), counts=True)


def _are_seconds(numbers: NDArray[np.float64], form: str) -> bool:
    """Whether numbers are the uneven times of ticks, counted from midnight or from the start."""
    if len(np.unique(numbers[:1000] % 1)) < 10:
        return False
    # As a spreadsheet's days, a session's seconds would cover decades or run past 2050.
    if form == "serial" and np.ptp(numbers) < 7300 and numbers.max() < 55_000:
        return False
    gaps = np.diff(np.unique(numbers))
    return bool((np.abs(gaps / np.median(gaps) - 1) < 0.3).mean() < 0.7)


def _fractional_steps(column: pl.Series, real: NDArray[np.float64]) -> NDArray[np.int64]:
    """Multiples of the step, so that tables which start apart line up; failing that, ranks."""
    gaps = np.diff(np.unique(real[np.isfinite(real)]))
    if len(gaps):
        steps = real / gaps.min()
        if not (np.abs(steps - np.round(steps)) > 0.01).any():
            return _rounded(steps)
    return _integers(column.fill_nan(None).rank("dense") - 1)


def _may_be_short_dates(numbers: NDArray[np.float64]) -> bool:
    """Whether numbers have the size of ddmmyy or ddmmyyyy, and are not all months as yyyymm."""
    months = (numbers > 170000) & (numbers < 210000) & (numbers % 100 <= 12)
    return bool(numbers.min() > 100 and numbers.max() > 10100 and months.mean() < 0.6)


def _from_short_dates(whole: pl.Series, order: str | None) -> Stamps | None:
    """Dates written as six or eight digits, perhaps less a leading zero, if they all are."""
    texts = whole.cast(pl.String).str.zfill(8 if (whole > 999_999).any() else 6)
    return _from_text(texts, order) if all(map(is_date, texts.drop_nulls().unique())) else None


def _from_epoch(real: NDArray[np.float64], whole: pl.Series | None) -> Stamps:
    """Each value's size gives its unit, because some files change unit part of the way down."""
    local = np.full(len(real), NO_TIME)
    sizes = np.abs(real)
    for low, high, per_second in ((0, 1e10, 1), (1e10, 1e13, 10**3), (1e13, 1e16, 10**6)):
        rows = (sizes >= low) & (sizes < high)
        local[rows] = np.round(real[rows] * (SECOND // per_second))
    if (nanos := (sizes >= 1e16) & (sizes < 9e18)).any():
        local[nanos] = (real if whole is None else _integers(whole))[nanos] // 1000
    return Stamps(local, np.zeros_like(local), ("Times count from 1970 in UTC.",))


def _from_text(column: pl.Series, order: str | None) -> Stamps:
    codes, texts = distinct(column)
    if texts.str.contains(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})?$").all():
        dates = texts.str.to_date("%Y-%m-%d", strict=False)
        return Stamps(read_stamps(dates, None).local[codes])
    texts = texts.str.normalize("NFKC").str.strip_chars()
    for pattern, spelling in RESPELLINGS:
        texts = texts.str.replace(pattern, spelling)
    parts = texts.str.extract_groups(STAMP_PATTERN).struct.unnest()
    date_codes, dates = distinct(parts["date"].fill_null(texts))
    days, notes = read_dates(dates.to_list(), order)
    local, offsets = _scaled(days, DAY)[date_codes], None
    if (timed := parts["date"].is_not_null().to_numpy()).any():
        clock = np.where(timed, _clock(parts), 0)
        local = np.where((local == NO_TIME) | (clock == NO_TIME), NO_TIME, local + clock)
        offsets = _offsets(parts["zone"], clock, local)
    return Stamps(local[codes], None if offsets is None else offsets[codes], tuple(notes))


def _clock(parts: pl.DataFrame) -> NDArray[np.int64]:
    """Microseconds since midnight, from the groups of a clock pattern."""
    hour, minute = pl.col("hour").cast(pl.Int64), pl.col("minute").cast(pl.Int64)
    second = pl.col("second").cast(pl.Int64).fill_null(0)
    part = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    afternoon = pl.col("half").str.contains("[Pp]").cast(pl.Int64)
    hour = (hour % 12 + 12 * afternoon).fill_null(hour)
    micros = ((hour * 60 + minute) * 60 + second) * SECOND + part
    valid = (micros <= DAY) & (minute < 60) & (second <= 60)
    return _integers(parts.select(pl.when(valid).then(micros)).to_series())


def _offsets(
    written: pl.Series, clock: NDArray[np.int64], local: NDArray[np.int64] | None
) -> NDArray[np.int64] | None:
    """How far each time is ahead of UTC. A zone such as "US/Eastern" needs the `local` dates."""
    codes, zones = distinct(written)
    if not any(zones):
        return None
    if ((zones == "").to_numpy()[codes] & (clock > 0)).any():
        raise InputError("some times name a zone and others do not; write them all one way")
    offsets = np.zeros(len(codes), dtype=np.int64)
    for code, zone in enumerate(zones):
        rows = codes == code
        if "/" in zone and local is not None:
            rows &= local != NO_TIME
            wall = as_series(local[rows])
            zoned = wall.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
            if zoned.null_count():
                raise InputError(
                    f"the time {wall.filter(zoned.is_null())[0]} is ambiguous in {zone}, where the "
                    f'clocks changed; write offsets, or remove the zone and pass zone="{zone}"'
                )
            offsets[rows] = local[rows] - _micros(zoned)
        else:
            offsets[rows] = _offset(zone)
    return offsets


def _offset(zone: str) -> int:
    found = re.fullmatch(r"([A-Z]*)\s?(?:([-+])(\d\d?):?(\d\d)?)?", zone.upper())
    if not found or found[1] not in _ZONE_HOURS:
        raise InputError(
            f"the time zone {quoted(zone)} is unknown or has several meanings; write an offset "
            'such as -06:00, or remove it and pass zone="America/Chicago" or the like'
        )
    if not found[2]:
        return _ZONE_HOURS[found[1]] * HOUR
    minutes = int(found[3]) * 60 + int(found[4] or 0)
    return (-minutes if found[2] == "-" else minutes) * 60 * SECOND
