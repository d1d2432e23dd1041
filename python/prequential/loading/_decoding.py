"""From the bytes of a text file to UTF-8 with plain line ends, a piece at a time."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator

from .._spelling import option
from ..errors import InputError
from ._paths import Bytes
from ._table import NotPrices, quoted

PIECE_BYTES = 12 << 20
_STEP = 1 << 18
_LINE_END = re.compile(rb"\n|\r(?=[^\r\n])")
_FOREIGN_WORD = re.compile(rb"(?<![@-\xff])[@-~]*+[\x80-\xff][@-\xff]*")
# Those in which spreadsheets and vendors save. Among all that exist, a lone "£" fits dozens.
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1250 cp1251
    cp1252 cp1254 gb18030 cp932 cp949 big5hkscs"""


def pieces(text: Bytes, start: int, size: int) -> Iterator[bytes]:
    """Runs of whole lines. One call on all of a large file would keep Ctrl-C waiting."""
    while start < len(text):
        end, line_end = start + size, None
        while end < len(text) and not (line_end := _LINE_END.search(text[end : end + 4096])):
            end += 4000
        yield text[start : (start := end + line_end.end() if line_end else len(text))]


def replaced(text: Bytes, *rules: tuple[bytes, bytes]) -> bytes:
    """`text` with each pattern in turn given its replacement."""
    whole = io.BytesIO()
    for piece in pieces(text, 0, _STEP):
        for pattern, replacement in rules:
            piece = re.sub(pattern, replacement, piece)
        whole.write(piece)
    return whole.getvalue()


def as_utf8(data: Bytes, encoding: str | None) -> Bytes:
    """`data` decoded strictly, in `encoding` or else in the one that chardet finds."""
    # Digits are alike in every encoding, and would drown the words that tell them apart.
    words: dict[bytes, None] = {}
    has_returns = False
    for piece in pieces(data, 0, _STEP):
        has_returns |= b"\r" in piece and piece.count(b"\r") != piece.count(b"\r\n")
        if b"\0" in piece:
            if b"\0" not in data[:16] and data[:16].isascii():
                raise _damaged()
            words = {data[:4096]: None}
            break
        if len(words) < 1000 and not piece.isascii():
            words |= dict.fromkeys(_FOREIGN_WORD.findall(piece))
    if words and not encoding:
        import chardet

        encoding = chardet.detect(b" ".join(words), include_encodings=_ENCODINGS.split())[
            "encoding"
        ]
        if not encoding:
            is_binary = b"\0" in data[:16] or not any(0 in word for word in words)
            raise (NotPrices("it is not text or a known format") if is_binary else _damaged())
    if encoding:
        data = _decoded(data, encoding)
        has_returns = b"\r" in data and data.count(b"\r") != data.count(b"\r\n")
    return replaced(data, (rb"\r+\n|\r", b"\n")) if has_returns else data


def _decoded(data: Bytes, encoding: str) -> bytes:
    whole, parts = io.BytesIO(), (data[at : at + _STEP] for at in range(0, len(data), _STEP))
    try:
        for text in codecs.iterdecode(parts, encoding):
            whole.write((text if whole.tell() else text.removeprefix("\ufeff")).encode())
    except (UnicodeError, TypeError) as error:
        raise InputError(
            f"it is not text in {quoted(encoding)} ({getattr(error, 'reason', error)}); pass "
            f"{option('encoding', 'cp1252')}, or whichever it was saved in"
        ) from None
    if b"\0" in whole.getvalue():
        raise _damaged()
    return whole.getvalue()


def _damaged() -> InputError:
    return InputError(
        "it holds NUL bytes, so it is damaged or not text; download it again, or pass "
        f"{option('encoding')}"
    )
