"""From the bytes of a text file to UTF-8 with plain line ends, a piece at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..errors import InputError
from ._paths import Bytes
from ._table import NotPrices, quoted

PIECE_BYTES = 1 << 23
_LINE_END = re.compile(rb"\r*\n|\r+(?=[^\r\n])")
# Those in which spreadsheets and vendors save. Among all that exist, a lone "£" fits dozens.
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1250 cp1251
    cp1252 cp1254 gb18030 cp932 cp949 big5hkscs"""


def pieces(text: Bytes, start: int = 0, size: int | None = None) -> Iterator[bytes]:
    """Runs of whole lines. One call on all of a large file would keep Ctrl-C waiting."""
    while start < len(text):
        end, line_end = start + (size or PIECE_BYTES), None
        while end < len(text) and not (line_end := _LINE_END.search(text[end : end + 4096])):
            end += 4000
        yield text[start : (start := end + line_end.end() if line_end else len(text))]


def replaced(pattern: bytes, replacement: bytes, text: Bytes) -> bytes:
    return b"".join(re.sub(pattern, replacement, piece) for piece in pieces(text, 0, 1 << 18))


def as_utf8(data: Bytes, encoding: str | None) -> Bytes:
    """`data` decoded strictly, in `encoding` or else in the one that chardet finds."""
    # Digits are alike in every encoding, and would drown the words that tell them apart.
    words: dict[bytes, None] = {}
    for piece in pieces(data, 0, 1 << 18):
        if b"\0" in piece:
            words = {piece[: 1 << 12]: None}
            break
        if len(words) < 1000 and not piece.isascii():
            words |= dict.fromkeys(re.findall(rb"(?<![@-\xff])[@-~]*+[\x80-\xff][@-\xff]*", piece))
    if words or encoding:
        data = _decoded(data[:], encoding, b" ".join(words))
    if any(b"\r" in piece and piece.count(b"\r") != piece.count(b"\r\n") for piece in pieces(data)):
        return replaced(rb"\r+\n|\r", b"\n", data)
    return data


def _decoded(data: bytes, encoding: str | None, telling: bytes) -> bytes:
    import chardet

    encoding = encoding or chardet.detect(telling, include_encodings=_ENCODINGS.split())["encoding"]
    try:
        is_damaged = b"\0" in data and b"\0" not in data[:16] and data[:16].isascii()
        text = data.decode(encoding).encode() if encoding and not is_damaged else b"\0"
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"it is not text in {quoted(encoding)} ({getattr(error, 'reason', error)}); pass "
            'encoding="cp1252", or whichever it was saved in'
        ) from None
    if b"\0" not in text:
        return text.removeprefix("\ufeff".encode())
    if b"\0" in data[:16]:
        raise NotPrices("it is not text, Parquet, Arrow or a workbook")
    raise InputError("it holds NUL bytes, so it is damaged or not text; download it again")
