"""The same rows in every container, written without the product. A row is an id and two texts."""

import csv
import gzip
import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

from tests.corpora.helpers import frames, id_pair, utterance

WORDS = ["the", "river", "stone", "light", "garden", "small", "grün", "café", "walks", "under", "a", "old"]
READINGS = {"你": "ni3", "好": "hao3", "我": "wo3", "山": "shan1", "水": "shui3", "天": "tian1"}


def sentence(rng, marks=()):
    words = rng.choices([*WORDS, f"w{rng.randrange(10**4)}"], k=rng.randint(4, 7))
    words[2:2] = rng.choices(marks, k=rng.randint(0, 1)) if marks else []
    return " ".join(words) + "."


def prose(*marks):
    return lambda rng: (sentence(rng, marks), sentence(rng, marks))


def hanzi(joiner):
    def make(rng):
        chosen = rng.choices(list(READINGS), k=rng.randint(2, 6))
        return " ".join(map(READINGS.get, chosen)), joiner.join(chosen)

    return make


def numbers(rng):
    return tuple(" ".join(str(rng.randrange(2, 99)) for _ in range(rng.randint(2, 5))) + " 1" for _ in "ab")


PLAIN = prose()


@dataclass(frozen=True)
class Container:
    #: From rows to files by name.
    files: Callable
    #: What the product calls the two texts. None is one that cannot be corrected.
    columns: tuple = ("source", "target")
    texts: Callable = PLAIN
    options: dict = field(default_factory=dict)
    #: Whether the two texts must change together.
    together: bool = False


def each(pattern, rows):
    return "".join(pattern.format(*row) for row in rows)


