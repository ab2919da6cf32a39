"""Vocabularies, with the ids that fairseq 0.12, OpenNMT-py 3.5 and the others give them."""

import json

import pytest

import loaders
from loaders import DataError, Vocab, load_vocab, save_vocab
from tests.corpora.helpers import only, write

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FAIRSEQ, OPENNMT = "<s> <pad> </s> <unk>", "<unk> <blank> <s> </s>"
OVERWRITTEN = (
    "<unk> 9 #fairseq:overwrite\n</s> 9 #fairseq:overwrite\nthe 9\ncat 5\nthe 2 #fairseq:overwrite\n"
)
GPT2 = json.dumps({"the": 1, "UNK": 0, "cat": 2, "Ġcat": 3, "<|endoftext|>": 4})

#: A file's name and text, its tokens by id, and its ids for padding, unknown tokens and EOS.
CLEAN = [
    ("dict.en.txt", "the 90\ncat 7\n", f"{FAIRSEQ} the cat", (1, 3, 2)),
    ("dict.txt", "a 3\n<eos> 2\nUNK 1\n", f"{FAIRSEQ} a <eos> UNK", (1, 3, 2)),
    ("dict.km.txt", "0 1\n1 1\n", f"{FAIRSEQ} 0 1", (1, 3, 2)),
    ("v.txt", "a 2\nb 1\nmadeupword0000 0\n", f"{FAIRSEQ} a b madeupword0000", (1, 3, 2)),
    ("v.txt", OVERWRITTEN, f"{FAIRSEQ} <unk> </s> the cat the", (1, 3, 2)),
    ("words.txt", "<eps> 0\n<UNK> 1\nA 2\n#0 3\n<s> 4\n</s> 5\n", "<eps> <UNK> A #0 <s> </s>", (None, 1, 5)),
    ("tokens.txt", "<blk> 0\n<sos/eos> 1\n<unk> 2\n▁A 3\n", "<blk> <sos/eos> <unk> ▁A", (None, 2, 1)),
    ("dict.txt", "<blank> 0\n<unk> 1\n女 2\n<sos/eos> 3\n", "<blank> <unk> 女 <sos/eos>", (None, 1, 3)),
    ("phones.txt", "b   2\na\t1\n\n<eps> 0\n", "<eps> a b", (None, None, None)),
    ("tokens.txt", "a 0\nb 1\n", "a b", (None, None, None)),
    ("train_units.txt", "<unk> 1\nA 2\n", "<blank> <unk> A <eos>", (None, 1, 3)),
    ("tokens.txt", "<blank>\n<unk>\nA\n<sos/eos>\n", "<blank> <unk> A <sos/eos>", (None, 1, 3)),
    ("run.vocab.src", "the\t9\ncat\t2\n", f"{OPENNMT} the cat", (1, 0, 3)),
    ("run.vocab.tgt", "the\t9\n<unk>\t5\ncat\t2\n", "<blank> <s> </s> the <unk> cat", (0, 4, 2)),
    ("run.vocab.src", "<unk>\n<blank>\n<s>\n</s>\nthe\n", f"{OPENNMT} the", (1, 0, 3)),
    ("src-vocab.txt", "<blank>\n<s>\n</s>\nthe\n", "<blank> <s> </s> the <unk>", (0, 4, 2)),
    ("encoder.json", GPT2, "UNK the cat Ġcat <|endoftext|>", (None, None, 4)),
    ("vocab.json", '{\n "<pad>": 0,\n "{": 1,\n "\\"": 2\n}\n', '<pad> { "', (0, None, None)),
    ("vocabulary.json", '["<unk>", "[", "a"]', "<unk> [ a", (None, 0, None)),
    ("vocab.txt", "[PAD]\n[UNK]\nthe\n", "[PAD] [UNK] the", (0, 1, None)),
    ("vocab.txt", '{\n"\n:\n', '{ " :', (None, None, None)),
    ("token2freq.txt", "the\t9\ncat\t2\n", "the cat", (None, None, None)),
    ("vocab.txt", "the\t9\n<eos>\t5\ncat\t2\n", "the <eos> cat", (None, None, 1)),
    ("vocab.csv", "token,id\nb,1\na,0\nc,2\n", "a b c", (None, None, None)),
]


def load(tmp_path, name, content, **options):
    return load_vocab(write(tmp_path, {name: content}) / name, **options)


def described(vocab):
    return " ".join(vocab.tokens), (vocab.pad_id, vocab.unk_id, vocab.eos_id)


