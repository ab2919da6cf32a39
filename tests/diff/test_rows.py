import gzip
import json
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.demo import DEMOS, demo_path
from loaders.diff.marking import differences
from loaders.diff.summary import diff_json
from loaders.formats.tfrecord import frame, payloads, record_chunks
from loaders.io.files import StoredFile
from tests.diff.helpers import OTHER, PAIRS, between, found, lines

A, B, C, D, E, F, G, H = PAIRS
EDITED = ("Nobody answered the door.", "Niemand ging zur Tür.")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([A, B, C, D], [D, B, A, C], []),
        ([A, B, C, D], [A, C, D, E], [("removed", 2, None), ("added", None, 4)]),
        ([A, B, C, D], [A, B, EDITED, D], [("changed", 3, 3)]),
        ([A, B, C, D], [A, B, OTHER, D], [("removed", 3, None), ("added", None, 3)]),
        # Similar, but elsewhere and with no field in common.
        ([A, B, C, D, E], [EDITED, A, B, D, E], [("added", None, 1), ("removed", 3, None)]),
        ([A, B, C, D, E], [(C[0], "Keiner hob ab."), A, B, D, E], [("changed", 3, 1)]),
        ([A, B, C, D, E, F, G, H], [A, B, EDITED, E, F, G, H, D], [("changed", 3, 3)]),
        ([A, B, C[::-1], D], [A, B, C, D], [("changed", 3, 3)]),
        ([A, B, C, D], [A, B, (C[0].replace(" ", "  "), C[1]), D], [("changed", 3, 3)]),
        ([A, B, C, B, D], [A, C, B, D], [("removed", 2, None)]),
        ([A, B, C, B, D], [A, B, C, D], [("removed", 4, None)]),
        ([A, C, B, C, D], [A, EDITED, B, C, D], [("changed", 2, 2)]),
        ([A, B, C, D], [A, B, C, A, D], [("added", None, 4)]),
        # Rejected rows.
        ([A, B, " ".join(C), D], [A, B, C, D], [("changed", 3, 3)]),
        ([A, B, (C[0], ""), D], [A, B, C, D], [("changed", 3, 3)]),
        ([A, B, "broken", D, E], [A, B, D, E], [("removed", 3, None)]),
        ([A, B, "broken", D, E], [B, "broken", "", D, E, A], []),
    ],
)
def test_rows_pair_by_content(tmp_path, old, new, expected):
    assert found(between(tmp_path, old, new)) == expected


@pytest.mark.parametrize(
    ("name", "header", "spell"),
    [
        ("train.tsv", ("id", "en", "de"), tuple),
        ("train.tsv", None, tuple),
        ("train.jsonl", None, lambda row: dict(zip(("id", "text", "summary"), row, strict=True))),
    ],
)
def test_an_id_outranks_content_although_it_is_no_field(tmp_path, name, header, spell):
    old = [(f"s{at}", *pair) for at, pair in enumerate(PAIRS)]
    new = [old[0], ("s9", *B), *old[3:], ("s2", *OTHER)]
    result = between(tmp_path, list(map(spell, old)), list(map(spell, new)), name, header)
    assert "id" not in result.new["train"].fields
    assert [(c.sort, (c.old or c.new).id) for c in result.rows] == [
        ("removed", "s1"),
        ("added", "s9"),
        ("changed", "s2"),
    ]


def test_ids_that_only_count_the_rows_are_set_aside(tmp_path):
    old, new = ([(str(at), *pair) for at, pair in enumerate(rows, 1)] for rows in (PAIRS, PAIRS[1:]))
    result = between(tmp_path, old, new, header=("id", "en", "de"))
    assert found(result) == [("removed", 2, None)]
    assert "given anew" in result.notes[0]


def test_a_column_that_is_no_field_counts_and_a_new_column_is_a_note(tmp_path):
    old = [{"text": pair[0], "label": 0} for pair in PAIRS]
    new = [row | {"label": int(at == 4), "seen": True} for at, row in enumerate(old)]
    result = between(tmp_path, old, new, "train.jsonl")
    assert [(c.new.line, c.columns) for c in result.rows] == [(5, ("label",))]
    assert result.notes == ("Not compared, since only the new delivery has it: seen.",)


