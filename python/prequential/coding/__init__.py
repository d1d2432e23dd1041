"""Lossless compression: of bytes and files, and of symbols with any predictor."""

from ._bytes import compress, compress_file, decompress, decompress_file
from ._coder import decode_symbols, encode_symbols

__all__ = [
    "compress",
    "compress_file",
    "decode_symbols",
    "decompress",
    "decompress_file",
    "encode_symbols",
]
