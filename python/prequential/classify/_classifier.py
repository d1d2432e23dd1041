"""The sequence classifier."""

from __future__ import annotations

import json
import operator
import warnings
from collections.abc import Iterable
from typing import IO, TYPE_CHECKING, Any, Literal, Self, get_args

from .._core.classify import Model
from .._files import Access, File, StrPath, access_to, atomic_output
from .._scalars import thread_count, whole
from .._versioned import State, Versioned
from ..errors import DataWarning, FormatError, InputError
from ._artifacts import unpacked
from ._inputs import as_fraction, as_labels, as_path, as_sequences, files_among

# Work from file to file needs neither library, so the methods that do import them.
if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

Method = Literal["parent_prior", "variable_order", "context_tree"]
Sequences = Iterable[str | bytes] | StrPath

# Enough of a file to tell whether it is a model at all.
_START = 64


class SequenceClassifier(Versioned):
    """Assigns DNA or RNA sequences, on either strand, to the families it was trained on.

    >>> classifier = SequenceClassifier().fit("references.fasta")  # doctest: +SKIP
    >>> classifier.classify("reads.fastq.gz")  # doctest: +SKIP

    Args:
        method: `"parent_prior"` is the most accurate. `"variable_order"` and `"context_tree"` are
            the two forms of the published method, NASCUP.
        threads: How many threads to use; by default every core. Answers never depend on it.
        seed: Chooses the sequences held out to calibrate confidence. Labels never depend on it.

    It follows scikit-learn's conventions, so `cross_val_score` and `GridSearchCV` take it.
    """

    # The files that it was trained on, and who could read them or the model that it came from.
    _files: tuple[File, ...] = ()
    _access: frozenset[Access] = frozenset()

    def __init__(
        self, method: Method = "parent_prior", *, threads: int | None = None, seed: int = 0
    ) -> None:
        if method not in get_args(Method):
            raise InputError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}")
        self.method: str = method
        self.threads = thread_count(threads)
        self.seed = whole(seed, "seed")
        self._model: Model | None = None

    def fit(self, sequences: Sequences, labels: Iterable[Any] | StrPath | None = None) -> Self:
        """Learns one family for each distinct label, in place of anything learnt before.

        Args:
            sequences: Strings, or the path of a FASTA or FASTQ file, which may be gzipped, or of
                a QIIME artifact (.qza).
            labels: One for each sequence; semicolons separate the ranks of a lineage. For a file,
                it may be the path of a QIIME or mothur table or artifact, or left out to use the
                headers.
        """
        source = as_sequences(sequences, "sequences")
        names, is_json = as_labels(labels)
        if isinstance(source, list) and not isinstance(names, list):
            raise InputError("sequences in a list have no headers or IDs; list their labels too")
        seed, threads = whole(self.seed, "seed"), thread_count(self.threads)
        with unpacked(source, "sequences") as records, unpacked(names, "taxonomy") as table:
            model, offered = Model.train(records, table, is_json, self.method, seed, threads)
        if model.sequences < offered:
            message = (
                f"{offered - model.sequences:,} of the {offered:,} training sequences were left "
                "out, because they lack 7 known bases in a row"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        if len(model.labels) == model.sequences:
            message = (
                "no two training sequences share a label, so confidence in a whole label cannot be "
                "measured and is 0; if these labels are IDs, give the real ones"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        self._model, self._files = model, files_among(source, names)
        self._access = access_to(self._files)
        return self

    @property
    def labels(self) -> list[Any]:
        """The distinct training labels."""
        return _labels(self._fitted())

    def predict(self, queries: Sequences) -> NDArray[Any]:
        """The best label for each query, however poor its fit; `None` if it is too short."""
        import numpy as np

        model = self._fitted()
        places = self._columns(model, queries, 0.0)["label"]
        is_numeric = model.json_labels and bool((places >= 0).all())
        labels = np.array(_labels(model)) if is_numeric else np.array([*_labels(model), None])
        best: NDArray[Any] = labels[places]
        return best

    def score(self, sequences: Sequences, labels: Iterable[Any]) -> float:
        """The share of `sequences` for which `predict` gives the right label."""
        names, is_json = as_labels(labels)
        best = self.predict(sequences).tolist()
        if not isinstance(names, list) or not 0 < len(names) == len(best):
            raise InputError(f"list one label for each of the {len(best):,} sequences")
        truth = map(json.loads, names) if is_json else names
        return sum(map(operator.eq, best, truth)) / len(best)

    def classify(
        self, queries: Sequences, *, confidence: float = 0.7, ranks: bool = False
    ) -> pl.DataFrame:
        """A row for each query, in order.

        | Column | Holds |
        |---|---|
        | `id` | The record's ID, or the query's place in the list |
        | `label` | The best label; null if the query is too short or fits no family |
        | `confidence` | The chance that the whole label is right |
        | `taxon` | The label's ranks that have at least `confidence`, or `"Unassigned"` |
        | `taxon_confidence` | The chance that those ranks are right |
        | `rank_confidence` | That chance for each rank of the label |
        | `strand` | `"forward"` or `"reverse"` |
        | `p_value` | The chance that a shuffled sequence fits as well; above 0.02 is unassigned |

        With `ranks`, the taxon follows in a column for each rank, null where it stops short. They
        are `domain` to `species` for names like `g__Bacillus`, and otherwise `rank_1` and so on.
        """
        from ._frame import as_frame

        model = self._fitted()
        found = self._columns(model, queries, confidence)
        return as_frame(model, _labels(model), found, ranks)

    def write_tsv(
        self,
        queries: StrPath,
        out: StrPath | IO[bytes],
        *,
        confidence: float = 0.7,
        ranks: bool = False,
        overwrite: bool = False,
    ) -> tuple[int, int]:
        """Streams a FASTA, FASTQ or .qza file of any size, or `"-"`, into a QIIME taxonomy table.

        `out` is a path or a file open for bytes. Returns the number of queries, and how many of
        them were given a taxon. `ranks` adds a column for each rank, as in `classify`.
        """
        source, least = as_path(queries, "queries"), as_fraction(confidence, "confidence")
        if not hasattr(out, "write"):
            inputs = [*files_among(source), *self._files]
            output = atomic_output(as_path(out, "out"), overwrite=overwrite, inputs=inputs)
            with output as scratch, scratch.open("wb") as file:
                return self.write_tsv(queries, file, confidence=confidence, ranks=ranks)
        model, threads = self._fitted(), thread_count(self.threads)
        with unpacked(source, "sequences") as records:
            return model.write_tsv(records, out, least, bool(ranks), threads)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes the model. It includes its training sequences, so it is as private as they are."""
        with atomic_output(
            as_path(path, "path"), overwrite=overwrite, inputs=self._files, access=self._access
        ) as scratch:
            scratch.write_bytes(self._fitted().to_bytes())

    @classmethod
    def load(cls, path: StrPath, *, threads: int | None = None) -> Self:
        """Reads what `save` wrote. Raises `FormatError` for a truncated or foreign file."""
        classifier = cls(threads=threads)
        with as_path(path, "path").open("rb") as file:
            classifier._access = access_to([file])
            start = file.read(_START)
            # A foreign file, which may be huge, is refused by its start alone.
            stored = start + file.read() if b"sequence classifier" in start else start
        try:
            model = Model.from_bytes(stored, classifier.threads)
        except FormatError as error:
            raise FormatError(f"{path}: {error}; train and save the model again") from None
        classifier.method, classifier.seed, classifier._model = model.method, model.seed, model
        return classifier

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted, under scikit-learn's name."""
        import numpy as np

        if self._model is None:
            raise AttributeError("there are no classes_ before fit")
        return np.sort(self.labels)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor."""
        return {"method": self.method, "threads": self.threads, "seed": self.seed}

    def set_params(self, **params: Any) -> Self:
        """Changes arguments of the constructor. `method` and `seed` count from the next `fit`."""
        known = self.get_params()
        for name in params.keys() - known:
            raise InputError(f"there is no parameter {name!r}; there are {', '.join(known)}")
        vars(self).update(SequenceClassifier(**known | params).get_params())
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so the classifier does not need it to be installed.
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )

    def __getstate__(self) -> State:
        model = self._model and self._model.to_bytes()
        return super().__getstate__() | {"_model": model, "_files": ()}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self._model = state["_model"] and Model.from_bytes(state["_model"], self.threads)

    def __repr__(self) -> str:
        model = self._model
        if model is None:
            return f"<SequenceClassifier: {self.method}, not fitted>"
        learnt = f"{len(model.labels):,} labels from {model.sequences:,} sequences"
        return f"<SequenceClassifier: {model.method}, {learnt}>"

    def _fitted(self) -> Model:
        if self._model is None:
            raise InputError("the classifier has learnt nothing yet; call fit or load first")
        return self._model

    def _columns(self, model: Model, queries: Sequences, confidence: float) -> dict[str, Any]:
        source, least = as_sequences(queries, "queries"), as_fraction(confidence, "confidence")
        with unpacked(source, "sequences") as records:
            return model.classify(records, least, thread_count(self.threads))


def _labels(model: Model) -> list[Any]:
    if not model.json_labels:
        return model.labels
    try:
        return [json.loads(label) for label in model.labels]
    except ValueError:
        raise FormatError("the saved sequence classifier is altered") from None
