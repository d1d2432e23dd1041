"""The `directed_information` function."""

from __future__ import annotations

import warnings
from typing import Any

from .._pair_values import Kind, Labelled, cut_note, read
from .._pairs import Arrangement, pair_names
from .._scalars import whole
from .._symbols import Alphabet, stated_labels
from ..errors import DataWarning, InputError
from ..predict import Predictor
from ._adjusted import AdjustedInformation
from ._directed import DEPTH, DirectedInformation
from ._kept import kept, marks


def directed_information(
    source: Any,
    target: Any,
    depth: int | None = None,
    estimator: str | None = None,
    *,
    given: Any = None,
    segments: Any = None,
    kind: Kind = "auto",
    alphabet: Alphabet | None = None,
    predictor: Predictor | None = None,
    running: bool = False,
    names: tuple[str, str] | None = None,
) -> AdjustedInformation | DirectedInformation:
    """Estimates the information that flows from `source` to `target`, and back.

    The series hold labels or real values, over the same steps. A step that any lacks is left out,
    and no context spans it.

    Args:
        source, target, given, segments, kind: As in `lead_test`.
        depth: How many past steps of both series are used: 3 by default, and 1 means one step.
        estimator: By default the rates are adjusted for chance, and average zero where nothing
            flows. "E1" to "E4" are those of Jiao, Permuter, Zhao, Kim and Weissman (2013), which
            pay for learning, and cut real values into three levels.
        alphabet: The labels that both could take. By default each has those that it shows.
        predictor: A model whose fresh copies replace the context trees of a named estimator, by
            default "E4", and which sets the depth.
        running: Keep a named estimator's rates after every step. It too implies "E4".
        names: What to call the two series. By default, their columns' names.
    """
    if estimator is None and (predictor is not None or running):
        estimator = "E4"
    pair, names = Arrangement(source, target, given, segments), pair_names(names, source, target)
    series = read(pair, kind, stated_labels(alphabet), cuts_all=estimator is not None)
    if estimator is None:
        depth = DEPTH if depth is None else whole(depth, "depth")
        return AdjustedInformation(names, series, depth, pair.given)
    if pair.given:
        raise InputError(
            "E1 to E4 are published for two series; to use given, leave out estimator, predictor "
            "and running"
        )
    assert isinstance(series, Labelled)
    x, y = series.series
    sizes = max(len(x.labels), 1), max(len(y.labels), 1)
    flow = DirectedInformation(names, sizes, depth, estimator, predictor, running)
    x.values, y.values = kept(x.values), kept(y.values)
    flow._series, flow._marks = (x, y), marks([x.values, y.values])
    flow._reading = tuple(cut_note(series.cut))
    flow._stream.update(x, y)
    flow._stream.rate()  # Refuses too few rows now, not at first use.
    for note in flow._sparse_notes():
        warnings.warn(note, DataWarning, stacklevel=2)
    return flow
