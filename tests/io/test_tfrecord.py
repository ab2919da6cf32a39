import gzip
import struct
import zlib

import pytest

from loaders.formats import tfrecord
from loaders.formats.tfrecord import frame, masked_crc, payloads, record_chunks
from loaders.io.files import StoredFile

RECORDS = [b"first", b"", b"third" * 50, b"fourth"]
FILE = b"".join(map(frame, RECORDS))


def read(tmp_path, data):
    (tmp_path / "x").write_bytes(data)
    parts = [payloads(chunk) for chunk in record_chunks(StoredFile.at(tmp_path / "x"))]
    return [p for _, found in parts for p in found], [f for rows, _ in parts for f in rows.findings]


@pytest.mark.parametrize("size", [1, 1 << 20])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, zlib.compress])
def test_records_are_read_raw_or_compressed(tmp_path, monkeypatch, pack, size):
    monkeypatch.setattr(tfrecord, "CHUNK_BYTES", size)
    assert read(tmp_path, pack(FILE)) == (RECORDS, [])


def test_a_raw_file_that_begins_like_gzip(tmp_path):
    data = frame(b"x" * 35615)
    assert data[:2] == b"\x1f\x8b"
    assert read(tmp_path, data) == ([b"x" * 35615], [])


def test_reading_goes_on_past_a_damaged_payload(tmp_path):
    found, (finding,) = read(tmp_path, FILE.replace(b"thirdthird", b"thirdthirD", 1))
    assert found == [b"first", b"", None, b"fourth"]
    assert (finding.code, finding.line) == ("corrupt-record", 3)
    assert "offset 37" in finding.message


@pytest.mark.parametrize("cut", [1, 5, 11, 21])
def test_a_cut_tail_is_reported(tmp_path, cut):
    found, (finding,) = read(tmp_path, FILE[:-cut])
    assert (found, finding.line) == ([*RECORDS[:3], None], 4)
    assert "cut short" in finding.message


def test_a_cut_gzip_file_gives_the_records_before_the_cut(tmp_path):
    found, (finding,) = read(tmp_path, gzip.compress(FILE, compresslevel=0)[:-12])
    assert (found, finding.line) == ([*RECORDS[:3], None], 4)


@pytest.mark.parametrize(("signed", "cause"), [(False, "length fails its CRC"), (True, "over the limit")])
def test_a_huge_length_is_not_allocated(tmp_path, signed, cause):
    length = struct.pack("<Q", 1 << 60)
    found, (finding,) = read(tmp_path, frame(b"a") + length + struct.pack("<I", masked_crc(length) * signed))
    assert found == [b"a", None]
    assert cause in finding.message
