"""Formats as their tools write them, and those that are refused by name."""

import gzip
import io
import json
import tarfile
import tracemalloc
import zipfile

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import loaders
import loaders.recipe
from loaders.detect.containers import open_table
from loaders.formats.options import ColumnOptions
from loaders.io import limits, text
from tests.corpora.helpers import clean, lines, only, places, refusal, skip, texts, write

ROWS = [{"question": "What is it?", "answer": 'A "cherry" ]}'}, {"question": "And 那个?", "answer": "No."}]
PAIRS = [("What is it?", 'A "cherry" ]}'), ("And 那个?", "No.")]
CHATS = [
    {
        "messages": [
            {"role": "user", "content": "Two plus two?"},
            {"role": "assistant", "content": "It is four."},
        ]
    },
    {"messages": [{"role": "user", "content": "Hello?"}]},
    {
        "messages": [
            {"role": "user", "content": "A"},
            {"role": "x", "content": None},
            {"role": "y", "content": "B"},
        ]
    },
]
TAGGED = [{"tokens": ["New York", "is", "big"], "ner_tags": [1, 0, 0]}, {"tokens": ["Go"], "ner_tags": [0]}]
PADDED = [
    {"input_ids": [5, 6, 0, 0], "attention_mask": [1, 1, 0, 0], "labels": [-100, 6, -100, -100]},
    {"input_ids": [9, 7, 8, 0], "attention_mask": [0, 1, 1, 1], "labels": [3, 3, 3, 3]},
]


def stream(rows, **options):
    sink, table = io.BytesIO(), pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=1 if len(rows) < 9 else None)
    return sink.getvalue()


WRITERS = {
    "t.jsonl": lambda path, rows: path.write_text("".join(json.dumps(row) + "\n" for row in rows)),
    "t.json": lambda path, rows: path.write_text(json.dumps(rows)),
    "pretty.json": lambda path, rows: path.write_text(
        json.dumps(rows, indent=2, ensure_ascii=False), "utf-16"
    ),
    "t.json.gz": lambda path, rows: path.write_bytes(gzip.compress(json.dumps(rows).encode())),
    "t.parquet": lambda path, rows: pq.write_table(pa.Table.from_pylist(rows), path),
    "t.arrow": lambda path, rows: path.write_bytes(stream(rows)),
    "t.feather": lambda path, rows: pyarrow.feather.write_feather(pa.Table.from_pylist(rows), path, "zstd"),
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 56)

    def save(rows, **options):
        WRITERS[request.param](tmp_path / request.param, rows)
        return only(clean(tmp_path / request.param, workers=1, **options))

    return save


def test_every_container_gives_the_same_rows(saved):
    corpus = saved(ROWS)
    assert (texts(corpus), corpus.origin.lines.tolist()) == (PAIRS, [1, 2])


def test_every_item_of_a_list_of_objects_is_kept(saved):
    assert texts(saved(CHATS, columns="messages.content")) == [
        ("Two plus two? It is four.",),
        ("Hello?",),
        ("A B",),
    ]


def test_lists_of_words_are_tokens_and_lists_of_sentences_are_text(saved):
    corpus = saved(TAGGED)
    assert (corpus.fields["tokens"].spell(0), corpus[0]["ner_tags"].tolist()) == (
        TAGGED[0]["tokens"],
        [1, 0, 0],
    )
    assert saved([{"turns": ["How are you?", "I am well."]}], columns="turns").lengths().tolist() == [6]


def test_padded_ids_get_their_lengths_from_the_mask(saved):
    assert [[ids.tolist() for ids in row.values()] for row in saved(PADDED)] == [
        [[5, 6], [-100, 6]],
        [[7, 8, 0], [3, 3, 3, 3]],
    ]


def test_chinese_is_split_by_character(saved, tmp_path):
    assert saved([{"text": "今天很好。"}, {"text": "走吧。"}]).lengths().tolist() == [5, 3]
    corpus = only(clean(write(tmp_path, {"zh.txt": "今天很好。\n走吧。\n"}) / "zh.txt"))
    assert corpus.lengths().tolist() == [6, 4]


