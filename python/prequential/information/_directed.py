"""Directed information between two series."""

from __future__ import annotations

import warnings
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .._arrays import whole
from .._core.information import Stream
from .._pairs import check_aligned, pair_names
from .._symbols import Alphabet, Symbols, alphabet_labels, encode, encode_steps, stated_labels
from .._text import printable
from ..errors import DataWarning, InputError
from ..predict import Predictor, checked_predictor
from ._running import plot_running, running_table

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_DEPTH = 3
_STEPS_PER_CONTEXT = 3
# Up to this many steps times pairs of symbols, printing a result computes its null mean.
_CHEAP_NULL = 1_000_000


class Flow(NamedTuple):
    """The five rates, in bits per step."""

    forward: float
    reverse: float
    mutual: float
    lagged: float
    instantaneous: float


class _Estimate:
    """What a finished estimate and a stream share."""

    def __init__(
        self,
        names: tuple[str, str],
        sizes: tuple[int, int],
        depth: int | None,
        estimator: str,
        predictor: Predictor | None,
        running: bool,
    ) -> None:
        self.source, self.target = names
        self.estimator = estimator
        self._model = None if predictor is None else checked_predictor(predictor, depth=depth)
        if self._model is None:
            self.depth = _DEPTH if depth is None else whole(depth, "depth")
        else:
            self._model = self._model.fresh()
            self.depth = self._model._settings.get("depth", self._model._settings.get("order", 0))
        self._sizes = sizes
        self._stream = self._start(bool(running))

    def _start(self, running: bool) -> Stream:
        make = None if self._model is None else self._model.fresh
        return Stream.start(str(self.estimator), self._sizes, self.depth, make, running)

    @property
    def rates(self) -> Flow:
        """All five rates together."""
        return Flow(*self._stream.rate())

    @property
    def forward(self) -> float:
        """From the source's past and present to the target."""
        return self.rates.forward

    @property
    def reverse(self) -> float:
        """From the target's past to the source. To ask who leads, compare it with `lagged`."""
        return self.rates.reverse

    @property
    def mutual(self) -> float:
        """All that the two share: `forward + reverse`."""
        return self.rates.mutual

    @property
    def lagged(self) -> float:
        """From the source's past to the target: the transfer entropy."""
        return self.rates.lagged

    @property
    def instantaneous(self) -> float:
        """What the two share within a step: `forward - lagged`."""
        return self.rates.instantaneous

    @property
    def n(self) -> int:
        """The steps scored: those that both series have, along with their whole context."""
        return self._stream.steps()

    @property
    def running(self) -> pl.DataFrame:
        """The five rates after `n` steps: at most 1,024 rows, unless `running=True`."""
        return running_table(self._stream.running(), Flow._fields)

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
        *symbols, duplicate = self._stream.seen()
        names = zip((self.source, self.target), symbols, strict=True)
        notes = [f"{name} is constant, so nothing flows" for name, seen in names if seen == 1]
        if duplicate and symbols[0] > 1:
            notes.append(f"{self.target} is a duplicate of {self.source}, so neither leads")
        return notes + self._sparse_notes()

    def _sparse_notes(self) -> list[str]:
        source, target, duplicate = self._stream.seen()
        pairs = source * target
        if duplicate or min(source, target) < 2:
            return []
        if self.n >= _STEPS_PER_CONTEXT * pairs ** max(self.depth, 1):
            return []
        return [
            f"the data are sparse: {self.n:,} steps for {pairs}^{max(self.depth, 1)} joint "
            "contexts, so bias can look like flow; compare with the null mean, or lower the depth"
        ]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the running estimates in both directions, and within a step."""
        rates, meanings = self.rates._asdict(), self._meanings()
        lines = {
            part: f"{part}, {meanings[part]}: {rates[part]:.4f}"
            for part in ("lagged", "reverse", "instantaneous")
        }
        return plot_running(self.running, lines, f"Directed information ({self._method()})", ax)

    def _method(self) -> str:
        if self._model is None:
            return f"{self.estimator}, depth {self.depth}"
        depth = f", depth {self.depth}" if self.depth else ""
        return f"{self.estimator}, {type(self._model).__name__}{depth}"

    def _meanings(self) -> dict[str, str]:
        source, target = printable(self.source), printable(self.target)
        return {
            "lagged": f"{source}'s past -> {target}",
            "reverse": f"{target}'s past -> {source}",
            "instantaneous": "within a step",
            "forward": "lagged + instantaneous",
            "mutual": "forward + reverse",
        }

    def _columns(self) -> dict[str, Flow]:
        return {"bits/step": self.rates}

    def __repr__(self) -> str:
        title = f"Directed information from {self.source} to {self.target}"
        lines = [f"{printable(title)} ({self._method()}, {self.n:,} steps)"]
        try:
            columns = self._columns()
        except InputError as error:
            return f"{lines[0]}\n{error}"
        lines.append(" " * 13 + "".join(f"{name:>11}" for name in columns))
        for part, meaning in self._meanings().items():
            figures = "".join(f"{getattr(flow, part):>z11.4f}" for flow in columns.values())
            lines.append(f"{part:<13}{figures}   {meaning}")
        return "\n".join(lines + [f"Note: {printable(note)}." for note in self.notes])


class DirectedInformation(_Estimate):
    """What `directed_information` found: rates in bits per step from `source` to `target`."""

    _series: tuple[Symbols, Symbols]

    @cached_property
    def null_mean(self) -> Flow:
        """What the estimator reports when the source is shifted far in time: its bias.

        It is computed on first use, from the arrays passed in; those over 1 MB were not copied.
        """
        return Flow(*self._start(running=False).null_mean(*self._series))

    @property
    def corrected(self) -> Flow:
        """The rates less their `null_mean`: about zero, of either sign, for unrelated series."""
        return Flow(*self._stream.corrected(self.null_mean))

    def _columns(self) -> dict[str, Flow]:
        columns = super()._columns()
        is_cheap = self.n * self._sizes[0] * self._sizes[1] <= _CHEAP_NULL
        if is_cheap or "null_mean" in vars(self):
            with suppress(InputError):
                columns |= {"null mean": self.null_mean, "corrected": self.corrected}
        return columns


class FlowStream(_Estimate):
    """Directed information between two series that arrive a step or a batch at a time.

    `alphabet` is a number of symbols or their labels; it is the target's too, unless
    `target_alphabet` is given. The other arguments are those of `directed_information`.
    """

    def __init__(
        self,
        alphabet: Alphabet = 2,
        depth: int | None = None,
        estimator: str = "E4",
        *,
        target_alphabet: Alphabet | None = None,
        predictor: Predictor | None = None,
        running: bool = False,
        names: tuple[str, str] = ("source", "target"),
    ) -> None:
        labels = alphabet_labels(alphabet)
        self._labels = labels, stated_labels(target_alphabet) or labels
        self._codes = [{label: code for code, label in enumerate(x)} for x in self._labels]
        sizes = len(labels), len(self._labels[1])
        super().__init__(pair_names(names), sizes, depth, estimator, predictor, running)

    def update(self, source: Any, target: Any) -> None:
        """Learns one more step of both series, or equally many steps of each."""
        try:
            codes = self._codes[0][source], self._codes[1][target]
        except (KeyError, TypeError, ValueError):
            pass
        else:
            return self._stream.step(*codes)
        check_aligned(source, target)
        return self._stream.update(
            encode_steps(source, "source", self._labels[0], gaps=True),
            encode_steps(target, "target", self._labels[1], gaps=True),
        )

    def copy(self) -> Self:
        """An independent stream that has learnt the same."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _stream=self._stream.copy())
        return twin

    __copy__ = copy


