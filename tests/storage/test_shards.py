"""Shards of audio in a bucket give the batches that they do on a disk."""

import io

import pytest
import soundfile

import loaders
from benchmarks.audio_shards import write_webdataset
from loaders.recipe import Recipe
from tests.audio.test_shards import FORMS, SAID, SOME, assert_same, batches


@pytest.mark.parametrize("form", SOME)
def test_shards_in_a_bucket_are_checked_and_batched(s3, tmp_path, form):
    folder = FORMS[form](tmp_path / "data", SAID)
    files = {f.relative_to(folder).as_posix(): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    dataset = loaders.load(s3.upload(files))
    assert list(loaders.check(dataset).findings) == []
    assert_same(batches(dataset["train"]), batches(loaders.load(folder)["train"]))


def test_a_shard_that_is_replaced_after_the_review_stops_the_job_and_its_recipe(s3, tmp_path):
    address = s3.upload(write_webdataset(tmp_path / "old", SAID, 1))
    dataset = loaders.load(address)
    Recipe.of(dataset, loaders.Batching(batch_size=2)).save(recipe := tmp_path / "recipe.toml")
    loader = loaders.Loader.from_recipe(recipe)
    samples, rate = soundfile.read(io.BytesIO(SAID[0].audio))
    soundfile.write(quieter := io.BytesIO(), samples / 2, rate, format="FLAC")
    (tar,) = write_webdataset(
        tmp_path / "new", [SAID[0]._replace(audio=quieter.getvalue()), *SAID[1:]], 1
    ).iterdir()
    s3.put(f"{address}/{tar.name}", tar.read_bytes())
    with pytest.raises(loaders.DataError, match=f"{tar.name}: The object has changed"):
        list(loader)
    with pytest.raises(loaders.DataError, match="not be the batches that were reviewed"):
        loaders.Loader.from_recipe(recipe)