def test_a_row_in_another_split_is_named_as_moved(tmp_path):
    for side, train, test in (("old", [A, B, C, D], [E, F]), ("new", [A, C, D], [E, F, B])):
        lines(tmp_path / side / "train.tsv", train)
        lines(tmp_path / side / "test.tsv", test)
    lines(tmp_path / "new" / "dev.tsv", [G, H])
    result = loaders.diff(tmp_path / "old", tmp_path / "new")
    assert result.counts == {"changed": 0, "added": 2, "removed": 0, "moved": 1, "unchanged": 5}
    assert [(c.sort, c.new.split) for c in result.splits["train"].removed] == [("moved", "test")]
    for split in result.splits.values():
        assert split.old_rows + len(split.added) - len(split.removed) == split.new_rows


@pytest.mark.parametrize("container", ["parquet", "gzip", "jsonl"])
@pytest.mark.parametrize("backwards", [False, True])
def test_containers_and_file_names_do_not_count(tmp_path, container, backwards):
    rows = [{"id": 7 * at, "en": en, "de": de, "score": at / 2} for at, (en, de) in enumerate(PAIRS)]
    old = lines(tmp_path / "march.tsv", [list(map(str, row.values())) for row in rows], list(rows[0]))
    rows[2]["de"] = EDITED[1]
    if container == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), new := tmp_path / "april.parquet")
    elif container == "gzip":
        new = tmp_path / "april.tsv.gz"
        new.write_bytes(gzip.compress(old.read_bytes().replace(C[1].encode(), EDITED[1].encode())))
    else:
        new = lines(tmp_path / "april.jsonl", rows)
    result = loaders.diff(*(new, old) if backwards else (old, new))
    assert [(c.sort, c.new.id, len(c.columns)) for c in result.rows] == [("changed", "14", 1)]
    assert result.old.kind == result.new.kind
    assert len(result.splits) == 1
    assert result.findings.new == result.findings.fixed == []


def test_parallel_files_against_a_tsv(tmp_path):
    for at, side in enumerate(("en", "de")):
        lines(tmp_path / "old" / f"train.{side}", [pair[at] for pair in PAIRS])
    new = lines(tmp_path / "new" / "train.tsv", PAIRS[1:])
    assert found(loaders.diff(tmp_path / "old", new, source=None)) == [("removed", 1, None)]


def test_files_that_cannot_be_paired_are_named_in_a_note(tmp_path):
    for folder, count in (("old", 8), ("new", 7)):
        lines(tmp_path / folder / "train.en", [pair[0] for pair in PAIRS])
        lines(tmp_path / folder / "train.de", [pair[1] for pair in PAIRS[:count]])
    assert "8 rows of train cannot be read" in loaders.diff(tmp_path / "old", tmp_path / "new").notes[0]


def test_a_dataset_is_compared_as_it_was_loaded(tmp_path):
    path = lines(tmp_path / "train.tsv", [A, B, C, D, "broken"])
    old = loaders.load(path, on_error="skip")
    result = loaders.diff(old, lines(path, [A, EDITED, D, "broken"]))
    assert found(result) == [("removed", 2, None), ("changed", 3, 2)]
    assert tuple(result.rows[1].old.text.values()) == C
    assert "have changed since" in result.notes[0]


@pytest.mark.parametrize("backwards", [False, True])
def test_a_delivery_may_have_no_rows(tmp_path, backwards):
    result = between(
        tmp_path, *[PAIRS, []][:: -1 if backwards else 1], header=("en", "de"), kind="translation"
    )
    assert result.counts["added" if backwards else "removed"] == len(result.rows) == 8
    assert [split["new_rows"] for split in diff_json(result)["splits"].values()] == [8 * backwards]


def test_a_knowledge_base_that_differs_is_a_note(tmp_path):
    folder = shutil.copytree(demo_path("kbqa"), tmp_path / "kbqa")
    lines(folder / "kb.txt", (folder / "kb.txt").read_text("utf-8").splitlines()[1:])
    assert loaders.diff("demo:kbqa", folder).notes == ("Beside the files of rows, these differ too: kb.txt.",)


