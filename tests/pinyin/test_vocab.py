import json
import pickle
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loaders
from loaders.io.files import StoredFile
from loaders.kinds.pinyin.vocab import encode_typed, keyboard_vocab, read_vocabs
from tests.pinyin.helpers import only, write

ROW = "1\tnihao\t你_好__\n"
LETTERS = "EU" + string.ascii_lowercase + string.digits + "。，！？"


def maps(hanzi="EU_好你"):
    return [
        found
        for tokens in (LETTERS, hanzi)
        for found in ({t: at for at, t in enumerate(tokens)}, dict(enumerate(tokens)))
    ]


def python2_pickle(tables):
    """Protocol 0 with `str` keys, which in Python 2 are UTF-8 bytes."""

    def item(value):
        return f"I{value}\n" if isinstance(value, int) else f"S{repr(value.encode())[1:]}\n"

    dicts = (
        f"(dp{at}\n" + "".join(f"{item(k)}{item(v)}s" for k, v in table.items())
        for at, table in enumerate(tables)
    )
    return f"({''.join(dicts)}tp4\n.".encode()


FILES = {
    "vocab.qwerty.json": json.dumps(maps()),
    "data/vocab.qwerty.json": "\ufeff" + json.dumps(maps(), ensure_ascii=False, indent=1),
    "vocab.qwerty.pkl": python2_pickle(maps()),
    "data/vocab.qwerty.pkl": python2_pickle(maps()).replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_vocabulary_beside_the_corpus_or_under_data_is_used(tmp_path, name):
    write(tmp_path, FILES[name], name)
    assert only(loaders.load(write(tmp_path, ROW)))[0]["hanzi"].tolist() == [4, 2, 3, 2, 2]


@pytest.mark.parametrize("protocol", range(6))
def test_every_pickle_protocol_opens(tmp_path, protocol):
    path = write(tmp_path, pickle.dumps(tuple(maps()), protocol), "v.pkl")
    assert read_vocabs(StoredFile.at(path))[1].tokens == tuple("EU_好你")


def test_a_nine_key_file_has_no_map_back(tmp_path):
    keys = {
        letter: int(key)
        for letter, key in zip(string.ascii_lowercase, "22233344455566677778889999", strict=True)
    }
    write(tmp_path, json.dumps([{"E": 0, "U": 1, **keys}, {}, *maps()[2:]]), "vocab.nine.json")
    dataset = loaders.load(write(tmp_path, ROW), keyboard="nine")
    assert (only(dataset)[0]["pinyin"].tolist(), dataset.findings) == ([6, 4, 4, 2, 6], ())


def test_a_pickle_that_names_a_class_is_refused_and_nothing_runs(tmp_path):
    made = tmp_path / "made"
    write(tmp_path, f"cos\nmkdir\n(V{made}\ntR.".encode(), "vocab.qwerty.pkl")
    with pytest.raises(loaders.DataError, match="none of it was run") as caught:
        loaders.load(write(tmp_path, ROW), on_error="skip")
    assert (caught.value.code, made.exists()) == ("bad-vocab", False)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("memo.pkl", b"}r\xff\xff\xff\x7f."),
        ("length.pkl", b"X\xff\xff\xff\x7fa."),
        ("deep.pkl", b"})" + b"\x85" * 200_000 + b"K\x01s."),
        ("doubling.pkl", b"})q\x00" + b"h\x00\x86q\x00" * 80 + b"K\x01s."),
        ("deep.json", b"[" * 200_000),
        ("gap.json", json.dumps([*maps()[:2], {"E": 0, "U": 10**12}, {}]).encode()),
        ("other.json", b'{"a": 1}'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_would_exhaust_memory_or_the_stack_are_refused(tmp_path, name, data):
    with pytest.raises(loaders.DataError, match="refused"):
        read_vocabs(StoredFile.at(write(tmp_path, data, name)))


@pytest.mark.parametrize(
    ("forward", "back", "words"),
    [
        ({"你": 3, "好": 3}, {}, "share"),
        ({"你": 5}, {}, "skips 2"),
        ({"你": 3, "好": 4}, {3: "好"}, "disagree"),
    ],
)
def test_faults_in_the_maps_are_findings(tmp_path, forward, back, words):
    write(tmp_path, json.dumps([*maps()[:2], {"E": 0, "U": 1, "_": 2, **forward}, back]), "vocab.qwerty.json")
    dataset = loaders.load(write(tmp_path, ROW), on_error="skip")
    (finding,) = dataset.findings
    assert (finding.code, words in finding.message) == ("bad-vocab", True)
    assert only(dataset)[0]["hanzi"][0] == forward["你"]


@given(
    st.sampled_from([0, 2, 4]),
    st.lists(st.tuples(st.integers(0, 900), st.binary(max_size=3)), min_size=1, max_size=4),
)
def test_a_damaged_pickle_opens_or_is_a_data_error(tmp_path_factory, protocol, edits):
    data = pickle.dumps(tuple(maps()), protocol)
    for at, piece in edits:
        data = data[:at] + piece + data[at + 1 :]
    try:
        _, hanzi, _ = read_vocabs(StoredFile.at(write(tmp_path_factory.mktemp("damaged"), data, "v.pkl")))
    except loaders.DataError:
        return
    assert "E" in hanzi


def test_a_typed_string_is_encoded_like_a_row():
    assert encode_typed("Nǐ E|。", keyboard_vocab("qwerty")).tolist() == [15, 10, 6, 1, 38]
