"""The files beside a tokenizer, against Transformers: templates, language codes and added tokens."""

import io
import json
import random

import pyarrow as pa
import pytest

import loaders
from loaders.recipe import Recipe
from loaders.tokenizers import open_tokenizer
from loaders.tokenizers.config import read_config
from tests.corpora.helpers import clean, only, refusal, write
from tests.corpora.models import WORDS, model_folder

pytestmark = pytest.mark.tokenizers

PAIRS = {"train.en": "the cat sat .\nthe cat\n", "train.de": "die Katze sass .\ndie Katze\n"}
LINES = "".join(PAIRS.values()).splitlines()


@pytest.fixture
def transformers():
    """It cannot be imported beside tokenizers 1.0."""
    return pytest.importorskip("transformers", exc_type=ImportError)


def opened(folder):
    return open_tokenizer(str(folder), folder)


def ids(corpus, name):
    return [example[name].tolist() for example in corpus]


def encoded(tokenizer, texts):
    field = tokenizer.encode(pa.array(texts, pa.large_string()))
    numbers = tokenizer.vocab().lookup(field.token_table)
    return [numbers[field.stored(row)].tolist() for row in range(len(texts))]


def test_named_templates_are_read_as_transformers_saves_them(tmp_path, transformers):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(model_folder(tmp_path / "a", {}))
    tokenizer.chat_template = {"default": "plain", "tool_use": "tools", "rag": "documents"}
    tokenizer.save_pretrained(tmp_path / "b")
    assert (tmp_path / "b/additional_chat_templates/tool_use.jinja").is_file()
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "b").chat_template
    assert opened(tmp_path / "b").config.templates == theirs == tokenizer.chat_template


@pytest.mark.parametrize(
    ("config", "files", "expected"),
    [
        ({}, {}, "processor's"),
        ({"chat_template": "own"}, {}, "own"),
        ({"chat_template": [{"name": "rag", "template": "old"}]}, {"chat_template.jinja": "file"}, "file"),
    ],
)
def test_a_processors_template_serves_where_the_tokenizer_has_none(tmp_path, config, files, expected):
    write(model_folder(tmp_path, config), {"chat_template.json": '{"chat_template": "processor\'s"}'} | files)
    assert opened(tmp_path).config.templates == {"default": expected}


def test_a_named_template_is_the_default_one_when_it_is_given_alone(tmp_path):
    write(tmp_path, {"additional_chat_templates/rag.jinja": "documents"})
    assert read_config([tmp_path / "additional_chat_templates/rag.jinja"]).templates == {
        "default": "documents"
    }


@pytest.mark.parametrize(
    ("name", "source", "target", "options"),
    [
        ("NllbTokenizer", "eng_Latn", "deu_Latn", {}),
        ("NllbTokenizer", "fra_Latn", "deu_Latn", {"legacy_behaviour": True}),
        ("MBartTokenizer", "en_XX", "de_DE", {}),
        ("MBart50Tokenizer", "en_XX", "de_DE", {}),
        ("SeamlessM4TTokenizer", "eng", "deu", {"additional_special_tokens": ["__eng__", "__deu__"]}),
    ],
)
def test_each_side_gets_its_own_language_code(tmp_path, transformers, name, source, target, options):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *sorted(set("".join(WORDS)))]
    is_unigram = name.startswith("MBart")
    vocab = [(piece, -1.0) for piece in pieces] if is_unigram else {p: at for at, p in enumerate(pieces)}
    made = getattr(transformers, name)(vocab=vocab, src_lang=source, tgt_lang=target, **options)
    made.save_pretrained(tmp_path / "m")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "m")
    for limit in (None, 6):
        corpus = clean(write(tmp_path, PAIRS), tokenizer="m", truncate=limit)["train"]
        expected = theirs(LINES[:2], text_target=LINES[2:], truncation=bool(limit), max_length=limit)
        assert (ids(corpus, "source"), ids(corpus, "target")) == (expected.input_ids, expected.labels)
    assert any(target in token for token in corpus.fields["target"].spell(0))


def test_a_target_language_that_is_unknown_or_not_named_is_reported(tmp_path):
    def load(read, **config):
        config |= {"tokenizer_class": "NllbTokenizer", "src_lang": "eng_Latn"}
        specials = ["<unk>", "</s>", "eng_Latn", "deu_Latn"]
        model_folder(tmp_path / "m", config, specials=specials, before=["eng_Latn"], after=["</s>"])
        return read(write(tmp_path, PAIRS), tokenizer="m")

    assert load(clean, tgt_lang="deu_Latn")["train"][1]["target"].tolist() == [10, 3, 4, 8]
    assert "no token 'deu'" in str(load(refusal, tgt_lang="deu")).replace('"', "'")
    assert any("names no tgt_lang" in note for note in load(clean).notes)