def test_a_folder_from_save_to_disk_gives_its_splits(tmp_path):
    files = {"dataset_dict.json": '{"splits": ["train", "validation", "unsupervised"]}'}
    for split, shards in {"train": 2, "validation": 1, "unsupervised": 1}.items():
        files |= {f"{split}/data-{at:05}-of-{shards:05}.arrow": stream(ROWS) for at in range(shards)}
        files |= {f"{split}/{name}.json": '{\n "a": 1\n}' for name in ("state", "dataset_info")}
    dataset = clean(write(tmp_path, files | {"train/cache-0f3a.arrow": stream(CHATS * 99)}))
    assert {split: len(corpus) for split, corpus in dataset.items()} == {
        "train": 4,
        "dev": 2,
        "unsupervised": 2,
    }
    assert len(only(clean(tmp_path / "train"))) == 4


def test_an_array_of_strings_is_a_column_of_text(tmp_path):
    assert texts(only(clean(write(tmp_path, {"a.json": '["a b",\n "c"]'})))) == [("a b",), ("c",)]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ('[\n{"text": "a"},\n{"text": }\n]', 3, "Expecting value"),
        ('[\n{"text": "a"}\n{"text": "b"}]', 3, "comma"),
        ('[\n{"text": "a"},\n{"text": "b', 3, "Unterminated"),
        ('[{"text": "a"}\n', 2, "cut short"),
        ('[{"text": "a"}]\n{"text": "b"}', 2, "More follows"),
        ('[{"text": "a"},\n' + "[" * 10**5, 2, "nested deeper"),
        ('[{"text": "' + "a" * 5000 + '"}]', 1, "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_broken_array_says_where(tmp_path, monkeypatch, content, line, cause):
    monkeypatch.setattr("loaders.formats.json_scanner.MAX_LINE_BYTES", 2000)
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 13 if "aaa" in content else 1 << 20)
    error = refusal(write(tmp_path, {"a.json": content}))
    assert (error.file, error.line, cause in str(error)) == ("a.json", line, True)


def test_a_bad_item_costs_one_row(tmp_path):
    deep = '{"text": "a", "x": ' + "[" * 70 + "]" * 70 + "}"
    dataset = skip(
        write(tmp_path, {"a.json": f'[{{"text": "a"}}, 7, {deep}, {{"text": "b"}}, {{"text": "c"}}]'})
    )
    assert (lines(dataset.findings, "malformed-row"), len(only(dataset))) == ([2, 3], 3)


