"""Shards of audio in a bucket give the batches that they do on a disk."""

import pytest

import loaders
from tests.audio.test_shards import FORMS, SAID, SOME, assert_same, batches


@pytest.mark.parametrize("form", SOME)
def test_shards_in_a_bucket_are_checked_and_batched(s3, tmp_path, form):
    folder = FORMS[form](tmp_path / "data", SAID)
    files = {f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    dataset = loaders.load(s3.upload(files))
    assert list(loaders.check(dataset).findings) == []
    assert_same(batches(dataset["train"]), batches(loaders.load(folder)["train"]))
