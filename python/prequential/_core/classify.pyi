from os import PathLike
from typing import Any, final

__all__ = ["Model", "best_labels"]

@final
class Model:
    @staticmethod
    def train(
        sequences: list[str | bytes] | PathLike[str],
        labels: list[str] | PathLike[str] | None,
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
        self, queries: list[str | bytes] | PathLike[str], confidence: float, threads: int | None
    ) -> dict[str, Any]: ...
    def write_tsv(
        self,
        queries: PathLike[str],
        out: object,
        confidence: float,
        threads: int | None,
    ) -> tuple[int, int]: ...

def best_labels(
    training: list[str],
    labels: list[str],
    queries: list[str],
    method: str,
    constants: dict[str, float],
) -> list[str | None]: ...
