"""The user's own tokenizer in every kind of text, `vocab_size` and `truncate`."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest

import loaders
from loaders.recipe import Recipe
from loaders.tokenizers import open_tokenizer
from tests.corpora.helpers import clean, fingerprints, only, places, refusal, skip, write
from tests.corpora.models import SMOL, T5, jsonl, model_folder, reference, sentencepiece_model, word_level

pytestmark = pytest.mark.tokenizers

PAIRS = {"train.en": "the cat sat .\nthe cat\n", "train.de": "die Katze sass .\ndie Katze\n"}
KINDS = {
    "translation": (PAIRS, "source"),
    "lm": ({"train.txt": PAIRS["train.en"]}, "targets"),
    "table": ({"train.jsonl": jsonl({"text": "the cat sat ."}, {"text": "the cat"})}, "text"),
    "kbqa": (
        {"qa_train.txt": "the [cat] sat .\tmat\nthe [cat]\tmat\n", "kb.txt": "cat|on|mat\n"},
        "question",
    ),
}
BATCHING = loaders.Batching(batch_size=9, shuffle=False)
UNK, BOS, EOS, PAD = 7, 8, 9, 10


def ids(corpus, name):
    return [example[name].tolist() for example in corpus]


def batch(corpus):
    return next(iter(loaders.Loader(corpus, BATCHING)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("named", ["model", "model/tokenizer.json"])
def test_every_kind_takes_a_file_or_a_folder_and_its_padding(tmp_path, kind, named):
    files, name = KINDS[kind]
    model_folder(write(tmp_path, files) / "model", {}, after=["</s>"])
    dataset = clean(tmp_path, tokenizer=named)
    assert dataset.kind == kind
    assert batch(dataset["train"])[name].tolist() == [[0, 1, 2, 6, EOS], [0, 1, EOS, PAD, PAD]]
    assert dataset["train"].text(0, name) == "the cat sat ."


@pytest.mark.parametrize(
    ("specials", "files", "pad"),
    [
        (["<|pad|>"], {}, 8),
        (["<pad>", "FILL"], {"tokenizer_config.json": {"pad_token": "FILL"}}, 9),
        (["FILL"], {"tokenizer_config.json": {"pad_token": {"content": "FILL"}}}, 8),
        (
            ["FILL"],
            {"special_tokens_map.json": {"pad_token": "FILL"}, "tokenizer_config.json": {"pad_token": None}},
            8,
        ),
        (["x", "FILL"], {"config.json": {"pad_token_id": 9}}, 9),
        (["<pad>"], {"config.json": {"pad_token_id": -1}, "tokenizer_config.json": {"pad_token": "gone"}}, 8),
        ([], {}, None),
    ],
)
def test_padding_comes_from_the_configuration(tmp_path, specials, files, pad):
    model_folder(write(tmp_path, KINDS["table"][0]), specials=["<unk>", *specials])
    dataset = clean(write(tmp_path, {n: json.dumps(c) for n, c in files.items()}), tokenizer="tokenizer.json")
    assert dataset["train"].fields["text"].vocab.pad_id == pad
    assert batch(dataset["train"])["text"][1].tolist() == [0, 1, pad or 0, pad or 0]
    assert any("no padding token" in note for note in dataset.notes) == (pad is None)


@pytest.mark.parametrize("model", [{"eos_token_id": 8}, {"text_config": {"eos_token_id": [8]}}])
def test_stops_come_from_every_file_and_change_no_id_or_digest(tmp_path, model):
    write(model_folder(tmp_path, {"eos_token": {"content": "</s>"}}), {"config.json": json.dumps(model)})
    before = open_tokenizer(str(tmp_path), tmp_path).vocab()
    write(tmp_path, {"generation_config.json": json.dumps({"eos_token_id": [3, 4], "pad_token_id": 5})})
    tokenizer = open_tokenizer(str(tmp_path), tmp_path)
    assert tokenizer.config.stops == {"</s>", 8, 3, 4}
    after = tokenizer.vocab()
    assert (after.pad_id, after.eos_id, after.rules) == (PAD, EOS, before.rules)


@pytest.mark.parametrize("kind", ["translation", "lm"])
@pytest.mark.parametrize("after", [[], ["END"]])
def test_a_row_ends_in_the_configured_eos_once(tmp_path, kind, after):
    files, name = KINDS[kind]
    model_folder(
        write(tmp_path, files) / "m", {"eos_token": "END"}, specials=["<unk>", "</s>", "END"], after=after
    )
    assert ids(clean(tmp_path, tokenizer="m")["train"], name) == [[0, 1, 2, 6, 9], [0, 1, 9]]


@pytest.mark.parametrize("kind", ["translation", "lm"])
def test_sentencepiece_rows_end_in_its_eos(tmp_path, kind):
    files, name = KINDS[kind]
    lines = PAIRS["train.en"].splitlines()
    model = sentencepiece_model(write(tmp_path, files) / "sp.model", lines + PAIRS["train.de"].splitlines())
    corpus = clean(tmp_path, tokenizer="sp.model")["train"]
    assert ids(corpus, name) == model.encode(lines, add_eos=True)
    assert corpus.fields[name].vocab.decode(corpus[0][name]) == lines[0]


def test_each_side_can_have_its_own(tmp_path):
    model_folder(write(tmp_path, PAIRS) / "m", {})
    corpus = clean(tmp_path, tokenizer="character", target_tokenizer="m")["train"]
    assert (corpus.fields["source"].spell(1), ids(corpus, "target")[1]) == (
        [*"the cat", "<EOS>"],
        [3, 4, EOS],
    )


def test_an_empty_side_stays_empty_although_the_tokenizer_adds_marks(tmp_path):
    model_folder(write(tmp_path, {**PAIRS, "train.de": "die\n \n"}) / "m", {}, after=["</s>"])
    assert places(skip(tmp_path, tokenizer="m").findings) == [("empty-side", "train.de", 2)]


def test_text_that_holds_an_added_token_is_reported(tmp_path):
    files = {"train.en": "the cat\n<s> the\nthe <pad>\n", "train.de": "die Katze </s>\ndie\ndie\n"}
    model_folder(write(tmp_path, files) / "m", {}, before=["<s>"], after=["</s>"])
    dataset = skip(tmp_path, tokenizer="m")
    assert places(loaders.check(dataset).findings) == [
        ("doubled-special-token", "train.en", 2),
        ("doubled-special-token", "train.de", 1),
    ]
    assert ids(dataset["train"], "target")[0] == [BOS, 3, 4, EOS]
    write(tmp_path, {"t.jsonl": jsonl({"text": "the"}, {"text": "cat</s>"})})
    assert places(skip(tmp_path / "t.jsonl", tokenizer="m").findings) == [
        ("doubled-special-token", "t.jsonl", 2)
    ]


def test_a_tokenizer_does_not_change_the_kind(tmp_path):
    model_folder(write(tmp_path, {"t.csv": "en,de\nthe cat sat .,die Katze sass .\n"}) / "m", {})
    assert list(only(clean(tmp_path / "t.csv", tokenizer="m")).fields) == ["source", "target"]
    assert list(only(clean(tmp_path / "t.csv", kind="table", tokenizer="m")).fields) == ["en", "de"]


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({}, {"tokenizer": "gone.json"}, "no such tokenizer file"),
        ({"m/notes.txt": ""}, {"tokenizer": "m"}, "holds no tokenizer.json"),
        ({"t.json": "{"}, {"tokenizer": "t.json"}, "neither a tokenizer.json nor"),
        (
            {"m/tokenizer.json": word_level(), "m/tokenizer_config.json": "\n[,"},
            {"tokenizer": "m"},
            "tokenizer_config.json:2",
        ),
        (
            {"t.json": word_level(), "v": "a\n"},
            {"tokenizer": "t.json", "source_vocab": "v"},
            "brings its own",
        ),
        ({"t.json": word_level()}, {"tokenizer": "t.json", "vocab_size": 9}, "vocab_size does not apply"),
        ({}, {"vocab_size": 3}, "more than the 3 special tokens"),
        ({}, {"truncate": 0}, "at least 1"),
        ({}, {"truncate": 1}, "more than the 1 mark"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(tmp_path, files, options, words):
    with pytest.raises(ValueError, match=words):
        skip(write(tmp_path, PAIRS | files), **options)


def test_a_tokenizer_outside_the_data_root_is_refused(tmp_path):
    model_folder(tmp_path / "m", {})
    data = write(tmp_path / "data", PAIRS)
    assert refusal(data, tokenizer="../m", within=data).code == "outside-data-folder"


def test_an_option_of_other_kinds_does_not_turn_pinyin_into_one_of_them():
    with pytest.raises(ValueError, match="pinyin kind has no option 'truncate'"):
        skip("demo:pinyin", truncate=9)


def test_offline_the_error_says_so(tmp_path):
    script = f"import loaders; loaders.load('demo:lm', tokenizer={T5!r})"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    error = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True).stderr
    assert "DataError" in error
    assert "seems to be offline" in error.splitlines()[-1]


@pytest.mark.parametrize("name", [T5, SMOL, "openai-community/gpt2", "google-bert/bert-base-uncased"])
def test_ntrex_has_the_ids_of_transformers(real_data, hub, name):
    folder, tokenizer = real_data / "translation/ntrex", reference(hub(name))
    lines = (folder / "newstest2019-ref.deu.txt").read_bytes().decode().split("\r\n")[:-1]
    whole, short = (
        only(clean(folder, source="eng", target="deu", tokenizer=name, truncate=n)) for n in (None, 30)
    )
    ends = {T5: (0, 1), SMOL: (2, 2), "openai-community/gpt2": (None, 50256)}.get(name, (0, 102))
    vocab = whole.fields["target"].vocab
    assert (vocab.pad_id, vocab.eos_id) == ends
    added = [ends[1]] * (tokenizer("a").input_ids[-1] != ends[1])
    assert ids(whole, "target") == [row + added for row in tokenizer(lines).input_ids]
    cut = tokenizer(lines, truncation=True, max_length=30 - len(added)).input_ids
    assert ids(short, "target") == [row + added for row in cut]


def test_a_byte_level_text_reads_and_is_found_as_it_was_written(tmp_path, hub):
    from loaders.analysis.search import search

    write(tmp_path, {"train.txt": "Grüße aus 北京\nand more\n"})
    corpus = clean(tmp_path, tokenizer=hub(SMOL), min_length=99)["train"]
    assert corpus.text(0, "targets") == "Grüße aus 北京<|im_end|>and more"
    assert search(corpus, "aus 北京").tolist() == [0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_recipe_moves_with_its_tokenizer_and_pins_it(tmp_path, kind):
    home, model = tmp_path / "a", "models/small"
    model_folder(home / model, {})
    dataset = clean(write(home / "data", KINDS[kind][0]), tokenizer=home / model)
    Recipe.of(dataset, BATCHING).save(home / "recipe.toml")
    home = shutil.move(home, tmp_path / "b")
    recipe = Recipe.open(home / "recipe.toml")
    assert fingerprints(recipe.load()) == fingerprints(dataset)
    for changed in ({"normalizer": {"type": "Lowercase"}}, {"config": {"pad_token": "<s>"}}):
        model_folder(home / model, **changed)
        with pytest.raises(loaders.DataError, match="other rules"):
            recipe.load()


def test_a_recipe_keeps_a_name_on_the_hub_also_under_a_data_root(tmp_path, hub):
    dataset = clean(write(tmp_path, PAIRS), tokenizer=hub(T5), within=tmp_path)
    Recipe.of(dataset, BATCHING).save(tmp_path / "recipe.toml")
    recipe = Recipe.open(tmp_path / "recipe.toml", within=tmp_path)
    assert (recipe.options, fingerprints(recipe.load(within=tmp_path))) == (
        {"tokenizer": T5},
        fingerprints(dataset),
    )


@pytest.mark.parametrize(
    ("path", "name", "specials"),
    [
        ("demo:translation", "target", {"<pad>", "<EOS>", "UNK"}),
        ("demo:lm", "targets", {"<eos>", "<unk>"}),
        ("demo:chat", "input_ids", {"<pad>", "<unk>", "<eos>"}),
    ],
)
def test_vocab_size_keeps_the_most_frequent_tokens(path, name, specials):
    field = skip(path, vocab_size=50)["train"].fields[name]
    counts = Counter(
        token for row in range(len(field)) for token in field.spell(row) if token not in specials
    )
    assert set(field.vocab.tokens) == specials | set(
        sorted(counts, key=lambda t: (-counts[t], t))[: 50 - len(specials)]
    )
    for token, at in zip(field.spell(3), field[3], strict=True):
        assert field.vocab.tokens[at] == token or (token not in field.vocab and at == field.vocab.unk_id)


def test_vocab_size_keeps_every_entity(tmp_path):
    corpus = clean(write(tmp_path, KINDS["kbqa"][0]), vocab_size=5)["train"]
    assert corpus.fields["question"].vocab.tokens == ("cat", "mat", "on", "the", "<unk>")
    assert ids(corpus, "question") == [[3, 0, 4, 4], [3, 0]]


@pytest.mark.parametrize(
    ("kind", "cut", "text"),
    [
        ("translation", {"source": [0, 1, EOS], "target": [3, 4, EOS]}, "the cat"),
        ("table", {"text": [0, 1, EOS]}, "the cat"),
        ("lm", {"inputs": [EOS, 0, 1], "targets": [0, 1, 2]}, "the cat sat"),
    ],
)
def test_truncation_keeps_the_end_mark_and_counts_what_is_lost(tmp_path, kind, cut, text):
    files, name = KINDS[kind]
    model_folder(write(tmp_path, files) / "m", {}, after=["</s>"])
    dataset, whole = (clean(tmp_path, tokenizer="m", truncate=n) for n in (3, None))
    corpus = dataset["train"]
    assert {field: row.tolist() for field, row in corpus[0].items()} == cut
    assert (corpus.text(0, name), ids(corpus, name)[1]) == (text, ids(whole["train"], name)[1])
    assert {field: lost.tolist() for field, lost in corpus.truncated.items()} == {
        field: [2, 0] for field in cut
    }
    assert "Truncation to 3 tokens cuts 1 example, by 2 tokens of" in dataset.notes[-1]
    assert not whole["train"].truncated


def test_ignored_labels_are_padded_with_minus_100_and_a_row_of_them_is_reported(tmp_path):
    rows = [([5, 6, 7, 8], [-100, -100, 7, 8]), ([5, 9], [-100, 9]), ([4, 6, 7], [-100, -100, -100])]
    files = {"train.jsonl": rows, "dev.jsonl": [([1], [1]), ([2, 3], [2, 3])]}
    write(
        tmp_path, {n: jsonl(*({"input_ids": i, "labels": t} for i, t in each)) for n, each in files.items()}
    )
    dataset = clean(tmp_path)
    assert batch(dataset["train"])["labels"][1].tolist() == [-100, 9, -100, -100]
    assert batch(dataset["dev"])["labels"][0].tolist() == [1, -100]
    assert places(loaders.check(dataset).findings) == [("no-loss-tokens", "train.jsonl", 3)]
    assert [f.line for f in loaders.check(clean(tmp_path, truncate=2)).findings] == [1, 3]


def test_unknown_characters_that_are_fused_keep_their_own_spelling(tmp_path, hub):
    field = clean(write(tmp_path, {"train.txt": "In 北京 and 上海\n"}), tokenizer=hub(T5))["train"].fields[
        "targets"
    ]
    assert [token for token, at in zip(field.spell(0), field[0], strict=True) if at == 2] == ["北京", "上海"]
