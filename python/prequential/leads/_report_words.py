"""What only the report says."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress

from .._text import some
from . import _words
from ._findings import Findings
from ._forecast_words import CLEAR_BITS
from ._forecasts import Forecasts
from ._frames import ENDS, strongest

NAMED = 3
NO_LINKS = (
    "That is often the right answer: liquid markets absorb news within the day. A weak lead may "
    "still need more data to show."
)
INDIRECT = (
    "A link is direct if it survives conditioning on each of the target's three strongest other "
    "sources. The rest may only reflect a common driver or a chain."
)
OWN = "In an own link the source's own news, beyond what moves all series, moves the target."
SHARED = (
    "In a shared link both series follow the same news, and the source shows it first. That often "
    "means that the target's recorded price is late."
)
WALK = (
    "The history was replayed row by row. Each move was forecast from earlier rows alone, once "
    "from the target's own past and once with the other series too, whose links were found anew."
)
LUCK = "As the sources were of no clear use, any gain below may be luck."
GLOSSARY = {
    "lag": "How long before the target's window the source moved.",
    "delay": "For ticks and intraday bars, how long the target takes to follow, with an interval.",
    "bits": "The information that the source's past carries, per step.",
    "p, q": "The p-value, and the same adjusted for testing every pair.",
    "n": "The steps used.",
    "effect": "The chance of a rise after the source's top fifth, less that after its lowest, "
    "with the target's own past held fixed.",
    "bp": "The target's move in basis points per deviation of the source, with a 95% interval.",
    "through": "own: the source's own news moves the target; shared: both follow the same news, "
    "and the source shows it first.",
    "shape": "trend: follows or reverses; general: another pattern; interaction: depends on the "
    "target's own move.",
    "faded": "The link held earlier, but the latest rows favour no effect. Its figures are over "
    "the whole history.",
}
FORECAST_TERMS = {
    "p_up": "The chance of a rise, if the price moves; alone is without the sources.",
    "expected": "The expected move, which for prices is a log return. In the long run 90% of moves "
    "lie between low and high.",
    "sources": "The series that more likely than not lead it now. Weaker leads count too.",
}


def worth_terms(cost_bp: float) -> dict[str, str]:
    costs = f"after costs of {cost_bp:g} a trade" if cost_bp else "before costs"
    return {
        "bits": "What the sources saved a step, over the target's own past. A sure forecast of a "
        "coin toss would save 1.",
        "hit_rate": "How often the likelier way was right; alone is without the sources.",
        "invested": "The share of steps in which the rule held anything. If it is small, the gain "
        "rests on few trades.",
        "gain_bp": f"The rule's gain in basis points for each step that it was invested, {costs}.",
        "turnover": "The units that it traded, for each one held for a step.",
        "break_even_bp": "The cost of a trade, in basis points, at which it gains nothing.",
    }


def answer(result: Findings) -> str:
    """Who leads whom, in a sentence with no figures."""
    if (links := result.links).is_empty():
        return "No lead was found." if result.tests else "Nothing could be tested."
    # A series is not said to lead now on the strength of faded links.
    is_past = result._is_past
    counted = [is_past or not faded for faded in links["faded"].to_list()]
    sources, targets = (set(compress(links[end].to_list(), counted)) for end in ENDS)
    leaders = result.leaders.rows()
    first = [name for name, lead in leaders if lead > 0 and name in sources][:NAMED]
    last = [name for name, lead in leaders[::-1] if lead < 0 and name in targets][:NAMED]
    # Links between separate pairs make no order, so those are named one by one.
    has_hubs = len(links) >= 2 * min(len(sources), len(targets))
    if len(links) <= NAMED or not (has_hubs and first and last):
        each = [
            f"{link['source']} {'once led' if link['faded'] else 'leads'} {link['target']}"
            for place, link in enumerate(strongest(links, NAMED))
            if link["direct"] or not place
        ]
        return "; ".join(each) + (", among others." if len(links) > len(each) else ".")
    if is_past:
        return f"{_listed(first)} once led, and {_listed(last)} followed. Most leads have faded."
    lead, follow = "lead" + "s" * (len(first) == 1), "follow" + "s" * (len(last) == 1)
    return f"{_listed(first)} {lead} most clearly; {_listed(last)} {follow}."


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def outcome(result: Findings, walk: Forecasts) -> str:
    """Whether the leads held, in a sentence with no figures."""
    if walk.evidence < CLEAR_BITS:
        return "Out of sample, the other series were of no clear use in forecasting."
    start = "Out of sample, the leads helped"
    if result.links.is_empty():
        start = "No single pair stands out, yet out of sample the other series together helped"
    if walk.recent_evidence < CLEAR_BITS:
        return f"{start} to forecast, but not clearly in the last quarter of the rows."
    return f"{start} to forecast, and still did in the last quarter of the rows."


def doubts(result: Findings) -> Iterator[str]:
    """What the answer takes on trust about clocks."""
    yield from _words.unknown_closes(result)
    if result.links.is_empty():
        return
    if result.is_of_ticks:
        yield "The stamps were trusted. A delay may be no more than a difference between clocks."
    elif "row order" in result._clocks and result.kind not in ("symbols", "measurements"):
        yield (
            "The rows have no dates, so all series were taken to share a clock. A series that is "
            "priced later in the day would seem to lead by one step."
        )


def left_out(result: Findings) -> Iterator[str]:
    """How the walk differs from the scan."""
    if result.options.given:
        yield f"Unlike the scan, it does not condition on {some(result.options.given)}."
    if result.is_of_ticks or result.options.every:
        yield "Its steps are the rows as they came, and not those of a grid."