def piece_folder(folder, config, **options):
    """A model trained as Llama's was. In `config`, `added` lists the tokens that follow its pieces."""
    library, model = pytest.importorskip("sentencepiece"), io.BytesIO()
    options |= {"model_type": "bpe", "byte_fallback": True, "vocab_size": 290, "minloglevel": 2}
    options |= {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    library.SentencePieceTrainer.train(sentence_iterator=iter(LINES * 9), model_writer=model, **options)
    config = dict(config)
    if added := config.pop("added", None):
        config["added_tokens_decoder"] = dict(enumerate(added, 290))
    write(folder, {"tokenizer_config.json": json.dumps(config)})
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    return library.SentencePieceProcessor(model_proto=model.getvalue())


LLAMA = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
ADDED = {
    "eos_token": "<|end|>",
    "pad_token": "[PAD]",
    "added": [
        {"content": "<|end|>", "special": True},
        {"content": "<|user|>", "special": True, "lstrip": True, "rstrip": True},
        {"content": "mat", "special": False, "single_word": True, "normalized": False},
    ],
}
GEMMA = {"add_dummy_prefix": False, "bos_piece": "<bos>", "eos_piece": "<eos>", "pad_id": 3}


@pytest.mark.parametrize(
    ("config", "files", "options"),
    [
        (LLAMA | ADDED, {}, {"user_defined_symbols": ["<u>"]}),
        (LLAMA | ADDED | {"legacy": True, "add_eos_token": True}, {}, {}),
        (LLAMA | ADDED | {"add_prefix_space": False, "add_bos_token": False}, {}, {}),
        (LLAMA | ADDED, {"config.json": {"model_type": "mistral"}}, {}),
        (LLAMA | ADDED | {"legacy": False}, {"config.json": {"model_type": "phi3"}}, {}),
        (LLAMA | {"eos_token": "<|end|>"}, {"added_tokens.json": {"<|user|>": 290, "<|end|>": 291}}, {}),
        (ADDED | {"add_bos_token": True}, {}, {}),
        (
            ADDED | {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True},
            {},
            GEMMA | {"user_defined_symbols": ["<mask>"]},
        ),
    ],
)
def test_a_sentencepiece_model_has_the_ids_of_auto_tokenizer(tmp_path, transformers, config, files, options):
    piece_folder(write(tmp_path, {name: json.dumps(each) for name, each in files.items()}), config, **options)
    theirs, ours = transformers.AutoTokenizer.from_pretrained(tmp_path), opened(tmp_path)
    bits = [
        *WORDS,
        " ",
        "  ",
        "\n",
        "<s>",
        "</s>",
        "<unk>",
        "<|end|>",
        "<|user|>",
        "[PAD]",
        "<u>",
        "mat",
        "北",
    ]
    seeded = random.Random(0)
    texts = ["".join(seeded.choices(bits, k=seeded.randint(1, 6))) for _ in range(300)]
    assert encoded(ours, texts) == theirs(texts).input_ids
    assert encoded(ours.verbatim(), texts) == theirs(texts, add_special_tokens=False).input_ids
    vocab = ours.vocab()
    assert (len(vocab), vocab.eos_id, vocab.pad_id) == (len(theirs), theirs.eos_token_id, theirs.pad_token_id)


def test_t5s_sentencepiece_model_has_its_sentinels_and_its_eos(tmp_path, transformers, hub):
    name = hub("google/flan-t5-small")
    for file in ("spiece.model", "tokenizer_config.json"):
        (tmp_path / file).symlink_to(pytest.importorskip("huggingface_hub").hf_hub_download(name, file))
    texts = ["The <extra_id_0> sat  on the<extra_id_99>mat.", "Grüße</s> aus ﬁve"]
    assert (
        encoded(opened(tmp_path), texts) == transformers.AutoTokenizer.from_pretrained(name)(texts).input_ids
    )


def test_a_row_begins_with_bos_and_ends_in_the_added_eos(tmp_path):
    model = piece_folder(write(tmp_path, PAIRS) / "m", LLAMA | ADDED)
    expected = [[1, *row, 290] for row in model.encode(LINES[:2])]
    assert ids(clean(tmp_path, tokenizer="m")["train"], "source") == expected


def test_a_recipe_holds_while_the_configuration_leaves_its_ids_alone(tmp_path):
    piece_folder(write(tmp_path / "data", PAIRS).parent / "m", {})
    (tmp_path / "m/tokenizer_config.json").unlink()
    dataset = clean(tmp_path / "data", tokenizer="../m")
    Recipe.of(dataset, loaders.Batching(batch_size=2)).save(tmp_path / "recipe.toml")
    write(tmp_path / "m", {"tokenizer_config.json": json.dumps(LLAMA | {"add_bos_token": False})})
    assert ids(only(Recipe.open(tmp_path / "recipe.toml").load()), "source") == ids(only(dataset), "source")
    write(tmp_path / "m", {"tokenizer_config.json": json.dumps(LLAMA)})
    with pytest.raises(loaders.DataError, match="other content"):
        Recipe.open(tmp_path / "recipe.toml").load()


@pytest.mark.parametrize("added", [{5: {"content": "<s>"}}, {295: {"content": "<|end|>"}}])
def test_an_added_token_that_cannot_have_its_id_is_refused(tmp_path, added):
    piece_folder(write(tmp_path, PAIRS) / "m", LLAMA | {"added_tokens_decoder": added})
    assert "Use the model's tokenizer.json" in str(refusal(tmp_path, tokenizer="m"))