def test_a_large_array_on_one_line_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 18)
    write(tmp_path, {"a.json": json.dumps([{"text": "some words " * 200}] * 9000)})
    table = open_table(tmp_path / "a.json", ColumnOptions())
    tracemalloc.start()
    rows = sum(len(table.parse(chunk)) for chunk in table.chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (rows, peak < (tmp_path / "a.json").stat().st_size / 4) == (9000, True)


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_an_arrow_file_that_inflates_too_far_is_refused(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(limits, "MIN_INFLATED_BYTES", 1 << 20)
    write(tmp_path, {"a.arrow": stream([{"text": "a" * 10**5}] * 30, compression=codec)})
    assert refusal(tmp_path).code == "too-large"


@pytest.mark.parametrize("name", ["t.arrow", "t.feather"])
def test_an_arrow_file_that_is_cut_is_damaged(tmp_path, name):
    WRITERS[name](tmp_path / name, ROWS)
    assert refusal(write(tmp_path, {name: (tmp_path / name).read_bytes()[:-30]})).code == "corrupt-record"


def tmx(*units, header="", declaration='<?xml version="1.0"?>'):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{tag}"><seg>{seg}</seg></tuv>' for tag, seg in unit.items())
        + "</tu>\n"
        for unit in units
    )
    return f'{declaration}\n<tmx version="1.4">{header}<body>\n{body}</body></tmx>\n'


def test_tmx_gives_pairs_without_markup(tmp_path):
    units = [
        {
            "fr-FR": 'Très <bpt i="1">&lt;b></bpt>bien<ept i="1">&lt;/b></ept>.',
            "en-US": "<hi>Good</hi> &amp; well.",
        },
        {"en-US": "It is\n  raining.", "fr-FR": "Il pleut."},
        {"en-US": "Alone."},
    ]
    declaration = '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    content = tmx(*units, header='<header srclang="en-US"/>', declaration=declaration).encode("latin-1")
    dataset = skip(write(tmp_path, {"memory.tmx": content}))
    assert texts(only(dataset)) == [("Good & well.", "Très bien."), ("It is raining.", "Il pleut.")]
    assert (dataset.kind, places(dataset.findings)) == ("translation", [("empty-side", "memory.tmx", 3)])
    assert texts(only(skip(tmp_path, source="fr")))[1] == ("Il pleut.", "It is raining.")


def test_tmx_in_three_languages_asks(tmp_path):
    write(tmp_path, {"m.tmx": tmx({"en": "Yes", "de": "Ja", "fr": "Oui"})})
    assert refusal(tmp_path).choices["source"] == ["en", "de", "fr"]
    assert texts(only(clean(tmp_path, source="fr", target="de"))) == [("Oui", "Ja")]


def segs(*texts, start=1):
    body = "".join(f'<seg id="{at}"> {text} </seg>\n' for at, text in enumerate(texts, start))
    return f'<srcset setid="x">\n<doc docid="1"><title>A talk</title>\n<p>\n{body}</p>\n</doc>\n</srcset>\n'


@pytest.mark.parametrize(
    ("names", "split"),
    [
        (("talks.tst.de-en.de.xml", "talks.tst.de-en.en.xml"), "talks.tst"),
        (("newstest2014-deen-src.de.sgm", "newstest2014-deen-ref.en.sgm"), "newstest2014.deen"),
    ],
)
def test_seg_files_give_pairs_without_markup(tmp_path, names, split):
    sides = segs("Guten Morgen.", "F&E &amp; 1 < 2"), segs("Good morning.", "R&D <![CDATA[&]]> 1 &lt; 2")
    dataset = clean(write(tmp_path, dict(zip(names, sides, strict=True))))
    assert texts(dataset[split]) == [("Guten Morgen.", "Good morning."), ("F&E & 1 < 2", "R&D & 1 < 2")]


@pytest.mark.parametrize("other", [segs("A"), segs("A", "B", start=2)], ids=["fewer", "other ids"])
def test_seg_files_that_disagree_are_never_paired(tmp_path, other):
    dataset = skip(write(tmp_path, {"dev.de.xml": segs("a", "b"), "dev.en.xml": other}))
    assert ([f.code for f in dataset.findings], len(only(dataset))) == (["line-count-mismatch"], 0)


def test_wmts_single_file_pairs_each_source_with_its_first_reference(tmp_path):
    def side(tag, language, *texts):
        return (
            f'<{tag} lang="{language}"><p>'
            + "".join(f'<seg id="{at}">{t}</seg>' for at, t in enumerate(texts))
            + f"</p></{tag}>\n"
        )

    doc = side("src", "de", "Ja", "Nein") + side("ref", "en", "Yes", "No") + side("ref", "en", "Aye", "Nay")
    content = f'<dataset id="x">\n<doc id="a">{doc}{side("hyp", "en", "Yeah", "Nope")}</doc></dataset>'
    assert texts(only(clean(write(tmp_path, {"wmt.xml": content})))) == [("Ja", "Yes"), ("Nein", "No")]


def test_the_lines_about_a_talk_are_no_pairs(tmp_path):
    files = {
        f"train.tags.de-en.{tag}": f"<url>http://a/b</url>\n<talkid>1</talkid>\n{text}\n"
        for tag, text in (("de", "Ja."), ("en", "Yes."))
    }
    corpus = only(clean(write(tmp_path, files)))
    assert (texts(corpus), corpus.ledger.dropped) == ([("Ja.", "Yes.")], {"markup": 2})


@pytest.mark.parametrize("value", ['"ha"', 'SYSTEM "secret.txt"'])
def test_no_entity_is_expanded(tmp_path, value):
    doctype = f"<!DOCTYPE x [<!ENTITY a {value}>]>"
    files = {"m/m.tmx": tmx({"en": "&a;", "de": "b"}, declaration=doctype), "m/secret.txt": ""}
    write(tmp_path, files | {f"s/dev.{tag}.xml": doctype + segs("&a;") for tag in ("de", "en")})
    assert [refusal(tmp_path / name).code for name in ("m/m.tmx", "s")] == ["unsupported-format"] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tmx({"en": "a & b", "de": "c"}), "m.tmx:3: The file is not well-formed"),
        (tmx({"en": "<hi>" * 70 + "</hi>" * 70, "de": "c"}), "nested deeper"),
        (tmx({"en": "a" * 9000, "de": "c"}), "limit"),
    ],
    ids=range(3),
)
def test_broken_or_outsized_markup_is_refused(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr("loaders.formats.segments.MAX_LINE_BYTES", 2000)
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 12)
    assert cause in str(refusal(write(tmp_path, {"m.tmx": content})))


