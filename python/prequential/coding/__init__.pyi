from ._bytes import compress as compress
from ._bytes import compress_file as compress_file
from ._bytes import decompress as decompress
from ._bytes import decompress_file as decompress_file
from ._coder import decode_symbols as decode_symbols
from ._coder import encode_symbols as encode_symbols
