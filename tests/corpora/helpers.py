"""Small corpora on disk."""

from dataclasses import replace

import numpy as np
import pytest

import loaders
from loaders.formats.protos import Example, SequenceExample
from loaders.formats.tfrecord import frame
from loaders.io.tasks import Runner
from loaders.loading import locate

ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ' "


def write(folder, files):
    """Write `{name: text or bytes}`, and return the folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def skip(path, **options):
    return loaders.load(path, on_error="skip", **options)


def clean(path, **options):
    """A dataset that was read without a finding, and that a recipe, which names the kind, reads alike."""
    dataset = skip(path, **options)
    assert dataset.findings == ()
    assert fingerprints(skip(path, **{"kind": dataset.kind} | options)) == fingerprints(dataset)
    return dataset


def asked(path, **options):
    """Data that gives one question, and the dataset under its first answer. The spec follows that one."""
    error = refusal(path, **options)
    question = error.question
    assert next(iter(question.answers[0])) in str(error)
    dataset = clean(path, **options | question.answers[0])
    unanswered = replace(locate(path, **options), questions=()).load("skip", False, Runner())
    assert fingerprints(unanswered) == fingerprints(dataset)
    return dataset, question


def refusal(path, **options):
    with pytest.raises(loaders.DataError) as raised:
        skip(path, **options)
    follow_offers(path, raised.value, options)
    return raised.value


def follow_offers(path, error, options):
    """Every offer of a question opens the data, with no second question. Only an encoding is left to name."""
    if not error.question:
        return
    for offer in error.question.offers:
        try:
            dataset = skip(path, **options | offer, cache=False)
        except loaders.DataError as further:
            if "encoding" in further.choices and "encoding" not in offer:
                continue
            pytest.fail(f"{offer} gives: {further}")
        assert any(map(len, dataset.values())), f"{offer} gives no rows: {dataset.findings[:1]}"


def fingerprints(dataset):
    return {split: corpus.fingerprint for split, corpus in dataset.items()}


def only(dataset):
    (corpus,) = dataset.values()
    return corpus


def texts(corpus):
    return [tuple(corpus.text(row, name) for name in corpus.fields) for row in range(len(corpus))]


def places(findings, code=None):
    return [(f.code, f.file, f.line) for f in findings if code in (None, f.code)]


def lines(findings, code):
    return [f.line for f in findings if f.code == code]


def frames(count, width=13, seed=0):
    return np.random.default_rng([seed, count]).normal(size=(count, width)).astype(np.float32)


def utterance(feats, text="HI", seq_len=None, **context):
    record = SequenceExample()
    labels = [ALPHABET.index(letter) for letter in text] if isinstance(text, str) else text
    record.context.feature["labels"].int64_list.value.extend(labels)
    record.context.feature["seq_len"].int64_list.value.append(len(feats) if seq_len is None else seq_len)
    for key, value in context.items():
        record.context.feature[key].bytes_list.value.append(value.encode())
    stored = record.feature_lists.feature_list["feats"]
    for row in feats:
        stored.feature.add().float_list.value.extend(row)
    return frame(record.SerializeToString())


def id_pair(inputs, targets):
    record = Example()
    record.features.feature["inputs"].int64_list.value.extend(inputs)
    record.features.feature["targets"].int64_list.value.extend(targets)
    return frame(record.SerializeToString())
