"""Small tokenizers on disk, written as JSON so that every version of the library reads the same."""

import io
import json

import pytest

from tests.corpora.helpers import write

SMOL, T5 = "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small"
WORDS = ["the", "cat", "sat", "die", "Katze", "sass", "."]


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def word_level(specials=("<unk>", "<s>", "</s>", "<pad>"), before=(), after=(), **changes):
    """The words come first, so that id 0 is a real token."""
    ids = {token: at for at, token in enumerate([*WORDS, *specials])}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)

    def marks(tokens):
        return [{"SpecialToken": {"id": token, "type_id": 0}} for token in tokens]

    single = [*marks(before), {"Sequence": {"id": "A", "type_id": 0}}, *marks(after)]
    processor = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in (*before, *after)},
    }
    settings = {
        "version": "1.0",
        "added_tokens": [{"id": ids[t], "content": t, "special": True, **flags} for t in specials],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": processor if before or after else None,
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": specials[0]},
    }
    return json.dumps(settings | changes)


def model_folder(folder, config=None, **details):
    files = {"tokenizer.json": word_level(**details)}
    return write(folder, files | ({} if config is None else {"tokenizer_config.json": json.dumps(config)}))


def sentencepiece_model(path, lines):
    library, model = pytest.importorskip("sentencepiece"), io.BytesIO()
    library.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 9),
        model_writer=model,
        vocab_size=60,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    return library.SentencePieceProcessor(model_proto=model.getvalue())


def reference(name):
    """Transformers on the model's tokenizer.json as it is. It cannot be imported beside tokenizers 1.0."""
    return pytest.importorskip("transformers", exc_type=ImportError).PreTrainedTokenizerFast.from_pretrained(
        name
    )
