"""A small Parquet or Arrow file that stands for a huge table is refused before the memory is spent."""

import itertools
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.formats.arrow_sizes import row_bytes, total_bytes
from loaders.formats.parquet import Parquet
from loaders.io import limits
from loaders.io.files import StoredFile
from tests.corpora.capped import capped, needs_caps
from tests.corpora.helpers import only, refusal, skip

LONG, TIMES = "word " * 20_000, 100_000
PREFIXED = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


def repeated(value=LONG, times=TIMES):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int32), pa.array([value]))


def in_lists(values, size):
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, size, dtype=np.int32), values)


def in_runs():
    return pa.RunEndEncodedArray.from_arrays([TIMES], [LONG])


def in_views():
    _, view, text = pa.array([LONG], pa.string_view()).buffers()
    return pa.Array.from_buffers(
        pa.string_view(), TIMES, [None, pa.py_buffer(bytes(view)[:16] * TIMES), text]
    )


def save(path, columns, rows=None, **options):
    table = pa.table(columns)
    if path.suffix == ".parquet":
        pq.write_table(table, path, rows, **{"compression": "zstd"} | options)
    else:
        new = pa.ipc.new_file if path.suffix == ".feather" else pa.ipc.new_stream
        with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table, rows)
    return str(path)


@needs_caps
def test_a_repeated_value_is_refused_however_it_is_stored(tmp_path):
    turns = pa.StructArray.from_arrays([repeated("user"), repeated()], ["role", "content"])
    late = pa.DictionaryArray.from_arrays((np.arange(TIMES) >= 1000).astype(np.int32), ["a b", LONG])
    shared = {
        "flat": repeated(),
        "late": late,
        "list": in_lists(repeated(), 10),
        "cell": in_lists(repeated(), TIMES),
        "turns": in_lists(turns, 2),
    }
    only_arrow = {
        "runs": in_runs(),
        "listed-runs": in_lists(in_runs(), TIMES),
        "views": in_views(),
        "list-views": pa.ListViewArray.from_arrays([0] * TIMES, [1] * TIMES, [LONG]),
        "of-lists": repeated([LONG]),
        "nulls": in_lists(pa.Array.from_buffers(pa.null(), 2 * 10**9, [None]), 10**6),
    }
    files = []
    for name, column in shared.items():
        files.append(save(tmp_path / f"{name}.parquet", {"text": column}))
        files.append(save(tmp_path / f"{name}-bare.parquet", {"text": column}, store_schema=False))
    for name, column in (shared | only_arrow).items():
        files += [save(tmp_path / f"{name}.{form}", {"text": column}) for form in ("arrow", "feather")]
    for form in ("parquet", "arrow"):
        files.append(save(tmp_path / f"groups.{form}", {"text": repeated(times=20_000)}, 200))
    outcomes, peak = capped({file: f"loaders.load({file!r})" for file in files})
    assert {file: said for file, said in outcomes.items() if "The table inflates to" not in said} == {}
    assert peak < 400


@needs_caps
@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_column_that_is_not_read_is_measured_when_it_is_copied(tmp_path, form):
    texts = pa.array([f"row number {at}" for at in range(20_000)])
    columns = {"text": texts, "blob": repeated(LONG.encode(), len(texts))}
    file = save(tmp_path / f"a.{form}", columns, store_schema=False)
    loaders.decide(skip(file), "exclude", [(f"a.{form}", 1)])
    other = save(tmp_path / f"b.{form}", {"text": texts, "note": repeated(times=len(texts))})
    outcomes, peak = capped(
        {
            "read": f"loaders.load({file!r})",
            "export": f"loaders.export(loaders.load({file!r}), {str(tmp_path / 'copy')!r})",
            "sample": f"loaders.load({other!r}, columns='text')",
            "diff": f"loaders.diff({file!r}, {other!r})",
        }
    )
    assert [said.partition(":")[0] for said in outcomes.values()] == ["done", *["too-large"] * 3]
    assert peak < 400


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (pa.array(["a" * 1000] * 3000), PREFIXED),
        (pa.array([["a" * 1000] * 3000]), PREFIXED),
        (pa.array([[0] * 400_000]), {}),
        (pa.nulls(3000, pa.list_(pa.int8(), 1000)), {}),
    ],
    ids=["prefixes", "prefixes in a list", "a run of numbers", "null lists of a fixed size"],
)
def test_other_ways_in_which_parquet_grows(tmp_path, monkeypatch, column, options):
    monkeypatch.setattr(limits, "MIN_INFLATED_BYTES", 1 << 20)
    assert "The table inflates to" in str(refusal(save(tmp_path / "a.parquet", {"text": column}, **options)))


