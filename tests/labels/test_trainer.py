"""`loaders.hf.Trainer` with a classifier or a regressor, against Transformers' own preparation."""

import copy

import numpy as np
import pytest

import loaders
from loaders import Batching, Loader
from tests.labels.helpers import MOODS, TEXTS, write

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from tests.training.hf_jobs import model_of, trainer_of  # noqa: E402

FIRST = [" ".join(TEXTS[at % 4].split()[: 2 + at % 5]) for at in range(7)]
SECOND = FIRST[::-1]
CELLS = {3: [0, 1, 2, 1, 0, 2, 2], 1: [0.5, -1.0, 2.0, 0.0, 1.5, 3.0, 0.25]}


@pytest.fixture
def tokenizer(tmp_path):
    words = sorted({word for text in TEXTS for word in text.lower().replace(".", " .").split()})
    vocab = {token: at for at, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    (tokenizer := transformers.BertTokenizer(vocab=vocab)).save_pretrained(tmp_path / "tokenizer")
    return tokenizer


def classifier(name="bert", **options):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(name, vocab_size=40, pad_token_id=0, **sizes | still | options)
    torch.manual_seed(0)
    return transformers.AutoModelForSequenceClassification.from_config(config)


def load(folder, cells, **texts):
    texts = texts or {"text": FIRST}
    write(folder / "data/train.csv", **texts, label=cells)
    write(folder / "data/test.csv", **texts, label=[None, *cells[1:]])
    return loaders.load(folder / "data", tokenizer=folder / "tokenizer")


@pytest.mark.parametrize("count", CELLS)
@pytest.mark.parametrize(("name", "pairs"), [("bert", False), ("bert", True), ("llama", False)])
def test_a_step_an_evaluation_and_predictions(tmp_path, tokenizer, name, pairs, count):
    texts = {"premise": FIRST, "hypothesis": SECOND} if pairs else {"text": FIRST}
    dataset, model = load(tmp_path, CELLS[count], **texts), classifier(name, num_labels=count)
    own, labels = copy.deepcopy(model), torch.tensor(CELLS[count])
    inputs = tokenizer(
        *texts.values(), padding=True, return_tensors="pt", return_token_type_ids=name == "bert"
    )
    (loss := own(**inputs, labels=labels).loss).backward()
    torch.optim.SGD(own.parameters(), 0.1).step()

    train, test = (Loader(each, Batching(batch_size=3, fixed_shapes=True)) for each in dataset.values())
    more = {"processing_class": tokenizer}
    trainer = trainer_of(tmp_path, model, train, test, more, gradient_accumulation_steps=3, max_steps=1)
    assert trainer.train().training_loss == pytest.approx(loss.item(), rel=1e-4)
    known = own(**{key: values[1:] for key, values in inputs.items()}, labels=labels[1:]).loss
    assert trainer.evaluate()["eval_loss"] == pytest.approx(known.item(), rel=1e-3)
    output = trainer.predict(test)
    np.testing.assert_allclose(output.predictions, own(**inputs).logits.detach(), rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(output.label_ids, dataset["test"].label)


def test_predict_needs_no_label(tmp_path, tokenizer):
    corpus = loaders.load(write(tmp_path / "test.csv", text=FIRST), tokenizer=tmp_path / "tokenizer")["test"]
    loader, trainer = Loader(corpus, Batching(batch_size=3)), trainer_of(tmp_path, classifier())
    assert trainer.predict(loader).predictions.shape == (7, 2)
    with pytest.raises(ValueError, match="classifies, but the data has no label"):
        trainer_of(tmp_path, classifier(), loader)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (CELLS[3], {"num_labels": 2}, "has 3 classes, but .* has 2. Give it num_labels=3"),
        (CELLS[3], {"num_labels": 4}, "Give it num_labels=3"),
        (CELLS[3], {"num_labels": 1}, 'problem_type="regression"'),
        (CELLS[1], {"num_labels": 2}, "Give it num_labels=1"),
        ([-1, 1, 1, -1, 1, 1, 1], {}, "counts its classes from 0"),
        ((MOODS * 2)[:7], {"id2label": {0: "good", 1: "bad"}}, "Give it id2label"),
    ],
)
def test_a_model_that_does_not_fit_the_labels_is_refused(tmp_path, tokenizer, cells, options, message):
    loader = Loader(load(tmp_path, cells)["train"], Batching(batch_size=3))
    with pytest.raises(ValueError, match=message):
        trainer_of(tmp_path, classifier(**options), loader)


def test_no_label_and_no_side_of_a_pair_is_passed_over(tmp_path, tokenizer):
    loader = Loader(
        load(tmp_path, CELLS[3], premise=FIRST, hypothesis=SECOND)["train"], Batching(batch_size=3)
    )
    with pytest.raises(ValueError, match="does not classify"):
        trainer_of(tmp_path, model_of("llama"), loader)
    with pytest.raises(ValueError, match="processing_class"):
        trainer_of(tmp_path, classifier(num_labels=3), loader)
