"""Whether a column could be a label, by its name and by the look of its values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from loaders.core.splits import SPLIT_WORDS
from loaders.detect.cells import cell_shape, column_shape, column_type, is_sentence
from loaders.detect.columns import name_words
from loaders.detect.headers import LANGUAGES
from loaders.formats.rows import SAMPLE_ROWS, Sample

#: By rank, in lower case with _ between words. Those from `WEAK` on need the look of classes.
_NAMES = (
    "label",
    "labels|(gold|true|class)_?label|标签",
    "class|intent|sentiment",
    ".*_(label|sentiment)|label_.*|class_(id|index|name)",
    "category|polarity|emotion|stance|acceptab(le|ility)|is_duplicate|entailment(_judge?ment)?|target|y|类别",
)
WEAK = 3
SCORE = re.compile(r".*(score|rating|similarity|relatedness|vote|reward|value|valence|count|points)s?")
_ABOUT_LABELS = re.compile(r"(.*_)?label(_.*|[0-9]+)?")
#: As the only thing that is said of a text, these are mostly what is to be learned.
KINDS = re.compile(r"(.*_)?(type|topic|genre|tag|subject|lang|language|dialect|domain|section)")
_NESTED_META = ("meta.", "metadata.")
SEVERAL = 20
OFTEN = 0.1
_FEW_CLASSES = 12
_REFERENCES = frozenset(["id", "uid", "uuid", "guid", "hash", "url", "uri", "link", "href", "path", "email"])
_ORIGINS = frozenset(
    ["source", "src", "origin", "provenance", "dataset", "corpus", "annotator", "author", "version"]
)
_COUNTS = frozenset(["n", "nb", "nbr", "num", "number", "count"])
_OUTCOMES = frozenset(["answer", "decision", "verdict", "outcome", "result", "gold", "final", "judgement"])


def class_columns(sample: Sample) -> list[str]:
    """Those of a few short classes, which could be the label whatever they are called. Likeliest first."""
    rows = max(map(len, sample.values()), default=0)
    own = (name for name in sample if not name.lower().startswith(_NESTED_META))
    found = [name for name in own if is_one_value(name, sample) and looks_like_classes(sample[name], rows)]
    few = [name for name in found if 1 < len(set(map(str, sample[name]))) <= _FEW_CLASSES]
    short = (name for name in few if not any(is_sentence(str(value)) for value in sample[name]))
    return likeliest_labels(list(short), sample)


def is_reference(name: str, values: Sequence[Any]) -> bool:
    """Whether a column holds ids or addresses. Those repeat as classes do where rows share a source."""
    *others, last = name_words(name)
    if last in _REFERENCES and all(name_rank(word) is None and word != "topic" for word in others):
        return True
    return column_shape([value for value in values if isinstance(value, str)]) == "path"


def marks_splits(values: Sequence[Any]) -> bool:
    return all(str(value).lower() in SPLIT_WORDS for value in values)


def is_count(name: str) -> bool:
    """As num_answers and word_count are. But answer_number may say which answer is right."""
    first, *others = name_words(name)
    return bool(others) and (first in _COUNTS or others[-1] in ("count", "length"))


def names_classes(name: str) -> bool:
    last = name_words(name)[-1]
    return name_rank(last) is not None or bool(KINDS.fullmatch(last))


def likeliest_labels(names: Sequence[str], sample: Sample) -> list[str]:
    """Columns of classes, by how likely each is the label."""
    cells = {name: list(map(str, sample[name])) for name in names}
    counts = {name: len(set(own)) for name, own in cells.items()}

    def is_derived(name: str) -> bool:
        """Whether it only says which of another column's few classes a row has."""
        finer = (other for other in names if counts[name] < counts[other] <= _FEW_CLASSES)
        return any(len(set(zip(cells[name], cells[other], strict=False))) == counts[other] for other in finer)

    def doubts(name: str) -> tuple[bool, ...]:
        is_flag = is_flag_column(name, sample[name])
        return (
            counts[name] == 1,
            name_words(name)[-1] in _ORIGINS,
            not names_outcome(name),
            name_rank(name_words(name)[-1]) not in range(WEAK),
            not is_flag or is_derived(name),
            is_flag or name != list(sample)[-1],
        )

    return sorted(names, key=doubts)


def other_labels(sample: Sample, label: str) -> list[str]:
    """Columns such as `label_text`, which must not reach the model as its input."""
    # A target in words is what a stance is taken on.
    others = [name for name in sample if name != label and not _is_worded_target(name, sample, label)]
    named = (name for name in others if name_rank(name) is not None or _is_about_labels(name))
    votes = (name for name in others if _lists_votes(sample[name], sample.get(label, ())))
    copies = (name for name in others if _gives_away(sample[name], sample.get(label, ())))
    return [*(name for name in (*named, *copies) if is_one_value(name, sample)), *votes]


def _is_worded_target(name: str, sample: Sample, label: str) -> bool:
    is_worded = name.lower() == "target" and column_type("", sample[name]) == "text"
    return is_worded and not _gives_away(sample[name], sample.get(label, ()))


def _gives_away(values: Sequence[Any], labels: Sequence[Any]) -> bool:
    """Whether a column has a value of its own for each class, and no other."""
    count = len(set(map(str, labels)))
    if len(values) != len(labels) or len(labels) < SEVERAL or not 1 < count <= len(labels) // 5:
        return False
    return same_classes(values, labels)


