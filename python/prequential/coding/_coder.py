"""Arithmetic coding of symbols."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from .._core import coding
from .._symbols import decode, encode
from ..predict import Predictor, checked_predictor
from ._bytes import as_bytes


def encode_symbols(symbols: Any, model: Predictor) -> bytes:
    """Codes a sequence in the bits that `model` spends on it, plus five to ten bytes.

    A copy of `model` learns as it goes, so `model` itself stays ready for `decode_symbols`.

    >>> from prequential import CTW
    >>> model = CTW("ACGT", depth=3)
    >>> code = encode_symbols("GATTACA" * 1000, model)
    >>> "".join(decode_symbols(code, model)[:7])
    'GATTACA'
    """
    return coding.encode(model, encode(symbols, "symbols", checked_predictor(model).alphabet))


def decode_symbols(code: bytes, model: Predictor) -> NDArray[Any]:
    """The labels that `encode_symbols` coded, given a model in the same state.

    Raises `FormatError` if the code is damaged or the model differs.
    """
    return decode(coding.decode(checked_predictor(model), as_bytes(code, "code")), model.alphabet)
