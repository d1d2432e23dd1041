import io
import os
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prequential as preq
from prequential.cli import main

BLOCK = 4 << 20
TEXT = b"".join(b"line %d of the text\n" % (i * i % 97) for i in range(2000))


@pytest.fixture(scope="module")
def two_blocks():
    data = np.random.default_rng(0).bytes(1024) * (BLOCK // 1024) + TEXT
    return data, preq.compress(data, threads=2)


@given(st.binary(max_size=300), st.integers(1, 20))
def test_round_trip(piece, times):
    assert preq.decompress(preq.compress(piece * times)) == piece * times


def test_calgary_beats_ppmd(shared):
    with zipfile.ZipFile(shared / "data/calgary.zip") as corpus:
        files = [corpus.read(name) for name in corpus.namelist()]
    packed = [preq.compress(file) for file in files]
    assert [preq.decompress(file) for file in packed] == files
    rates = [8 * len(small) / len(file) for small, file in zip(packed, files, strict=True)]
    assert len(rates) == 14
    assert np.mean(rates) < 2.095


def test_any_buffer_is_its_bytes():
    array = np.arange(600, dtype=">i2").reshape(20, 30)[::2, ::-3]
    for data in (bytearray(TEXT), memoryview(TEXT)[::3], array):
        assert preq.decompress(bytearray(preq.compress(data))) == memoryview(data).tobytes()
    for data in ("text", 5, None, np.array([None]), np.ma.masked_equal([1, 2], 1)):
        with pytest.raises(preq.InputError):
            preq.compress(data)


def test_blocks_are_the_same_on_any_threads_and_must_all_be_there(two_blocks):
    data, packed = two_blocks
    assert preq.compress(data, threads=1) == packed
    assert preq.decompress(packed) == data
    second = 21 + int.from_bytes(packed[9:13], "little")
    for damaged in (packed[:second], packed[:5] + packed[second:], packed + packed):
        with pytest.raises(preq.FormatError):
            preq.decompress(damaged)


def test_a_whole_number_of_blocks():
    assert preq.decompress(preq.compress(bytes(BLOCK))) == bytes(BLOCK)


def test_damage_is_found_before_anything_is_written(two_blocks):
    output = io.BytesIO()
    with pytest.raises(preq.FormatError, match="truncated"):
        preq.decompress_file(io.BytesIO(two_blocks[1][:-1]), output, threads=1)
    assert output.getvalue() == b""


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda packed: b"", "empty"),
        (lambda packed: packed[:-9], "truncated"),
        (lambda packed: packed[:40] + b"??" + packed[42:], "altered"),
        (lambda packed: zlib.compress(TEXT), "not compressed by prequential"),
        (lambda packed: packed[:4] + b"\x02" + packed[5:], "version 2"),
        (lambda packed: packed[:5] + b"\xff" * 8 + packed[13:], "impossible size"),
    ],
)
def test_a_bad_file_leaves_no_output(tmp_path, damage, message):
    source = tmp_path / "a.pqz"
    source.write_bytes(damage(preq.compress(TEXT)))
    with pytest.raises(SystemExit, match=rf"a\.pqz: .*{message}"):
        main(["decompress", str(source)])
    assert list(tmp_path.iterdir()) == [source]


def test_files_are_overwritten_only_on_request(tmp_path):
    plain, packed = tmp_path / "a.txt", tmp_path / "a.txt.pqz"
    plain.write_bytes(TEXT)
    main(["compress", str(plain)])
    assert packed.read_bytes() == preq.compress(TEXT)
    plain.write_bytes(b"newer")
    for command in (["compress", str(plain)], ["decompress", str(packed)]):
        with pytest.raises(SystemExit, match="exists"):
            main(command)
    with pytest.raises(SystemExit, match="is the input too"):
        main(["compress", str(plain), "--out", str(plain), "--force"])
    with pytest.raises(SystemExit, match=r"does not end in \.pqz"):
        main(["decompress", str(plain)])
    assert plain.read_bytes() == b"newer"
    main(["decompress", str(packed), "--force"])
    assert plain.read_bytes() == TEXT


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private(tmp_path):
    plain = tmp_path / "secret"
    plain.touch(0o600)
    preq.compress_file(plain)
    assert (tmp_path / "secret.pqz").stat().st_mode & 0o777 == 0o600


def test_pipes():
    def through(command, data):
        line = [sys.executable, "-m", "prequential", command, "-"]
        return subprocess.run(line, input=data, capture_output=True, check=True).stdout

    assert through("decompress", through("compress", TEXT)) == TEXT


def test_errors_of_open_files_pass_through():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        preq.compress_file(io.BytesIO(TEXT), Full())
    with pytest.raises(preq.InputError, match="binary mode"):
        preq.compress_file(io.StringIO("text"), io.BytesIO())