def directed_information(
    source: Any,
    target: Any,
    depth: int | None = None,
    estimator: str = "E4",
    *,
    alphabet: Alphabet | None = None,
    predictor: Predictor | None = None,
    running: bool = False,
    names: tuple[str, str] | None = None,
) -> DirectedInformation:
    """Estimates the information that flows from `source` to `target`, and back.

    Both are sequences of labels over the same steps; cut real values with `quantise` first. A step
    that either lacks is left out, and no context spans it.

    Args:
        depth: How many past steps of both series are used: 3 by default, and 1 means one step.
        estimator: "E1" to "E4" of Jiao, Permuter, Zhao, Kim and Weissman (2013).
        alphabet: The labels that both could take. By default each has those that it shows.
        predictor: A model whose fresh copies replace the context trees, and which sets the depth.
        running: Keep the rates after every step, not only enough for a plot.
        names: What to call the two series. By default, their columns' names.
    """
    check_aligned(source, target)
    labels = stated_labels(alphabet)
    x, y = encode(source, "source", labels, gaps=True), encode(target, "target", labels, gaps=True)
    names = pair_names(names, source, target)
    sizes = max(len(x.labels), 1), max(len(y.labels), 1)
    flow = DirectedInformation(names, sizes, depth, estimator, predictor, running)
    x.detach()
    y.detach()
    flow._series = x, y
    flow._stream.update(x, y)
    flow._stream.rate()  # Refuses too few rows now, not at first use.
    for note in flow._sparse_notes():
        warnings.warn(note, DataWarning, stacklevel=2)
    return flow
