"""What a table's columns must be to each other, and whether it is rather a corpus of documents."""

from __future__ import annotations

from collections.abc import Iterator

from loaders.core import Dataset, Finding
from loaders.core.phrases import join_phrases, option
from loaders.io.tasks import Runner
from loaders.kinds.fields import is_unended_text
from loaders.kinds.pairs import check_pairs, sides_of
from loaders.kinds.table.options import Options
from loaders.kinds.table.tags import check_classes, check_tags
from loaders.kinds.table.targets import label_advice

#: Texts with this many tokens on average are paragraphs at the least.
_DOCUMENT_TOKENS = 40


def check(dataset: Dataset, options: Options, runner: Runner) -> Iterator[Finding]:
    if sides := sides_of(dataset):
        yield from check_pairs(dataset, *sides)
    else:
        yield from check_tags(dataset)
    yield from check_classes(dataset)


def advice(dataset: Dataset) -> str:
    return join_phrases(" ", filter(None, [_advice_on_documents(dataset), label_advice(dataset)]))


def _advice_on_documents(dataset: Dataset) -> str:
    corpus = max(dataset.rows.values(), key=len)
    if not is_unended_text(corpus) or corpus.lengths().mean() < _DOCUMENT_TOKENS:
        return ""
    return (
        "To train a language model on these texts, set "
        + option("kind", '"lm"')
        + ": it ends each in EOS, and can cut long ones."
    )
