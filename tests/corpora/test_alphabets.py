"""The vocab.json of a CTC model as a tokenizer, beside Transformers' own."""

import json
import random

import pytest

import loaders
from loaders import DataError

CAPITALS = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABCS'"]


def ids_of(tokens):
    return {token: at for at, token in enumerate(tokens)}


def model_folder(tmp_path, vocab, **config):
    (folder := tmp_path / "model").mkdir()
    (folder / "vocab.json").write_text(json.dumps(vocab))
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer", **config}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def load(tmp_path, texts, tokenizer):
    rows = ({"audio_filepath": f"{at}.wav", "duration": 1, "text": text} for at, text in enumerate(texts))
    (tmp_path / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return loaders.load(tmp_path / "train.jsonl", tokenizer=str(tokenizer))


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize(
    ("vocab", "config", "letters"),
    [
        (ids_of(CAPITALS), {}, "ABC"),
        (ids_of(CAPITALS), {"do_lower_case": True}, "aBcß"),
        (ids_of([*CAPITALS, "a"]), {"do_lower_case": True}, "aAb"),
        (ids_of([*CAPITALS, "a"]), {}, "aAb"),
        (ids_of([*"abc|", "ch", "[UNK]", "[PAD]"]), {"unk_token": "[UNK]", "pad_token": "[PAD]"}, "abch"),
        (ids_of([*CAPITALS, "_"]), {"word_delimiter_token": "_"}, "AB_"),
        (ids_of(["<pad>", "<unk>", *"你好"]), {}, "你好吗"),
        ({"eng": ids_of(CAPITALS), "deu": ids_of(CAPITALS[::-1])}, {"target_lang": "deu"}, "ABC"),
    ],
)
def test_the_ids_are_those_of_transformers(tmp_path, vocab, config, letters, is_saved):
    folder = model_folder(tmp_path, vocab, **config)
    # Not by from_pretrained, which in Transformers 5.27 forgets any delimiter but "|".
    theirs = pytest.importorskip("transformers").Wav2Vec2CTCTokenizer(folder / "vocab.json", **config)
    if is_saved:
        theirs.save_pretrained(folder)
    pieces, rng = [*letters, *letters, *"  |'7", theirs.unk_token, "</s>"], random.Random(0)
    texts = ["".join(rng.choices(pieces, k=8)) for _ in range(200)]
    labels = load(tmp_path, texts, folder)["train"].fields["labels"]
    assert [labels[row].tolist() for row in range(len(labels))] == theirs(texts).input_ids
    assert (labels.vocab.blank_id, len(labels.vocab)) == (theirs.pad_token_id, len(theirs))


@pytest.mark.parametrize(("case", "spelled"), [("upper", "A CAB<unk>"), ("lower", "a cab<unk>")])
def test_text_is_read_in_the_alphabet_s_only_case(tmp_path, case, spelled):
    tokens = [getattr(token, case)() if len(token) == 1 else token for token in CAPITALS]
    dataset = load(tmp_path, ["A cab!"], model_folder(tmp_path, ids_of(tokens)))
    labels = dataset["train"].fields["labels"]
    assert (labels.vocab.decode(labels[0]), labels.text(0)) == (spelled, "A cab!")
    assert f"The alphabet has only {case} case, so the transcripts are read in that." in dataset.notes
    assert 'The alphabet lacks "!", so the labels hold 1 unknown token.' in dataset.notes
    assert "unknown-shift" in {finding.code for finding in loaders.check(dataset).findings}


@pytest.mark.parametrize(
    ("vocab", "config", "words"),
    [
        (ids_of(CAPITALS), {"tokenizer_class": "GPT2Tokenizer"}, "holds no tokenizer.json"),
        (ids_of(CAPITALS), {"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"}, "holds no tokenizer.json"),
        ({"eng": ids_of(CAPITALS)}, {}, "as target_lang"),
        ({"A": "0"}, {}, "each token to an id"),
        (CAPITALS, {}, "not a CTC model's alphabet"),
    ],
)
def test_any_other_vocab_json_is_refused(tmp_path, vocab, config, words):
    with pytest.raises(DataError, match=words):
        load(tmp_path, ["A"], model_folder(tmp_path, vocab, **config))