def same_classes(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two columns only spell the same classes in their own ways."""
    pairs = set(zip(map(str, first), map(str, second), strict=False))
    return len(pairs) == len(set(map(str, first))) == len(set(map(str, second)))


def _lists_votes(values: Sequence[Any], labels: Sequence[Any]) -> bool:
    """Whether each row lists what several people would have as its label."""
    if not values or not all(isinstance(value, list) for value in values):
        return False
    votes = {str(vote) for value in values for vote in value}
    if not (votes and all(isinstance(label, str) for label in labels)):
        return False
    # A file that is sorted by class begins with only some, but its label is among each row's votes.
    is_elected = len(values) == len(labels) and all(map(list.__contains__, values, labels))
    is_repeated = any(len(set(map(str, value))) < len(value) for value in values)
    return votes <= set(labels) or (is_elected and is_repeated and len(votes) <= _FEW_CLASSES)


def named_labels(sample: Sample) -> list[str]:
    """Columns that are labels by their names alone."""
    named = (name for name in sample if name_rank(name) in range(WEAK) and filled_values(sample[name]))
    return [name for name in named if is_one_value(name, sample)]


def unfit_labels(sample: Sample) -> list[str]:
    """Columns that are called `label`, but hold lists or prose."""
    named = (name for name in sample if name_rank(name) == 0 and filled_values(sample[name]))
    return [name for name in named if not is_one_value(name, sample)]


def is_one_value(name: str, sample: Sample) -> bool:
    """Whether a column has one number or name a row, and not a list, a tag for each word, or prose."""
    values = filled_values(sample[name])
    if any(isinstance(value, list | dict | bytes) for value in values):
        return False
    cells = [value.strip() for value in values if isinstance(value, str)]
    if any(map(spells_list, cells)) or _are_joined(cells):
        return False
    if not cells or column_type("", cells) != "text":
        return True
    distinct = set(cells)
    if len(cells) >= SEVERAL and len(distinct) > 0.9 * len(cells):
        return False
    is_prose = 2 * len(distinct) > len(cells) and mostly(list(map(is_sentence, distinct)))
    return not is_prose and not _follows_words(name, sample)


def looks_like_classes(values: Sequence[Any], rows: int) -> bool:
    """Whether each of the `rows` has a value, and few of those differ."""
    filled = filled_values(values)
    count = len(set(map(str, filled)))
    # A file that is sorted by class begins with only one.
    varies = count > 1 or rows >= SAMPLE_ROWS - 1
    return len(filled) == rows and varies and count < rows and 2 * count <= rows + 2


def names_outcome(name: str) -> bool:
    return not _OUTCOMES.isdisjoint(snake_case(name).split("_"))


def is_flag_column(name: str, values: Sequence[Any]) -> bool:
    """Whether a column says yes or no, or gives the share of the votes for yes, often none or all."""
    cells = [str(value).strip().lower() for value in values]
    sure = [cell for cell in cells if re.fullmatch(r"[01]([.,]0+)?|true|false|yes|no|maybe", cell)]
    shares = [cell for cell in cells if re.fullmatch(r"0[.,]0*[1-9][0-9]*", cell)]
    is_own = not (name.startswith(("_", *_NESTED_META)) or SCORE.fullmatch(snake_case(name)))
    return is_own and len(sure) + len(shares) == len(cells) and len(sure) >= OFTEN * len(cells)


def name_rank(name: str, has_classes: bool = False) -> int | None:
    if name.lower().startswith(_NESTED_META):
        return None
    plain = snake_case(name)
    start, _, language = plain.rpartition("_")
    if start.endswith("_label") and len(language) == 2 and language in LANGUAGES - {"id", "no"}:
        plain = start
    ranks = (rank for rank, pattern in enumerate(_NAMES) if re.fullmatch(pattern, plain))
    return next(ranks, WEAK if has_classes else None)


def snake_case(name: str) -> str:
    return re.sub(r"[-. ]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def _is_about_labels(name: str) -> bool:
    return bool(_ABOUT_LABELS.fullmatch(snake_case(name)))


def spells_list(value: Any) -> bool:
    if not isinstance(value, str):
        return False
    return column_type("", [value]) in ("ids", "tokens") or (" " in value and cell_shape(value) == "tag")


def _are_joined(cells: Sequence[str]) -> bool:
    """Whether cells such as `8,20` or `joy|fear` list several classes."""
    distinct = set(cells)
    for cell in distinct:
        parts = re.split(r"\s*[,;|]\s*", cell)
        if len(parts) > 1 and (set(parts) <= distinct or all(map(str.isdigit, parts))):
            return True
    return False


def _follows_words(name: str, sample: Sample) -> bool:
    """Whether it has a word for each word of another column."""
    own = [len(str(value).split()) for value in sample[name]]
    if sum(own) < 1.5 * len(own):
        return False
    others = (
        [len(v if isinstance(v, list) else str(v).split()) for v in sample[n]] for n in sample if n != name
    )
    return any(mostly([a == b for a, b in zip(own, counts, strict=False)]) for counts in others)


def filled_values(values: Sequence[Any]) -> list[Any]:
    return [value for value in values if value is not None and value == value and str(value).strip()]


def mostly(tests: Sequence[bool]) -> bool:
    return bool(tests) and sum(tests) >= 0.8 * len(tests)
