from os import PathLike
from typing import Any, TypeAlias, final

__all__ = ["Model", "best_labels"]

_Stored: TypeAlias = PathLike[str] | tuple[str, object]

@final
class Model:
    @staticmethod
    def train(
        sequences: list[str | bytes] | _Stored,
        labels: list[str] | _Stored | None,
        json_labels: bool,
        method: str,
        seed: int,
        threads: int | None,
    ) -> tuple[Model, int]: ...
    @staticmethod
    def from_bytes(bytes: bytes, threads: int | None) -> Model: ...
    def to_bytes(self) -> bytes: ...
    @property
    def labels(self) -> list[str]: ...
    @property
    def json_labels(self) -> bool: ...
    @property
    def sequences(self) -> int: ...
    @property
    def method(self) -> str: ...
    @property
    def seed(self) -> int: ...
    def classify(
        self, queries: list[str | bytes] | _Stored, confidence: float, threads: int | None
    ) -> dict[str, Any]: ...
    def rank_columns(self, lineages: list[str]) -> list[tuple[str, list[str | None]]]: ...
    def write_tsv(
        self,
        queries: _Stored,
        out: object,
        confidence: float,
        ranks: bool,
        threads: int | None,
    ) -> tuple[int, int]: ...

def best_labels(
    training: list[str],
    labels: list[str],
    queries: list[str],
    method: str,
    constants: dict[str, float],
) -> list[str | None]: ...