@pytest.mark.parametrize(("name", "content", "tokens", "specials"), CLEAN)
def test_a_clean_file_gets_its_tools_ids_without_a_warning(tmp_path, name, content, tokens, specials):
    assert described(load(tmp_path, name, content)) == (tokens, specials)
    saved = "\ufeff" + content.replace("\n", " \r\n") + "\r\n\r\n"
    assert described(load(tmp_path, name, saved)) == (tokens, specials)


@pytest.mark.parametrize(("name", "content"), [case[:2] for case in CLEAN])
def test_saving_keeps_every_id(tmp_path, name, content):
    vocab = load(tmp_path, name, content)
    save_vocab(vocab, tmp_path / name)
    again = load_vocab(tmp_path / name)
    assert (again.tokens, again.aliases) == (vocab.tokens, vocab.aliases)


@pytest.mark.parametrize(
    "tokens", [('{"a":', "b"), ("a 1", "b 0"), ("a,1", "b,0"), ("#version:",), ("a", "")]
)
def test_tokens_that_look_like_another_layout_are_saved_too(tmp_path, tokens):
    save_vocab(Vocab.from_tokens(tokens), tmp_path / "vocab.json")
    assert load_vocab(tmp_path / "vocab.json").tokens == tokens


def test_an_overwritten_token_takes_its_later_id(tmp_path):
    vocab = load(tmp_path, "dict.txt", OVERWRITTEN)
    assert [vocab[token] for token in ("<unk>", "</s>", "cat", "the")] == [4, 5, 7, 8]


def test_the_space_can_be_a_symbol(tmp_path):
    assert load(tmp_path, "tokens.txt", "_ 0\n  1\na 2\n").tokens == ("_", " ", "a")


def test_names_that_end_in_a_number_stay_whole(tmp_path):
    assert load(tmp_path, "v.txt", "Apollo 13\nTom Hanks\nwho\n").tokens == ("Apollo 13", "Tom Hanks", "who")


@pytest.mark.parametrize(
    ("name", "content", "guess", "guessed", "other", "tokens"),
    [
        ("v.txt", "a\t9\nb\t2\n", "lines", "a b", "opennmt", f"{OPENNMT} a b"),
        ("v.txt", "a\t9.0\nb\t2.0\n", "lines", "a b", "opennmt", f"{OPENNMT} a b"),
        ("v.txt", "a 9\nb 2\n", "fairseq", f"{FAIRSEQ} a b", "lines", "a b"),
        ("v.txt", "<unk> 9\nb 5\n", "lines", "<unk> b", "opennmt", "<blank> <s> </s> <unk> b"),
        ("v.txt", "a 2\nb 1\nc 0\n", "ids", "c b a", "fairseq", f"{FAIRSEQ} a b c"),
        ("dict.txt", "a 2\nb 1\nc 0\n", "fairseq", f"{FAIRSEQ} a b c", "ids", "c b a"),
        ("dict.txt", "a 0\nb 1\n", "ids", "a b", "fairseq", f"{FAIRSEQ} a b"),
        ("units.txt", "a 1\nb 2\n", "kaldi", "<eps> a b", "espnet", "<blank> a b <eos>"),
        ("units.txt", "a\t1\nb\t2\n", "kaldi", "<eps> a b", "lines", "a b"),
        ("run.vocab.src", "a\nb\n", "lines", "a b", "opennmt", f"{OPENNMT} a b"),
        (
            "v.txt",
            "<blank>\n<s>\n</s>\n<unk>\n",
            "lines",
            "<blank> <s> </s> <unk>",
            "opennmt-tf",
            "<blank> <s> </s> <unk> <oov>",
        ),
    ],
)
def test_a_file_that_tools_read_differently_is_asked_about(
    tmp_path, name, content, guess, guessed, other, tokens
):
    with pytest.raises(DataError, match=rf"vocab_format={guess} .*{other}"):
        load(tmp_path, name, content)
    assert described(load(tmp_path, name, content, vocab_format=guess))[0] == guessed
    assert described(load(tmp_path, name, content, vocab_format=other))[0] == tokens