def test_corpora_with_nothing_in_common_are_refused():
    with pytest.raises(ValueError, match=r"has text \(lm\), but the new one has feats and labels"):
        loaders.diff(loaders.load("demo:lm", on_error="skip"), loaders.load("demo:speech", on_error="skip"))


@pytest.mark.parametrize("kind", DEMOS)
def test_every_kind_shows_a_removed_row_and_an_edited_one(tmp_path, kind):
    folder = shutil.copytree(demo_path(kind), tmp_path / kind)
    old = loaders.load(f"demo:{kind}", on_error="skip")
    assert not loaders.diff(old, folder)
    corpus = next(iter(old.rows.values()))
    (name, gone), (_, edited) = corpus.place(2), corpus.place(6)
    if kind == "speech":
        records = [
            each for chunk in record_chunks(StoredFile.at(folder / name)) for each in payloads(chunk)[1]
        ]
        labels = bytes(corpus[6]["labels"].tolist())
        records[edited - 1] = bytes(records[edited - 1]).replace(labels, labels[::-1])
        del records[gone - 1]
        (folder / name).write_bytes(b"".join(frame(bytes(each)) for each in records))
    else:
        for file in {corpus.place(2, field)[0] for field in corpus.fields}:
            rows = (folder / file).read_text("utf-8").split("\n")
            row = rows[edited - 1]
            if kind == "chat":
                chat = json.loads(row)
                chat["messages"][-1]["content"] += " Really."
                rows[edited - 1] = json.dumps(chat)
            else:
                rows[edited - 1] = row[:-1] + ("！" if kind == "pinyin" else "x")
            del rows[gone - 1]
            (folder / file).write_text("\n".join(rows), "utf-8")
    result = loaders.diff(old, folder)
    assert found(result) == [("removed", gone, None), ("changed", edited, edited - 1)]
    assert result.rows[1].old.text != result.rows[1].new.text


def test_a_tone_is_a_change_although_the_model_never_sees_it(tmp_path):
    old = [("a1", "ni3 hao3", "你好"), ("a2", "zai4 jian4", "再见"), ("a3", "xie4 xie5", "谢谢")]
    result = between(tmp_path, old, [("a1", "ni2 hao3", "你好"), *old[1:]])
    assert [(c.new.id, c.columns) for c in result.rows] == [("a1", ("pinyin",))]


@pytest.mark.parametrize(("seed", "edited_share"), [(0, 0.05), (1, 0.3), (2, 1.0)])
def test_planted_changes_are_found_exactly(tmp_path, seed, edited_share):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 8))) for _ in range(500)]

    def fresh():
        return [" ".join(rng.choices(words, k=rng.randint(6, 12))) + "." for _ in range(2)]

    def edit(text):
        parts = text.split()
        parts[rng.randrange(len(parts))] += "s"
        return " ".join(parts)

    old, new, expected = [fresh() for _ in range(1500)], [], set()
    for line, row in enumerate(old, 1):
        if rng.random() < 0.03:
            new.append(fresh())
            expected.add(("added", None, len(new)))
        if rng.random() < 0.05:
            expected.add(("removed", line, None))
        elif rng.random() < edited_share:
            new.append(list(map(edit, row)))
            expected.add(("changed", line, len(new)))
        else:
            new.append(row)
    assert set(found(between(tmp_path, old, new))) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("We saw a red fox.", "We saw a grey wolf.", ["We saw a ‹red fox›.", "We saw a ‹grey wolf›."]),
        ("我去银行了", "我去商店了", ["我去‹银行›了", "我去‹商店›了"]),
        ("woquyinxingle", "woquyinhangle", ["woquyin‹xi›ngle", "woquyin‹ha›ngle"]),
        ("to be", "to  be", ["to be", "to ‹ ›be"]),
        ("a " * 99 + "b", "a " * 99 + "c", ["…a a a a a ‹b›", "…a a a a a ‹c›"]),
    ],
)
def test_what_differs_is_marked(old, new, expected):
    sides = differences(old, new, context=10)
    assert ["".join(f"‹{text}›" if differs else text for text, differs in side) for side in sides] == expected
