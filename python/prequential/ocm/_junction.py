"""The junction-tree model."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from .._core.ocm import Blueprint, clusters_of_network
from .._symbols import _ordered
from ..errors import InputError
from ._codec import Codec
from ._model import Model


class JunctionTree(Model):
    """Rows of discrete variables, where a count table for each of the `clusters` says it all.

    `label` is the variable to predict, by default the last in sorted order. `x` holds the others:
    by name if it is a frame or a mapping, and otherwise in sorted order. If `y` is left out, `x`
    holds the label too.

    `judge="label"` finds a row strange if its label is unlikely given the rest, which suits
    prediction. `judge="row"` does so if the whole row is unlikely, which suits testing the model.
    """

    takes_objects = True

    def __init__(
        self,
        clusters: Iterable[Iterable[Any]],
        *,
        label: Any = None,
        judge: Literal["label", "row"] = "label",
    ) -> None:
        try:
            self.clusters = [tuple(cluster) for cluster in clusters]
            self._sorted = _ordered({name for cluster in self.clusters for name in cluster})
        except TypeError:
            raise InputError(
                "clusters must be lists of variables, as in [[0, 1], [1, 2]]"
            ) from None
        if len(self._sorted) < 2:
            raise InputError(
                "a junction tree needs two variables or more; for one, use Categorical"
            )
        self.label = self._sorted[-1] if label is None else label
        if self.label not in self._sorted:
            raise InputError(f"the label {label!r} is in no cluster")
        if judge not in ("label", "row"):
            raise InputError(f"judge must be 'label' or 'row', not {judge!r}")
        self.judge = judge
        self._discrete_features = tuple(name for name in self._sorted if name != self.label)
        self._blueprint(Codec(self, None), 0)

    @classmethod
    def from_network(
        cls,
        parents: Mapping[Any, Iterable[Any]],
        *,
        label: Any = None,
        judge: Literal["label", "row"] = "label",
    ) -> Self:
        """The model of a Bayes net, given each variable's `parents`.

        The net is moralised and triangulated, so the model may assume less than the net does.
        """
        try:
            families = {child: list(listed) for child, listed in parents.items()}
            names = _ordered({*families, *(name for it in families.values() for name in it)})
        except (AttributeError, TypeError):
            raise InputError("parents must map each variable to a list of its parents") from None
        number = {name: place for place, name in enumerate(names)}
        numbered = [[number[parent] for parent in families.get(name, ())] for name in names]
        clusters = [[names[at] for at in cluster] for cluster in clusters_of_network(numbered)]
        return cls(clusters, label=label, judge=judge)

    def _variables(self) -> tuple[Any, ...]:
        return (*self._discrete_features, self.label)

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        number = {name: place for place, name in enumerate(self._variables())}
        clusters = [[number[name] for name in cluster] for cluster in self.clusters]
        return Blueprint.junction_tree(clusters, self.judge == "row", seed)

    def _split(self, x: Any, y: Any, *, one: bool = False) -> tuple[Any, Any]:
        if x is not None and y is None:
            x = dict(zip(self._sorted, _pick(x, self._sorted, one=one), strict=True))
            y = x.pop(self.label)
        return super()._split(x, y, one=one)

    def _columns(self, x: Any) -> Sequence[Any]:
        return _pick(x, self._discrete_features, one=False)

    def _values(self, x: Any) -> Sequence[Any]:
        return _pick(x, self._discrete_features, one=True)


def _pick(x: Any, names: tuple[Any, ...], *, one: bool) -> Sequence[Any]:
    """The column, or for `one` row the value, of each variable."""
    keys = getattr(x, "columns", None)
    if keys is None and hasattr(x, "keys") and (one or isinstance(x, Mapping)):
        keys = x.keys()
    if keys is not None:
        absent = [name for name in names if name not in set(keys)]
        if not absent:
            return [x[name] for name in names]
        if isinstance(x, Mapping) or not all(isinstance(name, int) for name in names):
            raise InputError(f"x has no variable {reprlib.repr(absent[0])}")
        if hasattr(x, "columns"):
            x = np.array([x[key].to_list() for key in keys], dtype=object).T
    table = x if isinstance(x, np.ndarray) else np.array(x, dtype=object)
    if len(names) == 1 and table.ndim == (0 if one else 1):
        table = table[..., None]
    if table.ndim != (1 if one else 2) or table.shape[-1] != len(names):
        raise InputError(
            f"x must hold the {len(names)} variables {reprlib.repr(names)}, "
            f"but has the shape {table.shape}"
        )
    return list(table.T)
