import json

import pytest

import loaders
from loaders.prepare import pinyin_files as module
from loaders.prepare.pinyin_files import prepare
from tests.pinyin.helpers import check, write

SENTENCES = "我去银行。\n真的吗？！\n我有3个。\n\n“绿色”|好\n……\n"
WRITTEN = "1\twoquyinhang。\t我_去_银__行___。\n2\tzhendema？！\t真___的_吗_？！\n5\tlvsehao\t绿_色_好__\n"


def test_sentences_are_read_in_context_and_every_row_is_accounted_for(tmp_path):
    account = prepare(write(tmp_path, SENTENCES, "raw.txt"), tmp_path / "out")
    assert (tmp_path / "out/zh.tsv").read_text("utf-8") == WRITTEN
    assert account.left_out == {"has ASCII letters or digits": 1, "blank line": 1, "has no Han character": 1}
    assert (account.rows_in, account.rows_out) == (6, 3)
    assert check(tmp_path / "out") == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("71\t你好，朋友。\n72\t再见。\n", "utf-8"),
        ("id\tsentence\r\n71\t你好，朋友。\r\n72\t再见。", "utf-16"),
        ('71;"你好，朋友。"\n72;再见。 \n', "utf-8-sig"),
    ],
)
def test_ids_are_kept_however_the_file_was_saved(tmp_path, text, encoding):
    prepare(write(tmp_path, text, "raw.txt", encoding), tmp_path / "out")
    lines = (tmp_path / "out/zh.tsv").read_text("utf-8").splitlines()
    assert lines == ["71\tnihao，pengyou。\t你_好__，朋___友__。", "72\tzaijian。\t再__见___。"]


def test_vocabularies_are_the_four_maps_of_the_original(tmp_path):
    prepare(write(tmp_path, "好\n" * 6 + "你\n" * 5, "raw.txt"), tmp_path / "out")
    qwerty, nine = (
        json.loads((tmp_path / f"out/vocab.{name}.json").read_text()) for name in ("qwerty", "nine")
    )
    assert [qwerty[0][token] for token in "EUaz09。？"] == [0, 1, 2, 27, 28, 37, 38, 41]
    assert [nine[0][token] for token in "EUacdsz09。？"] == [0, 1, 2, 2, 3, 7, 9, 10, 19, 20, 23]
    assert (qwerty[1]["2"], nine[1]) == ("a", {})
    assert (
        qwerty[2:]
        == nine[2:]
        == [{"E": 0, "U": 1, "_": 2, "好": 3}, {"0": "E", "1": "U", "2": "_", "3": "好"}]
    )
    assert (
        loaders.load(tmp_path / "out", keyboard="nine")["zh"].fields["hanzi"].vocab.file == "vocab.nine.json"
    )


def test_the_bytes_do_not_depend_on_chunks_or_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_CHUNK_BYTES", 24)
    monkeypatch.setattr(module, "_BYTES_IN_PROCESS", 0)
    prepare(write(tmp_path, SENTENCES, "raw.txt"), tmp_path / "out", workers=2)
    assert (tmp_path / "out/zh.tsv").read_text("utf-8") == WRITTEN


def test_nothing_to_write_keeps_the_earlier_output(tmp_path):
    prepare(write(tmp_path, SENTENCES, "raw.txt"), tmp_path / "out")
    with pytest.raises(loaders.DataError, match="nothing to write"):
        prepare(write(tmp_path, "only English\n", "raw.txt"), tmp_path / "out")
    assert (tmp_path / "out/zh.tsv").read_text("utf-8") == WRITTEN
