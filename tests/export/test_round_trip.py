"""In every container, a review gives what editing the files would, and its copy is those files."""

import gzip
import random
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.formats import markup, tfrecord
from loaders.formats.protos import SequenceExample
from loaders.io import text
from loaders.io.files import StoredFile
from loaders.kinds.fields import spelled_fields
from loaders.kinds.source_rows import source_rows
from tests.corpora.helpers import only, skip, write
from tests.export.containers import CONTAINERS


def content(path):
    """Bytes, but for the formats that may spell the same data in several ways."""
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return (
            table.to_pylist(),
            table.schema,
            table.schema.metadata,
            pq.read_metadata(path).row_group(0).column(0).compression,
        )
    if path.suffix in (".arrow", ".feather"):
        table = (pa.ipc.open_stream if path.suffix == ".arrow" else pa.ipc.open_file)(path).read_all()
        return table.to_pylist(), table.schema, table.schema.metadata
    data = path.read_bytes()
    if tfrecord.is_tfrecord(file := StoredFile.at(path)):
        records = (p for chunk in tfrecord.record_chunks(file) for p in tfrecord.payloads(chunk)[1])
        return data[:2] == b"\x1f\x8b", list(map(SequenceExample.FromString, records))
    return gzip.decompress(data) if path.suffix == ".gz" else data


def examples(dataset):
    corpus = only(dataset)
    return [[corpus.text(row, name) for name in spelled_fields(corpus)] for row in range(len(corpus))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("small_chunks", [False, True])
@pytest.mark.parametrize("name", CONTAINERS)
def test_the_copy_is_the_files_as_they_would_be_written_with_the_edits(
    tmp_path, monkeypatch, name, small_chunks
):
    if small_chunks:
        monkeypatch.setattr(text, "CHUNK_BYTES", 400)
        monkeypatch.setattr(tfrecord, "CHUNK_BYTES", 5000)
        monkeypatch.setattr(markup, "_CHUNK_ROWS", 5)
    container, rng = CONTAINERS[name], random.Random(zlib.crc32(name.encode()) + small_chunks)
    rows = [(f"u{at:03}", *container.texts(rng)) for at in range(23)]
    source, options = write(tmp_path / "data", container.files(rows)), container.options
    dataset = skip(source, **options)
    places = [only(dataset).place(row) for row in range(len(rows))]
    # The first and the last row are hard cases, and the last three share a recording.
    ends = {0, 20, 21, 22} if small_chunks else set()
    removed, changed = ends | set(rng.sample(range(1, 20), 4)), {0, 22, *rng.sample(range(1, 20), 3)}
    for row in changed:
        new = container.texts(rng)
        sides = [at for at in (0, 1) if container.columns[at]]
        sides = sides if container.together else rng.sample(sides, rng.randint(1, len(sides)))
        rows[row] = (rows[row][0], *(new[at] if at in sides else rows[row][at + 1] for at in (0, 1)))
        loaders.decide(
            dataset, "correct", [places[row]], text={container.columns[at]: new[at] for at in sides}
        )
    loaders.decide(dataset, "exclude", [places[row] for row in removed])
    kept = [row for row in range(len(rows)) if row not in removed]
    files = container.files([rows[row] for row in kept])
    expected, reviewed = write(tmp_path / "expected", files), skip(source, **options)

    assert examples(reviewed) == examples(skip(expected, **options))
    assert [only(reviewed).place(at) for at in range(len(kept))] == [places[row] for row in kept]
    if name != "json ids":
        shown = source_rows(reviewed).texts(places)
        assert [shown[place][container.columns[0]] for place in places] == [row[1] for row in rows]
    for field, old in only(dataset).fields.items():
        if old.vocab is not None:
            assert only(reviewed).fields[field].vocab.tokens[: len(old.vocab)] == old.vocab.tokens

    copy = loaders.export(reviewed, tmp_path / "copy")
    assert sorted(copy.files) == sorted(files)
    assert {file: content(copy.folder / file) for file in files} == {f: content(expected / f) for f in files}
    assert examples(skip(copy.folder, **options)) == examples(reviewed)
    assert tuple(copy.rows) == (len(kept), len(changed - removed), len(removed), 0)
