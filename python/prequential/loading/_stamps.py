"""A time column, whether typed, written out or counted, as wall-clock times and UTC offsets."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from .._spelling import option
from ..errors import InputError
from ._choices import Choice, Chose
from ._dates import NO_DAY, is_date, read_dates
from ._table import GROUPED, Axis, Codes, Times, Values, as_text, distinct
from ._zones import DAY, SECOND, as_series, offset_of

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
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(?:\.(\d+))?(Z|\+00:00|)")
# Larger numbers are over a decade ahead as Unix times, and so are ids.
_LATEST_SECOND = (dt.date.today().year - 1960) * 31_557_600


class Stamps(NamedTuple):
    """Times as written, in microseconds, with NO_TIME where a row has none.

    `offsets` is how far each is ahead of UTC, where a zone is named. Where `axis` is already known
    to be "date" or "step", `local` counts those instead.
    """

    local: Times
    offsets: Times | None = None
    choices: tuple[Choice, ...] = ()
    axis: Axis | None = None

    def part(self, rows: Codes) -> Stamps:
        offsets = None if self.offsets is None else self.offsets[rows]
        return self._replace(local=self.local[rows], offsets=offsets)


def number_format(value: float, *, serials: bool = True) -> str:
    """How a number in a time column would be read: by its size and digits."""
    digits = str(int(value)) if 0 <= value < 1e19 else ""
    month = r"(1[789]|20)\d\d(0[1-9]|1[0-2])"
    if value == int(value) and re.fullmatch(month + r"([0-3]\d(\d{4}|\d{6}|\d{9})?)?", digits):
        return "month" if len(digits) == 6 else "packed"
    if any(3e8 <= value / unit < _LATEST_SECOND for unit in (1, 1e3, 1e6, 1e9)):
        return "epoch"
    return "serial" if serials and 7000 <= value < 80000 else "count"


def _first_text(column: pl.Series) -> str:
    return next(filter(None, map(as_text, column.slice(0, 200).to_list())), "")


def typed_times(column: pl.Series) -> pl.Series:
    """Text as instants or Unix times, if it has one spelling that needs no decision."""
    first = _first_text(column) if column.dtype == pl.String else ""
    spellings = []
    if iso := _ISO.fullmatch(first):
        # Polars is several times quicker where it is told the number of decimals.
        fixed = [f"%.{len(iso[2])}f" if iso[2] else ""] * (len(iso[2] or "") in (0, 3, 6, 9))
        for part in (*fixed, "%.f"):
            times = pl.first().str.to_datetime(
                f"%Y-%m-%d{iso[1]}%H:%M:%S{part}{iso[3]}", time_unit="us", strict=False, cache=False
            )
            spellings.append(times.dt.replace_time_zone("UTC") if iso[3] else times)
    elif re.fullmatch(r"1\d{9}(\d{3})*", first):
        spellings.append(pl.first().cast(pl.Int64, strict=False))
    tries = (column.to_frame().lazy().select(each).collect().to_series() for each in spellings)
    return next((typed for typed in tries if typed.null_count() == column.null_count()), column)


def read_stamps(column: pl.Series, order: str | None, serials: bool) -> Stamps:
    """Reads a whole time column. `serials` allows spreadsheets' day numbers."""
    column = typed_times(column)
    dtype = column.dtype
    if dtype == pl.Date:
        return Stamps(column.to_numpy().view(np.int64), axis="date")  # NaT is NO_TIME.
    if isinstance(dtype, pl.Datetime):
        utc = _integers(column)
        if dtype.time_zone in (None, "UTC"):
            return Stamps(utc, np.zeros(len(utc), np.int64) if dtype.time_zone else None)
        return Stamps(local := _integers(column.dt.replace_time_zone(None)), local - utc)
    if dtype.is_numeric():
        return _from_numbers(column, order, serials)
    if dtype == pl.Categorical:
        return _each_once(column, lambda texts: read_stamps(texts, order, serials))
    if GROUPED.match(first := _first_text(column)):
        return read_stamps(column.str.replace_all(r"[,.\s]([0-9]{3})", "${1}"), order, serials)
    if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?([eE]\+?[0-9]+)?", first):
        text = column.str.strip_chars().str.replace(",", ".", literal=True)
        whole, real = (text.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
        is_short = len(first) in (6, 8) and first.isdecimal() and (order or first[0] == "0")
        if is_short and (dates := _from_short_dates(whole, order)):
            return dates
        exact = whole.null_count() == real.null_count()
        return _from_numbers(whole if exact else real, order, serials)
    return _from_text(column, order)


def _each_once(column: pl.Series, read: Callable[[pl.Series], Stamps]) -> Stamps:
    """What `read` makes of a column, from its distinct texts alone if most are repeats."""
    start = column.head(1 << 17)
    if column.dtype != pl.Categorical and 2 * start.n_unique() >= len(start):
        return read(column)
    codes, texts = distinct(column)
    return read(texts.replace("", None)).part(codes)


def read_clock(column: pl.Series) -> Stamps:
    """Reads a column of times of day: with colons, as hours, or as hhmm and any finer digits."""
    if column.dtype == pl.Categorical:
        return _each_once(column, read_clock)
    if column.dtype == pl.Time or column.dtype == pl.Duration:
        nanos = column.dt.total_nanoseconds() if column.dtype == pl.Duration else column
        return Stamps(_integers(nanos.to_physical() // 1000))
    if (texts := column.cast(pl.String)).str.contains(":", literal=True).any():
        return _each_once(texts, _written_clock)
    texts = texts.str.strip_chars()
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    largest = np.nanmax(numbers, initial=0)
    if largest < 1:  # A spreadsheet's fraction of a day.
        return Stamps(_rounded(np.round(numbers * 86400, 3) * SECOND))
    steps = ((24, 1e-4), (2400, 1e-2), (24e4, 1), (24e7, 1e3), (24e10, 1e6), (np.inf, 1e9))
    is_padded = (texts.str.len_chars() == 6).any() and largest <= 24e4
    packed = numbers / (1 if is_padded else next(by for top, by in steps if largest <= top))
    hours, minutes, rest = packed // 1e4, packed // 100 % 100, packed % 100
    valid = (hours <= 24) & (minutes < 60) & (rest < 60)
    seconds = np.where(valid, hours * 3600 + minutes * 60 + rest, np.nan)
    if (~valid & ~np.isnan(numbers)).mean() > 0.1 and 2400 < largest < 86_400_000:
        seconds = numbers if largest < 86_400 else numbers / 1000  # Counted from midnight.
    return Stamps(_rounded(seconds * SECOND))


def _written_clock(texts: pl.Series) -> Stamps:
    parts = _parts(texts, CLOCK_PATTERN)
    return Stamps(clock := _integers(parts["clock"]), _offsets(parts["zone"], clock, None))


def at_clock(dates: Stamps, clock: Stamps) -> Stamps:
    """Dates from one column at the times of day from another."""
    known = (dates.local != NO_TIME) & (clock.local != NO_TIME)
    days = dates.local if dates.axis else dates.local // DAY
    offsets = dates.offsets if clock.offsets is None else clock.offsets
    return Stamps(np.where(known, days * DAY + clock.local, NO_TIME), offsets, dates.choices)


def from_parts(parts: list[pl.Series]) -> Stamps:
    """Dates from columns of years, then perhaps months, then perhaps days."""
    texts = [part.cast(pl.String).str.strip_chars().str.strip_suffix(".0") for part in parts]
    joined = texts[0] + "-" + (texts[1] if len(texts) > 1 else "12")
    return _from_text(joined + "-" + texts[2] if len(texts) > 2 else joined, None)


def _integers(column: pl.Series) -> Times:
    """Whole numbers, or times in microseconds, with NO_TIME for null."""
    column = column.dt.epoch("us") if column.dtype == pl.Datetime else column
    return column.cast(pl.Duration("us")).to_numpy().view(np.int64)


def _rounded(values: Values) -> Times:
    return np.where(np.abs(values) < 9e18, np.round(values), NO_TIME).astype(np.int64)


def _from_numbers(column: pl.Series, order: str | None, serials: bool) -> Stamps:
    known = column.filter(column.is_finite()) if column.dtype.is_float() else column.drop_nulls()
    if not len(known):
        return Stamps(np.full(len(column), NO_TIME))
    if (form := number_format(float(known[0]), serials=serials)) == "epoch":
        return _from_epoch(column)
    real = column.cast(pl.Float64).to_numpy()
    finite = np.isfinite(real)
    whole = column.cast(pl.Int64, strict=False)
    if form in ("count", "serial") and _are_seconds(real[finite], form):
        return Stamps(_rounded(real * SECOND), None, (Choice(Chose.SECONDS), Choice(Chose.NO_DATE)))
    match form:
        case "packed":
            return _from_text(whole, order)
        case "month" | "count" if serials and _may_be_short_dates(real[finite]):
            if (packed := _from_short_dates(whole, order)) is not None:
                return packed
        case "month":
            return from_parts([whole // 100, whole % 100])
        case "serial":
            millis = np.round(np.where(real < 80000, real - 25569, np.nan) * 86_400_000)
            # A serial saved with few digits misses its whole second by a little.
            millis = np.where((millis + 5) % 1000 <= 10, millis.round(-3), millis)
            return Stamps(_rounded(millis * 1000), None, (Choice(Chose.SERIALS),))
    if known[0] > 1e9:
        raise InputError(
            f"cannot read {known[0]} as a time; pass {option('time')} to name another column"
        )
    if (real[finite] != np.round(real[finite])).any():
        return Stamps(_fractional_steps(column, real), axis="step")
    return Stamps(_integers(whole), axis="step")


def _are_seconds(numbers: Values, form: str) -> bool:
    """Whether numbers are the uneven times of ticks, counted from midnight or from the start."""
    if len(np.unique(numbers[:1000] % 1)) < 10:
        return False
    gaps = np.diff(np.unique(numbers))
    # As a spreadsheet's days, seconds would be hours apart, cover decades or run past 2050.
    are_days = np.median(gaps) < 0.1 and np.ptp(numbers) < 7300 and numbers.max() < 55_000
    if form == "serial" and are_days:
        return False
    return bool((np.abs(gaps / np.median(gaps) - 1) < 0.3).mean() < 0.7)


def _fractional_steps(column: pl.Series, real: Values) -> Times:
    """Multiples of the step, so that tables which start apart line up; failing that, ranks."""
    gaps = np.diff(np.unique(real[np.isfinite(real)]))
    if len(gaps):
        steps = real / gaps.min()
        if not (np.abs(steps - np.round(steps)) > 0.01).any():
            return _rounded(steps)
    return _integers(column.fill_nan(None).rank("dense") - 1)


def _may_be_short_dates(numbers: Values) -> bool:
    """Whether numbers have the size of ddmmyy or ddmmyyyy, and are not all months as yyyymm."""
    months = (numbers > 170000) & (numbers < 210000) & (numbers % 100 <= 12)
    return bool(numbers.min() > 100 and numbers.max() > 10100 and months.mean() < 0.6)


def _from_short_dates(whole: pl.Series, order: str | None) -> Stamps | None:
    """Dates written as six or eight digits, perhaps less a leading zero, if nearly all are."""
    texts = whole.cast(pl.String).str.zfill(8 if 2 * (whole > 999_999).sum() > len(whole) else 6)
    are_dates = list(map(is_date, texts.drop_nulls().unique()))
    return _from_text(texts, order) if sum(are_dates) > 0.9 * len(are_dates) else None


def _from_epoch(column: pl.Series) -> Stamps:
    """Each value's size gives its unit, because some files change unit part of the way down."""
    count = pl.first().cast(pl.Int64 if column.dtype.is_integer() else pl.Float64, strict=False)
    micros = pl.when(count.abs() < 1e10).then(count * SECOND).when(count < 1e13).then(count * 1000)
    micros = micros.when(count < 1e16).then(count).when(count < 9e18).then(count // 1000)
    times = column.to_frame().lazy().select(micros.round().cast(pl.Int64, strict=False))
    local = _integers(times.collect().to_series())
    return Stamps(local, np.zeros(len(local), dtype=np.int64), (Choice(Chose.EPOCH),))


def _from_text(column: pl.Series, order: str | None) -> Stamps:
    def read(texts: pl.Series) -> Stamps:
        texts = texts.cast(pl.String)
        if texts.str.contains("^[^:]{0,11}$").all():  # Dates alone need no splitting.
            days, choices = read_dates([text or "" for text in texts.to_list()], order)
            return Stamps(days, None, tuple(choices), "date")
        parts = _parts(texts, STAMP_PATTERN)
        codes, dates = distinct(parts["date"])
        days, choices = read_dates(dates.to_list(), order)
        clock = _integers(parts["clock"])
        local = at_clock(Stamps(days[codes], axis="date"), Stamps(clock)).local
        return Stamps(local, _offsets(parts["zone"], clock, local), tuple(choices))

    return _each_once(column, read)


def _parts(texts: pl.Series, pattern: str) -> pl.DataFrame:
    """The microseconds since midnight and the zone of each text, and any date in `pattern`."""
    text, groups, parts = _queries(pattern)
    rows = texts.to_frame().lazy().select(text=text).with_columns(groups=groups)
    return rows.unnest("groups").select(parts).collect(engine="in-memory")


@cache
def _queries(pattern: str) -> tuple[pl.Expr, pl.Expr, list[pl.Expr]]:
    """The steps of `_parts`, which take longer to build than to run on a small file."""
    text = pl.first().str.normalize("NFKC").str.strip_chars()
    hour, minute = pl.col("hour").cast(pl.Int64), pl.col("minute").cast(pl.Int64)
    second = pl.col("second").cast(pl.Int64).fill_null(0)
    part = pl.col("part").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    afternoon = pl.col("half").str.contains("[Pp]").cast(pl.Int64)
    hour = (hour % 12 + 12 * afternoon).fill_null(hour)
    micros = ((hour * 60 + minute) * 60 + second) * SECOND + part
    clock = pl.when((micros <= DAY) & (minute < 60) & (second <= 60)).then(micros)
    parts = [clock.alias("clock"), pl.col("zone").replace("", None)]
    if pattern == STAMP_PATTERN:
        for spelling, rewritten in RESPELLINGS:
            text = text.str.replace(spelling, rewritten)
        parts[0] = clock.when(minute.is_null()).then(0).alias("clock")
        parts.append(pl.coalesce("date", "text"))
    timed = pl.when(pl.col("text").str.contains(":", literal=True)).then("text")
    return text, timed.str.extract_groups(pattern), parts


def _offsets(written: pl.Series, clock: Times, local: Times | None) -> Times | None:
    """How far each time is ahead of UTC. A zone such as "US/Eastern" needs the `local` dates."""
    if written.null_count() == len(written):
        return None
    codes, zones = distinct(written)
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
                    f"clocks changed; write offsets, or remove the zone and pass "
                    f"{option('zone', zone)}"
                )
            offsets[rows] = local[rows] - _integers(zoned)
        else:
            offsets[rows] = offset_of(zone)
    return offsets