def spreadsheet(rows, header=("id", "en", "de"), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([header, *rows])
    return out.getvalue()


def objects(rows):
    return [{"id": name, "pair": {"en": a, "de": b}, "n": [0.5, None]} for name, a, b in rows]


def chats(rows):
    return [
        {"messages": [{"role": "user", "content": a}, {"role": "assistant", "content": b}]}
        for _, a, b in rows
    ]


def under_ids(rows):
    return [{row.pop("id"): row} for row in objects(rows)]


def json_lines(items, **manner):
    return "".join(json.dumps(item, **manner) + "\n" for item in items)


def columnar(items, write):
    out, table = io.BytesIO(), pa.Table.from_pylist(items).replace_schema_metadata({"made": "here"})
    write(table, out)
    return out.getvalue()


def parquet(items):
    return columnar(
        items, lambda table, out: pq.write_table(table, out, row_group_size=7, compression="zstd")
    )


def arrow(items, new, **options):
    def write(table, out):
        if "en" in table.column_names:
            table = table.set_column(1, "en", table["en"].dictionary_encode())
        with new(out, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, 7)

    return columnar(items, write)


def with_sound(rows):
    return [item | {"sound": item["id"].encode() + b"\0\xff"} for item in objects(rows)]


def escaped(rows):
    return [tuple(map(escape, row)) for row in rows]


def tmx(rows):
    sides = "".join(f'    <tuv xml:lang="{name}"><seg>{{}}</seg></tuv>\n' for name in ("en", "de"))
    unit = '  <tu tuid="{}">\n' + sides + "  </tu>\n"
    start = '<?xml version="1.0"?>\n<tmx><header srclang="en"/><!-- <tu><seg>ü --><body>\n'
    return start + each(unit, escaped(rows)) + "</body></tmx>\n"


def segments(rows, side):
    return each(f'<seg id="{{0}}">{{{side}}}</seg>\n', escaped(rows))


def xml_pairs(rows):
    pair = '  <pair id="{}">\n    <en>{}</en><!-- ü -->\n    <de>{}</de>\n  </pair>\n'
    return "<pairs>\n" + "".join(pair.format(*map(escape, row)) for row in rows) + "</pairs>\n"


def wmt(rows):
    docs = (
        f'<doc><src lang="en">\n{segments(own, 1)}</src><ref lang="de">\n{segments(own, 2)}</ref></doc>\n'
        for own in ([row for row in rows if row[0] < "u010"], [row for row in rows if row[0] >= "u010"])
    )
    return f"<dataset>\n{''.join(docs)}</dataset>\n"


def kaldi(rows):
    speakers = {}
    for name, *_ in rows:
        speakers.setdefault(name[:3], []).append(name)
    return {
        "text": each("{} {}\n", rows),
        "segments": each("{0} r{0:.3} 0.0 2.5\n", rows),
        "utt2spk": each("{0} s{0:.3}\n", rows),
        "utt2lang": each("{} en\n", rows),
        "wav.scp": "".join(f"r{name} sox {name}.flac -t wav - |\n" for name in speakers),
        "spk2utt": "".join(f"s{name} {' '.join(own)}\n" for name, own in speakers.items()),
    }


def lhotse(rows):
    said = [{"id": name, "recording_id": name[:3], "duration": 2.5, "text": a} for name, a, _ in rows]
    heard = [
        {"id": name, "sources": [{"source": f"{name}.wav"}]} for name in sorted({r[0][:3] for r in rows})
    ]
    return {"supervisions.jsonl": json_lines(said), "recordings.jsonl": json_lines(heard)}


def questions(rows):
    return {
        "qa_train.txt": each("{1}\tBo\n", rows),
        "qa_train_qtype.txt": each("type_{}\n", rows),
        "kb.txt": "Ada|knows|Bo\n",
    }


def alternating(rows):
    pairs = ((name, zip(b.split(), a.split(), strict=True)) for name, a, b in rows)
    return "".join(f"{name}.wav\t{' '.join(map(' '.join, own))}\n" for name, own in pairs)


def ids(text):
    return list(map(int, text.split()))


def tagged(rng):
    words = sentence(rng).split()
    return " ".join(words), " ".join(rng.choices(["O", "B-LOC", "I-LOC"], k=len(words)))


def conll(rows):
    words = (zip(a.split(), b.split(), strict=True) for _, a, b in rows)
    return "".join(
        f"# id = {row[0]}\n" + each("{}\t{}\n", own) + "\n" for row, own in zip(rows, words, strict=True)
    )


def stopped(rng):
    words, tags = tagged(rng)
    return f"{words[:-1]} .", f"{tags} O"


def word_rows(rows, first_only):
    cells = (
        ("" if at and first_only else f"Sentence: {int(name[1:])}", *pair)
        for name, a, b in rows
        for at, pair in enumerate(zip(a.split(), b.split(), strict=True))
    )
    return spreadsheet(cells, ("Sentence #", "Word", "Tag"))


def joined(rows, pattern, between):
    words = (zip(a.split(), b.split(), strict=True) for _, a, b in rows)
    return "".join(between.join(pattern.format(*pair) for pair in own) + "\n" for own in words)


QUOTED = prose("a, b", '"so"', "up\nand")
NESTED = {"source": "pair.en", "target": "pair.de"}
TEXT = ("text", None)
TURNS = ("messages.0.content", "messages.1.content")

CONTAINERS = {
    "lines": Container(lambda rows: {"train.txt": "\n" + each("{1}\n", rows) + " \n"}, TEXT),
    "old mac lines": Container(lambda rows: {"train.txt": each("{1}\r", rows)}, TEXT),
    "parallel": Container(
        lambda rows: {
            "train.en": each("{1}\r\n", rows).encode("utf-8-sig"),
            "train.de": ("\ufeff" + each("{2}\n", rows)).encode("utf-16-be"),
        }
    ),
    "tsv": Container(
        lambda rows: {"train.tsv.gz": gzip.compress(each("{1}\t{2}\t{0}\n", rows).encode())},
        texts=prose('a"b'),
    ),
    "bars": Container(lambda rows: {"train.txt": each("{1} ||| {2}\n", rows)}),
    "csv": Container(
        lambda rows: {"train.csv": spreadsheet(rows, lineterminator="\n")},
        texts=lambda rng: tuple(f"So, {text}" for text in QUOTED(rng)),
    ),
    "csv of a spreadsheet": Container(
        lambda rows: {
            "train.csv": spreadsheet(rows, delimiter=";", quoting=csv.QUOTE_ALL)
            .replace("up\n", "up\r\n")
            .encode("cp1252")
        },
        texts=QUOTED,
        options={"encoding": "cp1252"},
    ),
    "json lines": Container(
        lambda rows: {
            "train.jsonl": json_lines(objects(rows), ensure_ascii=False, separators=",:").replace(
                "0.5", "0.50"
            )
        },
        texts=QUOTED,
        options=NESTED,
    ),
    "json array": Container(
        lambda rows: {"train.json": json.dumps(objects(rows), indent=2, ensure_ascii=False)},
        texts=QUOTED,
        options=NESTED,
    ),
    "json under ids": Container(
        lambda rows: {"train.json": json.dumps(under_ids(rows), indent=2, ensure_ascii=False)},
        texts=QUOTED,
        options=NESTED,
    ),
    "json lines under ids": Container(
        lambda rows: {"train.jsonl": json_lines(under_ids(rows), ensure_ascii=False)},
        texts=QUOTED,
        options=NESTED,
    ),
    "json strings": Container(
        lambda rows: {"train.json": json.dumps([row[1] for row in rows], ensure_ascii=False)}, TEXT, QUOTED
    ),
    "json ids": Container(
        lambda rows: {"train.jsonl": json_lines({"id": name, "input_ids": ids(a)} for name, a, _ in rows)},
        ("input_ids", None),
        numbers,
    ),
    "parquet": Container(
        lambda rows: {"train.parquet": parquet(with_sound(rows))}, texts=QUOTED, options=NESTED
    ),
    "arrow stream": Container(
        lambda rows: {"train.arrow": arrow(with_sound(rows), pa.ipc.new_stream)}, options=NESTED
    ),
    "feather with a dictionary": Container(
        lambda rows: {
            "train.feather": arrow(
                [dict(zip(("id", "en", "de"), row, strict=True)) for row in rows],
                pa.ipc.new_file,
                compression="lz4",
            )
        },
        ("en", "de"),
        options={"columns": "en,de"},
    ),
    "chat": Container(
        lambda rows: {"train.jsonl": json_lines(chats(rows), ensure_ascii=False)}, TURNS, QUOTED
    ),
    "chat in parquet": Container(lambda rows: {"train.parquet": parquet(chats(rows))}, TURNS, QUOTED),
    "preference": Container(
        lambda rows: {
            "train.jsonl": json_lines(
                ({"prompt": i, "chosen": a, "rejected": b} for i, a, b in rows), ensure_ascii=False
            )
        },
        ("chosen", "rejected"),
    ),
    "tmx": Container(lambda rows: {"train.tmx": tmx(rows)}, texts=prose("a<b", "&")),
    "wmt": Container(lambda rows: {"train.xml": wmt(rows)}, texts=prose("a<b", "&")),
    "xml": Container(lambda rows: {"train.xml": xml_pairs(rows)}, texts=prose("a<b", "&")),
    "seg": Container(
        lambda rows: {
            f"train.{name}.sgm": f"<doc>\n{segments(rows, side)}</doc>\n"
            for side, name in ((1, "en"), (2, "de"))
        },
        texts=prose("a<b", "&"),
        options={"source": "en", "target": "de"},
    ),
    "conll": Container(
        lambda rows: {"train.conll": "-DOCSTART-\tO\n\n" + conll(rows)},
        ("tokens", "tags"),
        tagged,
        together=True,
    ),
    "conll without blank lines": Container(
        lambda rows: {"train.bio": joined(rows, "{} {}", "\n")}, ("tokens", "tags"), stopped, together=True
    ),
    "words with a first number": Container(
        lambda rows: {"train.csv": word_rows(rows, True)}, ("tokens", "tags"), tagged, together=True
    ),
    "words with numbers": Container(
        lambda rows: {"train.csv": word_rows(rows, False)}, ("tokens", "tags"), tagged, together=True
    ),
    "tagged lines": Container(
        lambda rows: {"train.txt": joined(rows, "{}/{}", " ")}, ("tokens", "tags"), tagged, together=True
    ),
    "captioned": Container(lambda rows: {"train.txt": each("IN: {1} OUT: {2}\n", rows)}),
    "one cell of a side": Container(
        lambda rows: {"train.en": each("{0}\t{1}\n", rows), "train.de": each("{2}\tor so\n", rows)},
        options={"source_cell": 2, "target_cell": 1},
    ),
    "long delimiter": Container(lambda rows: {"train.txt": each("{1}_!_{2}\n", rows)}, texts=prose('"so"')),
    "tags by line": Container(
        lambda rows: {"train.words": each("{1}\n", rows), "train.tags": each("{2}\n", rows)},
        ("text", "tags"),
        tagged,
        together=True,
    ),
    "kaldi": Container(kaldi, TEXT),
    "lhotse": Container(lhotse, TEXT, lambda rng: (sentence(rng).encode("ascii", "ignore").decode(), "")),
    "fairseq": Container(
        lambda rows: {
            "train.tsv": "/audio\n" + each("{}.flac\t16000\n", rows),
            "train.wrd": each("{1}\n", rows),
        },
        TEXT,
    ),
    "kbqa": Container(questions, ("question", None), lambda rng: ("[Ada] " + sentence(rng), "")),
    "pinyin": Container(
        lambda rows: {"zh.tsv": each("{}\t{}\t{}\n", rows).encode("gb18030")},
        ("pinyin", "hanzi"),
        hanzi(""),
        {"encoding": "gb18030"},
        True,
    ),
    "aishell3": Container(
        lambda rows: {"content.txt": alternating(rows)}, ("pinyin", "hanzi"), hanzi(" "), together=True
    ),
    "baker": Container(
        lambda rows: {"a.txt": each("{0}\t{2}#4\r\n\t{1}\r\n", rows)},
        ("pinyin", "hanzi"),
        lambda rng: ((pair := hanzi("")(rng))[0], pair[1] + "。"),
        together=True,
    ),
    "speech": Container(
        lambda rows: {
            "train.tfrecords": b"".join(
                utterance(frames(40, seed=int(n[1:])), a, utterance_id=n) for n, a, _ in rows
            )
        },
        ("labels", None),
        lambda rng: ("".join(rng.choices("ABC' ", k=8)) + "Z", ""),
    ),
    "id records": Container(
        lambda rows: {
            "p-train-00000-of-00001": gzip.compress(b"".join(id_pair(ids(a), ids(b)) for _, a, b in rows))
        },
        texts=numbers,
    ),
}
