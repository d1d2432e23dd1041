"""What the loader chose, as data, and the words for it."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Chose(Enum):
    """A kind of choice. Its value is the sentence that reports it."""

    COLUMN = "Used column {}"
    MIDPOINT = "Used the midpoint of columns {}"
    BY_SHAPE = "The names say nothing, so the price was found from the values"
    FIELD_ROWS = "Used the rows whose field is {}"
    TICKER_COLUMN = "Series are named by column {}"
    TIME_COLUMN = "Times are from column {}"
    NOT_PRICES = "Left out {}: not prices"
    NO_NUMBERS = "Left out {}: no numbers"
    FIRST_TABLE = "Only the first table was read"
    LABELS = "Labels were numbered in alphabetical order"
    DECIMAL_COMMA = "Numbers were read with a decimal comma"
    THOUSANDS = "Prices cross 1,000, so their mark was read as grouping thousands"
    PERCENT = "{} in percent were divided by 100"
    LOG_RETURNS = "Log returns were converted to simple returns"
    MISSING_CODES = "Codes such as -99.99 were read as missing"
    ZEROS = "Prices of 0 were read as missing"
    SIGNED_PRICES = "Negative prices mark bid-ask midpoints, and were made positive"
    DAY_FIRST = "Dates were read day first"
    MONTH_FIRST = "Dates were read month first"
    YEAR_FIRST = "Dates with two-digit years were read year first"
    PERIOD_ENDS = "Months, quarters and years are dated by their last day"
    SERIALS = "Dates are spreadsheet day numbers"
    EPOCH = "Times count from 1970 in UTC"
    SECONDS = "Times were taken to be in seconds"
    NO_DATE = "The times of day have no date, and were put on 1970-01-01"
    ROW_ORDER = "There is no time column, so the rows are taken in order"
    DATES_FROM_NAMES = "Dates are from the names of the files"
    LOCAL_DATES = "Daily bars keep their local dates"
    EVE = "Daily bars stamped on the evening before were moved to their trading dates"
    SNAPSHOTS = "A snapshot at 00:00 UTC was dated as the close of the day before"
    UNFINISHED = "The last day has a later price from during trading, which was kept"
    ZONE = "Times with no zone were read in {}"
    NO_ZONE = "The times name no zone, and were kept as written"
    BAR_ENDS = "Bars were moved from their start to their end"
    PERIOD_STARTS = "Bars dated by the start of their {} were moved to its end"
    LAST_DUPLICATE = "Of values that share a timestamp, the last was kept"
    SPELLINGS = "Other spellings of {} were joined to it"
    LABELLED = "Rows of one name were kept apart by {}"
    RENAMED = "A repeated name became {}"
    JOINED = "Joined {} from several tables"
    PARTED = "Kept apart the different series called {}"
    OTHER_FIELDS = "Skipped {}: other fields of the same series"
    STRAYS = "Skipped {}: no dated prices"


class Choice(NamedTuple):
    """One choice, with the column, series or value that it is about."""

    what: Chose
    subject: str = ""

    def words(self, files: str = "") -> str:
        return self.what.value.format(self.subject) + (f" ({files})." if files else ".")