@pytest.mark.parametrize("content", ["cat K AE T\nthe DH AH\n", "the\t0\t9\ncat\t1\t7\n", "0 the\n1 cat\n"])
def test_lines_of_several_words_are_not_silently_tokens(tmp_path, content):
    with pytest.raises(DataError, match="more than a token and a number"):
        load(tmp_path, "v.txt", content)


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("dict.txt", "a 9\nb 5\na 2\n", 3, "repeats line 1"),
        ("dict.txt", "a 9\n<unk> 5\n", 2, "repeats a special token"),
        ("dict.txt", "a 9\nb\nc 7\n", 2, "a token and its count"),
        ("run.vocab.src", "a\t9\nb\nc\t7\n", 2, "a token and its count"),
        ("vocab.json", '```json\n{"a":0}\n```', None, "not the JSON"),
        ("words.txt", "<eps> 0\na 1\nb 9\n", 3, "7 ids before 9 have no token"),
        ("words.txt", "<eps> 0\na 1\nb 1\nc 2\n", 3, "already"),
        ("words.txt", "<eps> 0\na 1\nb\nc 2\n", 3, "Expected a token and its id"),
        ("vocab.json", '{\n"a": 0,\n"a": 1\n}', 3, "repeats line 2"),
        ("vocab.json", '{"the": 90, "cat": 7}', 1, "Ids count from 0"),
        ("vocab.json", '{"a": 0,\n"b": ', 2, "not valid JSON"),
        ("vocab.json", '{"a": 0, "b": -1}', 1, "and its id"),
        ("vocab.json", '{"\\ud800": 0}', 1, "surrogate"),
        ("vocab.json", '{"0": "a"}', None, "no vocabulary"),
        ("vocab.json", "{}", None, "no vocabulary"),
        pytest.param("vocab.json", '{"a":' + "[" * 100_000, None, "nested", id="deep"),
        ("tokenizer.json", '{"model": {"vocab": {"a": 0}}}', None, "is a tokenizer.json"),
        ("vocab.bpe", "#version: 0.2\nĠ t\n", None, "BPE merges"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, name, content, line, cause):
    with pytest.raises(DataError, match=cause) as raised:
        load(tmp_path, name, content)
    assert raised.value.line == line


def test_a_format_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(DataError, match="no ids after these tokens"):
        load(tmp_path, "v.txt", "a\nb\n", vocab_format="kaldi")
    with pytest.raises(ValueError, match="must be one of lines, ids"):
        load(tmp_path, "v.txt", "a\nb\n", vocab_format="marian")


def test_translation_gets_fairseqs_ids(tmp_path):
    files = {"train.en": "the cat purrs\n", "train.de": "die Katze\n"}
    write(tmp_path, files | {"dict.en.txt": "the 90\ncat 7\n", "dict.de.txt": "Katze 8\ndie 7\n"})
    dataset = loaders.load(tmp_path, source_vocab="dict.en.txt", target_vocab="dict.de.txt")
    assert [ids.tolist() for ids in only(dataset)[0].values()] == [[4, 5, 3, 2], [5, 4, 2]]
    assert dataset.findings == ()


def test_a_corpus_asks_about_its_vocabulary(tmp_path):
    write(tmp_path, {"train.txt": "cat the\n", "vocab.txt": "the 90\ncat 7\n"})
    options = {"kind": "lm", "vocab": "vocab.txt", "separator": "</s>"}
    with pytest.raises(loaders.DataError) as raised:  # Only some formats bring the separator along.
        loaders.load(tmp_path, **options)
    answers = raised.value.question.answers
    found = [
        only(loaders.load(tmp_path, **options, **answer))[0]["targets"].tolist() for answer in answers[:2]
    ]
    assert found == [[5, 4, 2], [5, 4, 3]]


def test_lm_offers_the_vocabularys_own_eos(tmp_path):
    write(tmp_path, {"train.txt": "the cat\n", "dict.txt": OVERWRITTEN})
    with pytest.raises(DataError, match='set separator="</s>"') as raised:
        loaders.load(tmp_path, "lm", vocab="dict.txt")
    assert raised.value.choices == {"separator": ["</s>"]}
    dataset = loaders.load(tmp_path, "lm", vocab="dict.txt", separator="</s>")
    assert only(dataset)[0]["targets"].tolist() == [8, 7, 2]


def test_byte_level_bpe_takes_pieces_but_not_plain_words(tmp_path):
    write(tmp_path, {"pieces.txt": "the Ġcat\n", "plain.txt": "the cat\n", "vocab.json": GPT2})
    options = {"kind": "lm", "vocab": "vocab.json", "separator": "<|endoftext|>"}
    assert only(loaders.load(tmp_path / "pieces.txt", **options))[0]["targets"].tolist() == [1, 3, 4]
    with pytest.raises(DataError, match="byte-level BPE"):
        loaders.load(tmp_path / "plain.txt", on_error="skip", **options)
