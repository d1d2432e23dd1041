"""Checks that a reading makes sense, and refuses with the keyword that settles it if not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._spelling import option
from .._text import some
from ..errors import InputError
from ._choices import Choice, Chose
from ._layout import ColumnPlan, Pick
from ._shapes import CHECKED_ROWS, LEAST_CLOCK, alternates, checked_ends, find_fields, is_clock
from ._table import Block, NotPrices, Overrides, Rows, Times, Values, quoted


def confirm_picks(
    plan: ColumnPlan, overrides: Overrides, values: Values, times: Times, rows: Rows, block: Block
) -> ColumnPlan:
    """`plan` if its columns are series, or one for their price if they are one's fields.

    In a long table, `rows` are those of one series.
    """
    if overrides.column is not None or overrides.layout == "wide":
        return plan
    if not plan.is_open and not values[0, -1] > LEAST_CLOCK:
        return plan
    if isinstance(rows, slice):
        rows = np.flatnonzero(next(filter(np.any, map(np.isfinite, values)), []))
    has_header = bool(plan.values[0].names)
    found, may_be_fields = (
        None,
        plan.is_open and len(values) > 1 and overrides.kind in (None, "prices"),
    )
    for own in (rows[end] for end in checked_ends(len(values), len(rows))):
        sample = values.take(own[np.argsort(times[own], kind="stable")], axis=1)
        if not may_be_fields or (found := find_fields(sample, block.axis, has_header=has_header)):
            break

    def labels(places: tuple[int, ...] | range) -> str:
        return some([plan.values[place].label for place in places], 12)

    remedy = (
        f"pass {option('column')} to name the price, or {option('layout', 'wide')} if each column "
        "is a series"
    )
    if found and plan.named and set(plan.named.columns) <= set(plan.values):
        return replace(plan, picks=[plan.named], is_open=False)
    if found and found.price and not _differs_later(values, sample, found.price[0]):
        block.choices.append(Choice(Chose.BY_SHAPE))
        price = tuple(plan.values[place] for place in found.price)
        pick = Pick("", price, "close" if len(found.columns) > 2 else "price")
        return replace(plan, picks=[pick], is_open=False)
    if found:
        raise InputError(
            f"columns {labels(found.columns)} look like {found.because}, "
            f"and not like separate series; {remedy}"
        )
    if plan.is_open and plan.keys and len(values) > 1:
        raise (InputError if plan.time.dates else NotPrices)(
            f"no numeric column is plainly the price of each {plan.keys[0].label}; pass "
            f"{option('column')} with one of {labels(range(len(values)))}"
        )
    for place in np.flatnonzero((sample[:, :20] > LEAST_CLOCK).any(axis=1)).tolist():
        if is_clock(sample[place]):
            raise InputError(
                f"column {labels((place,))} holds times or running numbers, not prices; {remedy}"
            )
    return replace(plan, is_open=False) if plan.keys else plan


def _differs_later(values: Values, sample: Values, close: int) -> bool:
    """Whether a column equals the close only at first, as an adjusted close may."""
    twins = np.flatnonzero((sample == sample[close]).mean(axis=1) > 0.9)
    return any(not np.array_equal(values[twin], values[close], equal_nan=True) for twin in twins)


def check_series(block: Block, plan: ColumnPlan, overrides: Overrides) -> None:
    """Refuses a series that is several instruments in turn."""
    # Daily bars of several instruments clash on their dates, and a thin venue's quotes may flicker.
    is_quoted = bool(plan.keys) and len(plan.values) == 2
    is_settled = is_quoted or overrides.ticker is not None or overrides.layout == "wide"
    are_prices = {block.kind, overrides.kind} <= {None, "prices"} and block.is_intraday
    # Among several columns, one must hold whole numbers that could name the instruments.
    codes = (
        np.array_equal(own := each.values[:CHECKED_ROWS], own.round()) for each in block.series[:12]
    )
    may_be_long = len(plan.picks) == 1 or any(codes)
    for each in block.series if are_prices and may_be_long and not is_settled else ():
        first = np.flatnonzero(each.times <= each.times[:CHECKED_ROWS].max())
        values = each.values[first[np.argsort(each.times[first], kind="stable")]]
        if jump := alternates(values):
            raise InputError(
                f"{quoted(each.name)} keeps jumping between levels such as {jump[0]:g} and "
                f"{jump[1]:g}, as several instruments would; pass {option('ticker')} to name the "
                f"column that tells them apart, or {option('ticker', 'none')} if it is one series"
            )
