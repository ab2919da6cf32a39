import bz2
import gzip
import json
import lzma
import random

import pytest

import loaders
from loaders.io import limits
from loaders.io.streams import zstd
from tests.corpora.helpers import clean, fingerprints, refusal, write

CODECS = {"gz": gzip, "zst": zstd, "bz2": bz2, "xz": lzma}
pytestmark = pytest.mark.parametrize("suffix", CODECS)

WORDS = [f"The number {number} comes next." for number in random.Random(0).sample(range(10**6), 40)]
FILES = {
    "jsonl": "".join(json.dumps({"text": text}) + "\n" for text in WORDS).encode(),
    "json": json.dumps([{"text": text} for text in WORDS]).encode(),
    "csv": "".join(f"{text}\n" for text in ["text", *WORDS]).encode(),
    "txt": "".join(f"{text}\n" for text in WORDS).encode(),
}


@pytest.mark.parametrize("form", FILES)
def test_a_compressed_split_reads_as_the_plain_one(tmp_path, suffix, form):
    data, pack = FILES[form], CODECS[suffix].compress
    plain = write(tmp_path / "a", {f"train.{form}": data, f"dev.{form}": data})
    # In several members, as parallel compressors write them.
    packed = write(
        tmp_path / "b", {f"train.{form}.{suffix}": pack(data[:99]) + pack(data[99:]), f"dev.{form}": data}
    )
    assert fingerprints(clean(packed)) == fingerprints(clean(plain))


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize("keep", [20, 150, -3])
def test_a_split_that_is_cut_short_says_so(tmp_path, suffix, form, keep):
    name = f"train.{form}.{suffix}"
    write(tmp_path, {name: CODECS[suffix].compress(FILES[form])[:keep], f"dev.{form}": FILES[form]})
    for path in (tmp_path, tmp_path / name):
        error = refusal(path)
        assert (error.file, "cut short" in str(error)) == (name, True)


def test_a_damaged_later_member_is_not_taken_for_the_end(tmp_path, suffix):
    member = CODECS[suffix].compress(FILES["txt"])
    assert "damaged" in str(refusal(write(tmp_path, {f"train.txt.{suffix}": member + b"?" + member[1:]})))


def test_a_bomb_is_refused(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(limits, "MIN_INFLATED_BYTES", 12 * limits.MIB)
    bomb = CODECS[suffix].compress((b"a" * 1023 + b"\n") * 1024) * 16
    assert refusal(write(tmp_path, {f"train.txt.{suffix}": bomb}), kind="lm").code == "too-large"


def test_a_clean_copy_keeps_the_compression(tmp_path, suffix):
    name, codec = f"train.jsonl.{suffix}", CODECS[suffix]
    data = write(tmp_path / "data", {name: codec.compress(FILES["jsonl"])})
    loaders.decide(loaders.load(data), "exclude", [(name, 1)])
    loaders.decide(loaders.load(data), "correct", [(name, 2)], text={"text": "new words"})
    loaders.export(loaders.load(data), tmp_path / "copy")
    lines = codec.decompress((tmp_path / "copy" / name).read_bytes()).splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["new words", *WORDS[2:]]