def archive(kind):
    sink = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(sink, "w") as file:
            file.writestr("train.txt", "a b\n")
    else:
        with tarfile.open(fileobj=sink, mode=kind) as file:
            file.addfile(tarfile.TarInfo("train.txt"))
    return sink.getvalue()


POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 1234567\n"
CONLL = "Mira\tB-person\nlives\tO\n.\tO\n\nWe\tO\nlike\tO\nOslo\tB-location\n\n"


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("train.conll", CONLL.replace("\n\n", "\n").replace(".\tO\n", "") * 50, "CoNLL"),
        ("train.txt", POINTER, "git lfs pull"),
        ("train.parquet", POINTER, "git lfs pull"),
        ("train.jsonl", POINTER, "git lfs pull"),
        ("train.tfrecords", POINTER, "git lfs pull"),
        ("train.arrow", POINTER, "git lfs pull"),
        ("data.xml", "<corpus>\n<doc>Some words.</doc>\n</corpus>\n", "XML"),
        ("dev.en.xml", segs("Alone."), "XML"),
        ("data.zip", archive("zip"), "zip archive"),
        ("data.tar", archive("w"), "tar archive"),
        ("data.tgz", archive("w:gz"), "tar archive"),
        ("sizes.json", '{"train": {"a": 7}, "steps": [1, 2]}', "one JSON object"),
        ("film.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello.\n", "subtitles"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0", "an image"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_not_read_is_refused_by_name(tmp_path, name, content, what):
    for path in (write(tmp_path, {name: content}), tmp_path / name):
        error = refusal(path)
        assert (error.code, error.file, what in str(error)) == ("unsupported-format", name, True)


def test_a_recipe_is_no_data(tmp_path):
    loaders.recipe.Recipe.of(skip("demo:lm"), loaders.Batching(batch_size=2)).save(tmp_path / "recipe.toml")
    assert "a recipe, not data" in str(refusal(tmp_path / "recipe.toml"))


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "Some words.\n", "test.txt": POINTER},
        {f"part-{at:03}.jsonl": POINTER if at == 17 else '{"text": "a"}\n' for at in range(20)},
    ],
    ids=range(2),
)
def test_a_refused_file_does_not_hide_among_others(tmp_path, files):
    assert refusal(write(tmp_path, files)).code == "unsupported-format"


@pytest.mark.parametrize("mask", [[True, False], [1.0, 0.0]])
@pytest.mark.parametrize("prefix", ["", "chosen_"])
def test_masks_of_other_types_and_names(saved, mask, prefix):
    corpus = saved([{f"{prefix}input_ids": [5, 0], f"{prefix}attention_mask": mask}])
    assert texts(corpus) == [("5",)]


def test_tags_and_tool_calls_are_no_fields(saved):
    assert texts(saved([{"text": "Some words.", "tags": ["news", "sport"]}])) == [("Some words.",)]
    with pytest.raises(loaders.DataError) as raised:
        saved([{"messages": [{"content": "Let me look.", "tool_calls": [{"id": "c"}]}]}])
    assert raised.value.choices == {"columns": ["messages.content"]}
