from collections import Counter

import pytest

import loaders
from loaders import DataError
from loaders.prepare import raw
from tests.prepare.helpers import contents, errors_in, lines_of, write_lines


@pytest.fixture
def corpus(tmp_path):
    write_lines(tmp_path / "raw/ptb.train.txt", [" b a  b", "", "c b\u00a0d <eos>", "a b"])
    write_lines(tmp_path / "raw/ptb.valid.txt", ["a zebra"])
    return tmp_path / "raw"


def test_the_files_are_those_of_cntk(corpus, tmp_path):
    account = loaders.prepare.lm(corpus, tmp_path / "out")
    assert {name: data.decode() for name, data in contents(account.folder).items()} == {
        "train.txt": "b a b <eos>\nc b\u00a0d <eos>\na b <eos>\n",
        "valid.txt": "a <unk> <eos>\n",
        "token2id.txt": "<eos>\t0\nb\t1\na\t2\nb\u00a0d\t3\nc\t4\n<unk>\t5\n",
        "token2freq.txt": "<eos>\t3\nb\t3\na\t2\nb\u00a0d\t1\nc\t1\n<unk>\t0\n",
        "vocab.txt": "<eos>\nb\na\nb\u00a0d\nc\n<unk>\n",
        "freq.txt": "3\n3\n2\n1\n1\n0\n",
    }
    assert str(account) == "5 rows in, 4 out, 1 left out (blank line: 1)."
    assert account.notes == ("1 token outside the vocabulary became <unk> in valid.txt.",)
    assert loaders.load(account.folder)["dev"][0]["targets"].tolist() == [2, 5, 0]
    assert errors_in(account.folder) == []


def test_unk_is_not_added_where_nothing_is_unknown(corpus, tmp_path):
    account = loaders.prepare.lm(corpus / "ptb.train.txt", tmp_path / "out")
    assert "<unk>" not in lines_of(account.folder / "vocab.txt")
    assert list(account.splits) == ["train"]


def test_a_capped_vocabulary_counts_the_rest_as_unknown(corpus, tmp_path):
    out = loaders.prepare.lm(corpus, tmp_path / "out", vocab_size=3).folder
    assert lines_of(out / "token2freq.txt") == ["<unk>\t4", "<eos>\t3", "b\t3"]
    assert lines_of(out / "train.txt") == ["b <unk> b <eos>", "<unk> <unk> <eos>", "<unk> b <eos>"]


def test_a_lone_file_is_dealt_by_content_whatever_the_chunks(tmp_path, monkeypatch):
    lines = [f"{n // 40} {n % 40}" for n in range(1000)] * 2
    source = write_lines(tmp_path / "news.txt", lines)
    out = loaders.prepare.lm(source, tmp_path / "out", holdout=0.1).folder
    train, dev, test = (lines_of(out / f"{split}.txt") for split in ("train", "valid", "test"))
    assert sorted(train + dev + test) == sorted(f"{line} <eos>" for line in lines)
    assert len({*train}) + len({*dev}) + len({*test}) == 1000
    assert (len(dev), len(test)) == pytest.approx((200, 200), abs=60)
    counts = Counter(" ".join(train).split())
    assert dict(map(str.split, lines_of(out / "token2freq.txt"))) == {t: str(n) for t, n in counts.items()}

    monkeypatch.setattr(raw, "CHUNK_BYTES", 300)
    assert contents(loaders.prepare.lm(source, tmp_path / "same", holdout=0.1).folder) == contents(out)
    assert (
        lines_of(loaders.prepare.lm(source, tmp_path / "other", holdout=0.1, seed=1).folder / "valid.txt")
        != dev
    )


def test_wikitext_keeps_its_figures(real_data, tmp_path):
    account = loaders.prepare.lm(real_data / "lm/wikitext-2", tmp_path)
    assert [ledger.used for ledger in account.splits.values()] == [2461, 2891]
    assert sum(map(int, lines_of(tmp_path / "freq.txt"))) == 213_886 + 2461
    assert "11,896 tokens outside the vocabulary became <unk> in test.txt." in account.notes
    assert errors_in(tmp_path) == []


def test_gbk_needs_its_encoding_named(tmp_path):
    (tmp_path / "train.txt").write_bytes("你好 世界\n北京 欢迎 你\n".encode("gbk"))
    with pytest.raises(DataError, match="gb18030"):
        loaders.prepare.lm(tmp_path / "train.txt", tmp_path / "out")
    out = loaders.prepare.lm(tmp_path / "train.txt", tmp_path / "out", encoding="gb18030").folder
    assert lines_of(out / "train.txt") == ["你好 世界 <eos>", "北京 欢迎 你 <eos>"]


def test_a_source_is_never_replaced_even_if_we_wrote_it(corpus, tmp_path):
    write_lines(tmp_path / "mine/train.txt", ["a b"])
    loaders.prepare.lm(corpus, tmp_path / "ours")
    for folder in (tmp_path / "mine", tmp_path / "ours"):
        before = contents(folder)
        with pytest.raises(DataError) as refusal:
            loaders.prepare.lm(folder, folder)
        assert (refusal.value.code, contents(folder)) == ("output-in-the-way", before)


def test_a_rerun_in_the_source_folder_does_not_read_its_own_output(corpus):
    first = loaders.prepare.lm(corpus, corpus)
    assert loaders.prepare.lm(corpus, corpus) == first


def test_files_that_name_no_split_are_mentioned(corpus, tmp_path):
    write_lines(corpus / "extra.txt", ["a"])
    assert "extra.txt" in loaders.prepare.lm(corpus, tmp_path / "out").notes[0]


@pytest.mark.parametrize(
    "options", [{"holdout": 0.5}, {"vocab_size": 2}, {"separator": "a b"}, {"workers": 0}]
)
def test_bad_settings_are_named(corpus, tmp_path, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        loaders.prepare.lm(corpus, tmp_path / "out", **options)
