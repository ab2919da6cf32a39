"""translation's prefix: the model gets it, and nothing else sees it."""

import pytest

import loaders
from loaders import Batching, Loader
from loaders.analysis.search import search
from loaders.recipe import Recipe
from tests.corpora.helpers import id_pair, only, places, skip, write
from tests.diff.helpers import PAIRS, lines

PREFIX = "translate English to German: "


def ids(corpus, name="source"):
    return [example[name].tolist() for example in corpus]


def parallel(folder, pairs):
    sides = ("".join(f"{text}\n" for text in side) for side in zip(*pairs, strict=True))
    return write(folder, dict(zip(("train.en", "train.de"), sides, strict=True)))


@pytest.mark.parametrize("model", ["google-t5/t5-small", "openai-community/gpt2"])
def test_the_ids_are_those_of_transformers_for_prefix_and_source(tmp_path, hub, model):
    peer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(hub(model))
    corpus = only(loaders.load(parallel(tmp_path, PAIRS), prefix=PREFIX, tokenizer=model))
    for name, texts in (("source", [PREFIX + s for s, _ in PAIRS]), ("target", [t for _, t in PAIRS])):
        expected = peer(texts, add_special_tokens=False).input_ids
        assert ids(corpus, name) == [[*each, peer.eos_token_id] for each in expected]


@pytest.mark.parametrize(
    "options", [{}, {"prefix": ">>de<<"}, {"tokenizer": "character"}, {"vocab_size": 12}, {"truncate": 7}]
)
def test_a_built_vocabulary_gives_the_ids_of_a_file_that_holds_the_prefix(tmp_path, options):
    options = dict(options)
    prefix = options.pop("prefix", PREFIX)
    ours = only(loaders.load(parallel(tmp_path / "a", PAIRS), prefix=prefix, **options))
    written = only(loaders.load(parallel(tmp_path / "b", [(prefix + s, t) for s, t in PAIRS]), **options))
    assert ids(ours) == ids(written)
    assert ours.ledger.tokens.used == written.ledger.tokens.used


@pytest.mark.parametrize("in_columns", [False, True])
def test_checks_search_and_the_review_see_the_source_alone(tmp_path, in_columns):
    same = "This sentence was left in English by mistake."
    pairs = [*PAIRS, (same, same), (" ", "Nichts."), PAIRS[0]]
    folder = tmp_path / "in"
    path = lines(folder / "train.tsv", pairs, ("en", "de")) if in_columns else parallel(folder, pairs)
    plain, dataset = skip(path), skip(path, prefix=PREFIX)
    found = loaders.check(dataset).findings
    assert found == loaders.check(plain).findings
    assert {"untranslated", "empty-side", "duplicate"} <= {code for code, *_ in places(found)}
    assert [list(search(only(dataset), word)) for word in ("German", "goats")] == [[], [1]]

    loaders.decide(dataset, "correct", [only(dataset).place(1)], "", {"source": "Two geese."})
    loaders.decide(skip(path, prefix=PREFIX), "exclude", "rejected")
    dataset = loaders.load(path, prefix=PREFIX)
    assert only(dataset).fields["source"].spell(1) == [*PREFIX.split(), "Two", "geese.", "<EOS>"]
    assert ids(only(dataset))[0] == ids(only(skip(path, prefix=PREFIX, review=False)))[0]
    loaders.export(dataset, tmp_path / "out")
    copied = "".join(file.read_text("utf-8") for file in (tmp_path / "out").glob("train.*"))
    assert "Two geese." in copied
    assert "translate" not in copied


def test_a_recipe_keeps_the_prefix_with_its_last_space(tmp_path):
    dataset = loaders.load(parallel(tmp_path / "in", PAIRS), prefix=PREFIX)
    Recipe.of(dataset, Batching(batch_size=2)).save(tmp_path / "recipe.toml")
    assert Loader.from_recipe(tmp_path / "recipe.toml").corpus.fields["source"].spell(0)[3:5] == [
        "German:",
        "The",
    ]


def test_sources_that_are_ids_refuse_a_prefix(tmp_path):
    write(tmp_path, {"ende-train-00000-of-00001": id_pair([5, 1], [6, 1])})
    with pytest.raises(ValueError, match="token ids already"):
        loaders.load(tmp_path, prefix=PREFIX)


def test_a_prefix_moves_no_row_between_the_held_out_split_and_the_rest(tmp_path):
    path = parallel(tmp_path, PAIRS)
    plain, prefixed = (loaders.load(path, holdout=0.4, prefix=prefix)["dev"] for prefix in (None, PREFIX))
    assert list(prefixed.origin.lines) == list(plain.origin.lines)
    assert list(prefixed.lengths("source")) == list(plain.lengths("source") + 4)