@pytest.mark.parametrize("form", ["parquet", "arrow"])
@pytest.mark.parametrize("row", [2, 300])
@pytest.mark.parametrize("nested", [False, True])
def test_a_cell_of_20_mib_is_refused_with_its_row(tmp_path, form, row, nested):
    cells = [["one two", "three"] if nested else "one two three"] * 400
    cells[row - 1] = ["a " * (1 << 19)] * 20 if nested else "a " * (10 << 20)
    error = refusal(save(tmp_path / f"a.{form}", {"text": cells}, 250), columns="text")
    assert (error.code, str(error)) == (
        "too-large",
        f'a.{form}:{row}: The cell of "text" is over the limit of 16 MiB. Break it up.',
    )


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_dictionary_with_one_long_entry_opens_as_plain_text_does(tmp_path, form):
    texts = pa.array([LONG, *(f"row number {at % 50}" for at in range(20_000))])
    plain = only(skip(save(tmp_path / f"plain.{form}", {"text": texts}, use_dictionary=False)))
    coded = only(skip(save(tmp_path / f"coded.{form}", {"text": texts.dictionary_encode()})))
    assert (len(coded), coded.fingerprint) == (20_001, plain.fingerprint)
    assert np.array_equal(coded.origin.hashes, plain.origin.hashes)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    "options", [{}, {"dictionary_pagesize_limit": 20_000}, {"use_dictionary": False}, PREFIXED]
)
def test_the_pages_of_parquet_tell_the_size_of_its_texts(tmp_path, codec, version, options):
    rng = random.Random(0)
    texts = [text for at in range(3000) for text in ["a" * rng.randrange(2000)] * (20 if at % 99 == 0 else 1)]
    size = sum(map(len, texts))
    for name, cells in {"flat": [*texts, None], "lists": [texts[:7], None, [], texts[7:]]}.items():
        file = tmp_path / f"{name}.parquet"
        save(
            file, {"text": cells}, compression=codec, data_page_version=version, data_page_size=500, **options
        )
        # Offsets come on top, and so does the dictionary itself, which holds at most 2,000 of the texts.
        most = 1.6 * size if options.get("use_dictionary", True) else 1.02 * size
        assert size <= sum(Parquet(StoredFile.at(file)).sizes(["text"], None)) <= most


@pytest.mark.parametrize(
    ("column", "sizes"),
    [
        (pa.array(["abc", None, "de"]), [7, 4, 6]),
        (pa.array(["abc", None, "de"], pa.string_view()), [7, 4, 6]),
        (pa.array(["abc", None, "abc"]).dictionary_encode(), [11, 4, 11]),
        (pa.RunEndEncodedArray.from_arrays([2, 3], ["abc", "de"]), [7, 7, 6]),
        (pa.array([[1, 2], [], [3]], pa.large_list(pa.int16())), [8, 4, 6]),
        (pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)), [5, 5, 5]),
        (pa.ListViewArray.from_arrays([0, 0, 1], [2, 1, 1], ["abc", "de"]), [17, 11, 10]),
        (pa.array([{"a": "abc", "b": 1.5}, {}, {"a": "de"}]), [16, 13, 15]),
        (pa.array([[("a", 1)], [], []], pa.map_(pa.string(), pa.int8())), [11, 4, 4]),
        (
            pa.UnionArray.from_dense(
                pa.array([0, 1, 0], pa.int8()),
                pa.array([0, 0, 0], pa.int32()),
                [pa.array(["abc"]), pa.array([1])],
            ),
            [11, 12, 11],
        ),
    ],
)
def test_an_arrow_value_counts_its_bytes_and_four_for_each_offset(column, sizes):
    assert (row_bytes(column).tolist(), total_bytes(column[1:])) == (sizes, sum(sizes[1:]))


@needs_caps
@pytest.mark.parametrize("options", [{}, PREFIXED])
def test_measuring_a_damaged_file_ends_in_a_size_or_an_error(tmp_path, options):
    file = save(tmp_path / "a.parquet", {"text": [["ab", "ac"]] * 20}, compression="none", **options)
    sound, programs = Path(file).read_bytes(), {}
    for at, byte in itertools.product(range(4, len(sound) - 8), (0, 0x46, 0xFF)):
        (damaged := tmp_path / f"{at}-{byte}.parquet").write_bytes(
            sound[:at] + bytes([byte]) + sound[at + 1 :]
        )
        programs[damaged.name] = (
            "from loaders.formats.parquet import Parquet; from pathlib import Path\n"
            f"Parquet(StoredFile.at(Path({str(damaged)!r}))).refuse_expansion(['text'])"
        )
    endings = {said.partition(":")[0] for said in capped(programs)[0].values()}
    assert {"done", "corrupt-record"} <= endings <= {"done", "corrupt-record", "too-large"}


@pytest.mark.parametrize("form", ["parquet", "arrow"])
def test_a_repeated_note_that_is_not_read_refuses_nothing(tmp_path, form):
    texts = [f"row number {at}" for at in range(20_000)]
    file = save(tmp_path / f"a.{form}", {"text": texts, "licence": repeated("word " * 3000, len(texts))})
    assert len(only(skip(file, columns="text"))) == 20_000
    assert refusal(file, columns="text,licence").code == "too-large"
