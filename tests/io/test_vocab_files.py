import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders import DataError, Vocab, load_vocab, save_vocab
from tests.corpora.helpers import write


def load(tmp_path, content, name="vocab.txt"):
    return load_vocab(write(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    ("content", "tokens"),
    [
        ("a\n\u00a0\n\u2028\nb\n", ("a", "\u00a0", "\u2028", "b")),
        ("\ufeffa \r\nb\r\n\r\n", ("a", "b")),
        ("b\t1\na\t0\n", ("a", "b")),
        ("the\t9\nof\t4\nan\t1\nrare\t0\n", ("the", "of", "an", "rare")),
        ("<unk>\t0\n<s>\t0\n</s>\t0\n▁a\t-3.5\n", ("<unk>", "<s>", "</s>", "▁a")),
        ('token\tid\n"\t0\n,\t1\n', ('"', ",")),
        ("'<pad>'\n'<EOS>'\n''_'\n', _'\n", ("<pad>", "<EOS>", "'_", ", _")),
    ],
)
def test_each_layout_gives_the_right_ids(tmp_path, content, tokens):
    assert load(tmp_path, content).tokens == tokens


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a\t0\nb\t1\na\t2\n", 3, "repeats line 1"),
        ("a\t0\nb\t3\n", 2, "no token"),
        ("a\t0\nb\t0\n", 2, "already"),
        ("a\t0\nb\nc\t1\n", 2, "Expected a token"),
        ("b\na\t0\nc\t1\n", 1, "Expected a token"),
        ("a\t0\nb\t999999999\n", 2, "far past"),
    ],
)
def test_faults_name_their_line(tmp_path, content, line, cause):
    with pytest.raises(DataError, match=cause) as raised:
        load(tmp_path, content, "token2id.txt")
    assert (raised.value.code, raised.value.line) == ("bad-vocab", line)


@given(
    st.lists(st.text("a0 _'\"\u00a0\u2028,;女", min_size=1, max_size=4), min_size=1, max_size=6, unique=True)
)
def test_save_then_load_changes_nothing(tmp_path, tokens):
    save_vocab(Vocab.from_tokens(tokens), tmp_path / "saved.txt")
    assert list(load_vocab(tmp_path / "saved.txt").tokens) == tokens


def test_real_subword_vocabularies_are_saved_byte_for_byte(real_data, tmp_path):
    path = real_data / "translation/ntrex-shards/vocab.target.2000"
    save_vocab(load_vocab(path), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
