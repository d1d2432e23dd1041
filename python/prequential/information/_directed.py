"""The estimators E1 to E4 of directed information, which predict and learn step by step."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from .._core.information import Stream
from .._pairs import check_aligned, pair_names
from .._scalars import whole
from .._symbols import Alphabet, Symbols, alphabet_labels, encode_steps, stated_labels
from ..errors import InputError
from ..predict import Predictor, checked_predictor
from ._kept import check_unchanged
from ._rates import Flow, Rates
from ._running import running_table

if TYPE_CHECKING:
    import polars as pl

DEPTH = 3
_STEPS_PER_CONTEXT = 3
# Up to this many steps times pairs of symbols, printing a result computes its null mean.
_CHEAP_NULL = 1_000_000


class _Estimate(Rates):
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
            self.depth = DEPTH if depth is None else whole(depth, "depth")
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

    def _method(self) -> str:
        if self._model is None:
            return f"{self.estimator}, depth {self.depth}"
        depth = f", depth {self.depth}" if self.depth else ""
        return f"{self.estimator}, {type(self._model).__name__}{depth}"


class DirectedInformation(_Estimate):
    """What a named estimator found: rates in bits per step from `source` to `target`."""

    _series: tuple[Symbols, Symbols]
    _marks: tuple[int, ...] | None = None
    _reading: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
        return [*super().notes, *self._reading]

    @cached_property
    def null_mean(self) -> Flow:
        """What the estimator reports when the source is shifted far in time: its bias.

        It is computed on first use, from the arrays passed in. Those over 1 MB were not copied, and
        it is refused if they have changed.
        """
        check_unchanged([symbols.values for symbols in self._series], self._marks, "null_mean")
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
    `target_alphabet` is given. The other arguments are those of `directed_information`, whose
    default estimator needs all the data at once.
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
