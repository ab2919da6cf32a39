"""Which column of a table is its label, and what that holds."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed, visible
from loaders.detect.cells import cell_shape, column_shape, column_type, is_sentence, word_count
from loaders.detect.columns import name_words, numbered_choices
from loaders.detect.headers import LANGUAGES
from loaders.formats.columns import DECIMAL_COMMA, ID_COLUMNS, PLAIN_NUMBER
from loaders.formats.rows import SAMPLE_ROWS, Sample, Table
from loaders.kinds.table.choice import LabelColumn
from loaders.kinds.table.labels import NO_NUMBER
from loaders.kinds.table.options import NONE, Options

#: By rank, in lower case with _ between words. Those from `_WEAK` on need the look of classes.
_NAMES = (
    "label",
    "labels|(gold|true|class)_?label|标签",
    "class|intent|sentiment",
    ".*_label|label_.*|class_(id|index|name)",
    "category|polarity|emotion|stance|target|y|类别",
)
_WEAK = 3
_SCORE = re.compile(r".*(score|rating|similarity|relatedness|vote|reward|value|valence|count|points)s?")
_ABOUT_LABELS = re.compile(r"(.*_)?label(_.*|[0-9]+)?")
_ANSWER_KEY = re.compile(r"(correct_|gold_)?(answer|option|choice)(_(key|idx|index))?|correct|gold")
#: As the only thing that is said of a text, these are mostly what is to be learned.
_KINDS = re.compile(r"(.*_)?(type|topic|genre|tag|subject|lang|language|dialect|domain|section)")
_OF_LABELLING = "source type method version by count confidence agreement quality noise has is pred predicted"
_NESTED_META = ("meta.", "metadata.")
_SEVERAL, _SEVERAL_FLAGS = 20, 3
_OFTEN = 0.1
_DOCUMENT_WORDS = 50
_FEW_CLASSES, _MOST_NAMED = 12, 8
_REFERENCES = frozenset(["id", "uid", "uuid", "guid", "hash", "url", "uri", "link", "href", "path", "email"])
_OUTCOMES = frozenset(["answer", "decision", "verdict", "outcome", "result", "gold", "final", "judgement"])

#: By column, the names of its classes where the file states them.
ClassNames = Mapping[str, tuple[str, ...]]


def find_label(
    sample: Sample, table: Table, options: Options, stated: ClassNames, by_default: bool
) -> tuple[LabelColumn | None, list[Question]]:
    """The column that the option names, or else the one whose name and values say so."""
    if options.label == NONE or not (options.label or by_default):
        return None, []
    file, questions = table.file.name, list[Question]()
    if options.label:
        if options.label not in sample:
            return None, []  # Choosing the columns says so.
        name, values = options.label, _values(options.label, sample, table)
        if _mostly([isinstance(value, list) or _is_list(value) for value in values]):
            cause = (
                f"The column {name!r} holds a list in each row, and a label is one value. Name it in columns."
            )
            raise DataError(cause, file, code="choose-columns")
    elif found := _candidates(sample, table, options, stated):
        # Beside an attitude, a category is mostly what that is about.
        found = dict(sorted(found.items(), key=lambda each: _plain(each[0]) == "category"))
        name, values = next(iter(found.items()))
        if rivals := [other for other in found if not _same_classes(sample[name], sample[other])]:
            answers = [{"label": each} for each in (name, *rivals, NONE)]
            text = f"Which is the label: {either([name, *rivals])}?"
            questions.append(Question(text, answers, "choose-columns", file))
    else:
        return None, _ask_about_classes(sample, options, file)
    label = _described(name, values, stated.get(name, ()))
    if options.unlabelled is None and _may_be_three_way(label, values):
        text = f"The column {name} holds -1, 0 and 1. Is -1 a class, or does it mark rows without a label?"
        questions.append(Question(text, [{"unlabelled": NONE}, {"unlabelled": "-1"}], "choose-columns", file))
    return label, questions


def either(names: Sequence[str]) -> str:
    """`a, b or c`."""
    if len(names) > _MOST_NAMED:
        return listed(names, _MOST_NAMED)
    return visible(" or ".join(filter(None, [", ".join(names[:-1]), names[-1]])))


def class_columns(sample: Sample) -> list[str]:
    """Those of a few short classes, which could be the label whatever they are called. Likeliest first."""
    rows = max(map(len, sample.values()), default=0)
    own = (name for name in sample if not name.lower().startswith(_NESTED_META))
    found = [name for name in own if is_one_value(name, sample) and looks_like_classes(sample[name], rows)]
    few = [name for name in found if 1 < len(set(map(str, sample[name]))) <= _FEW_CLASSES]
    short = (name for name in few if not any(is_sentence(str(value)) for value in sample[name]))
    return _likeliest_first(list(short), sample)


def is_reference(name: str, values: Sequence[Any]) -> bool:
    """Whether a column holds ids or addresses. Those repeat as classes do where rows share a source."""
    *others, last = name_words(name)
    if last in _REFERENCES and all(_rank(word) is None and word != "topic" for word in others):
        return True
    return column_shape([value for value in values if isinstance(value, str)]) == "path"


def names_classes(name: str) -> bool:
    last = name_words(name)[-1]
    return _rank(last) is not None or bool(_KINDS.fullmatch(last))


def _likeliest_first(names: Sequence[str], sample: Sample) -> list[str]:
    """Columns of classes, by how likely each is the label."""
    cells = {name: list(map(str, sample[name])) for name in names}
    counts = {name: len(set(own)) for name, own in cells.items()}

    def is_derived(name: str) -> bool:
        """Whether it only says which of another column's few classes a row has."""
        finer = (other for other in names if counts[name] < counts[other] <= _FEW_CLASSES)
        return any(len(set(zip(cells[name], cells[other], strict=False))) == counts[other] for other in finer)

    def doubts(name: str) -> tuple[bool, ...]:
        is_flag = _is_flag(name, sample[name])
        return (
            counts[name] == 1,
            not names_outcome(name),
            _rank(name_words(name)[-1]) not in range(_WEAK),
            not is_flag or is_derived(name),
            is_flag or name != list(sample)[-1],
        )

    return sorted(names, key=doubts)


def other_labels(sample: Sample, label: str) -> list[str]:
    """Columns such as `label_text`, which must not reach the model as its input."""
    others = [name for name in sample if name != label]
    named = (name for name in others if _rank(name) is not None or _is_about_labels(name))
    votes = (name for name in others if _lists_votes(sample[name], sample.get(label, ())))
    return [*(name for name in named if is_one_value(name, sample)), *votes]


def _lists_votes(values: Sequence[Any], labels: Sequence[Any]) -> bool:
    """Whether each row lists what several people would have as its label."""
    if not values or not all(isinstance(value, list) for value in values):
        return False
    votes = {str(vote) for value in values for vote in value}
    return bool(votes) and all(isinstance(label, str) for label in labels) and votes <= set(labels)


def named_labels(sample: Sample) -> list[str]:
    """Columns that are labels by their names alone."""
    named = (name for name in sample if _rank(name) in range(_WEAK) and _filled(sample[name]))
    return [name for name in named if is_one_value(name, sample)]


def unfit_labels(sample: Sample) -> list[str]:
    """Columns that are called `label`, but hold lists or prose."""
    named = (name for name in sample if _rank(name) == 0 and _filled(sample[name]))
    return [name for name in named if not is_one_value(name, sample)]


def is_one_value(name: str, sample: Sample) -> bool:
    """Whether a column has one number or name a row, and not a list, a tag for each word, or prose."""
    values = _filled(sample[name])
    if any(isinstance(value, list | dict | bytes) for value in values):
        return False
    cells = [value.strip() for value in values if isinstance(value, str)]
    if any(map(_is_list, cells)) or _are_joined(cells):
        return False
    if not cells or column_type("", cells) != "text":
        return True
    distinct = set(cells)
    if len(cells) >= _SEVERAL and len(distinct) > 0.9 * len(cells):
        return False
    is_prose = 2 * len(distinct) > len(cells) and _mostly(list(map(is_sentence, distinct)))
    return not is_prose and not _follows_words(name, sample)


def looks_like_classes(values: Sequence[Any], rows: int) -> bool:
    """Whether each of the `rows` has a value, and few of those differ."""
    filled = _filled(values)
    count = len(set(map(str, filled)))
    # A file that is sorted by class begins with only one.
    varies = count > 1 or rows >= SAMPLE_ROWS - 1
    return len(filled) == rows and varies and count < rows and 2 * count <= rows + 2


def _ask_about_classes(sample: Sample, options: Options, file: str) -> list[Question]:
    """No column is the label by its name. But a name may hold the word, or a column say yes or no."""
    rows = max(map(len, sample.values()), default=0)
    free = [name for name in sample if name not in options.column_names and is_one_value(name, sample)]
    classes = [name for name in free if looks_like_classes(sample[name], rows) and rows >= _SEVERAL]
    named = [name for name in classes if {"label", "class", "gold"} & set(_plain(name).split("_"))]
    flags = [name for name in classes if _is_flag(name, sample[name])]
    classes = [name for name in classes if name in (*named, *flags) or not is_reference(name, sample[name])]
    classes = _likeliest_first(classes, sample)
    named, flags = ([name for name in classes if name in some] for some in (named, flags))
    if named:
        text = f"Is one of these the label: {either(named)}?"
    elif sum("maybe" not in sample[name] for name in flags) >= _SEVERAL_FLAGS:
        likely = [name for name in classes if name in flags or names_classes(name)]
        classes = [*likely, *(name for name in classes if name not in likely)]
        classes.sort(key=lambda name: len(set(map(str, sample[name]))) == 1)
        text = f"{listed(likely, 8)} could be labels. A batch has one label, so which is it?"
    elif flags and not (options.columns or options.length):
        text = f"Is {classes[0]} the label{', or another column' if classes[1:] else ''}?"
    elif len(classes) == 1 and _is_sole_kind(classes[0], sample) and not (options.columns or options.length):
        text = f"Is {classes[0]} the label?"
    else:
        return []
    offered = [NONE, *(named or classes)]
    return [Question(text, [{"label": name} for name in offered], "choose-columns", file)]


def names_outcome(name: str) -> bool:
    return not _OUTCOMES.isdisjoint(_plain(name).split("_"))


def _is_sole_kind(name: str, sample: Sample) -> bool:
    """Whether the table is just a text and a column such as topic, but for ids."""
    others = [o for o in sample if o != name and o.lower() not in ID_COLUMNS and not o.isdigit()]
    return len(others) == 1 and bool(_KINDS.fullmatch(_plain(name))) and len(set(map(str, sample[name]))) > 1


def _is_flag(name: str, values: Sequence[Any]) -> bool:
    """Whether a column says yes or no, or gives the share of the votes for yes, often none or all."""
    cells = [str(value).strip().lower() for value in values]
    sure = [cell for cell in cells if re.fullmatch(r"[01]([.,]0+)?|true|false|yes|no|maybe", cell)]
    shares = [cell for cell in cells if re.fullmatch(r"0[.,]0*[1-9][0-9]*", cell)]
    is_own = not (name.startswith(("_", *_NESTED_META)) or _SCORE.fullmatch(_plain(name)))
    return is_own and len(sure) + len(shares) == len(cells) and len(sure) >= _OFTEN * len(cells)


def _candidates(sample: Sample, table: Table, options: Options, stated: ClassNames) -> dict[str, list[Any]]:
    """Those of the best rank, with their values."""
    taken = {options.length, *(options.pair or ())}
    if len(inputs := options.columns or tuple(sample)) == 1:
        taken.update(inputs)
    ranks = {name: rank for name in sample if (rank := _rank(name, name in stated)) is not None}
    if numbered_choices(sample) or any({"choices", "options"} & set(words_of(name)) for name in sample):
        keys = (name for name in sample if _ANSWER_KEY.fullmatch(_plain(name)) and _picks(sample[name]))
        ranks |= {name: _WEAK for name in keys if name not in options.column_names}
    elif "question" in map(_plain, sample):
        truths = (n for n in sample if _plain(n) == "answer" and all(type(v) is bool for v in sample[n]))
        ranks |= {name: _WEAK for name in truths if name not in options.column_names}
    rows = max(map(len, sample.values()), default=0)
    for rank in sorted(set(ranks.values())):
        found = {}
        for name in (name for name in ranks if ranks[name] == rank and name not in taken):
            values = _values(name, sample, table) if rank < _WEAK else _filled(sample[name])
            fits = rank < _WEAK or name in stated or _is_weak_label(name, sample[name], rows)
            if values and fits and is_one_value(name, sample if _filled(sample[name]) else {name: values}):
                found[name] = values
        if found:
            return found
    named = [name for name in sample if "label" in _plain(name).split("_") and _filled(sample[name])]
    if len(named) == 1 and _is_sole_label(named[0], sample, rows) and named[0] not in options.column_names:
        return {named[0]: _filled(sample[named[0]])}
    return {} if options.columns or options.length else _of_bare_pair(sample)


def _is_sole_label(name: str, sample: Sample, rows: int) -> bool:
    """For a name such as nli_label_en: it holds classes, no other column does, and it is not about labels."""
    is_about = any(word in _OF_LABELLING.split() for word in _plain(name).split("_"))
    return rows >= _SEVERAL and not is_about and class_columns(sample) == [name]


def _of_bare_pair(sample: Sample) -> dict[str, list[Any]]:
    """Without a header: sentences, beside numbered classes or a few words.

    Words with capitals may be speakers, unless the texts are too long to be their turns.
    """
    if (
        [name for name in sample if name != "split"] != ["1", "2"]
        or len(sample["1"]) < _SEVERAL
        or len(classes := [name for name in class_columns(sample) if name != "split"]) != 1
    ):
        return {}
    values, texts = sample[classes[0]], sample["2" if classes == ["1"] else "1"]
    are_documents = _mostly([word_count(str(text)) >= _DOCUMENT_WORDS for text in texts])
    word = r"[^\W\d][-\w]*" if are_documents else "[a-z][-a-z_]*"
    # Classes are numbered from 0 without gaps. Stars are counted from 1.
    are_numbered = set(map(str, values)) == set(map(str, range(len(set(map(str, values))))))
    are_plain = are_numbered or all(re.fullmatch(word, str(value)) for value in values)
    is_row = values.count(values[0]) > 1 and is_sentence(str(texts[0]))
    are_sentences = column_shape(list(map(str, texts))) == "text" and _mostly(
        [is_sentence(str(t)) for t in texts]
    )
    return {classes[0]: list(values)} if are_plain and is_row and are_sentences else {}


def _picks(values: Sequence[Any]) -> bool:
    """Whether each value is the letter or the number of a choice."""
    return all(re.fullmatch("[0-9A-Ja-j]", str(value).strip()) for value in _filled(values))


def _rank(name: str, has_classes: bool = False) -> int | None:
    if name.lower().startswith(_NESTED_META):
        return None
    plain = _plain(name)
    start, _, language = plain.rpartition("_")
    if start.endswith("_label") and len(language) == 2 and language in LANGUAGES - {"id", "no"}:
        plain = start
    ranks = (rank for rank, pattern in enumerate(_NAMES) if re.fullmatch(pattern, plain))
    return next(ranks, _WEAK if has_classes else None)


def _plain(name: str) -> str:
    return re.sub(r"[-. ]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def _is_about_labels(name: str) -> bool:
    return bool(_ABOUT_LABELS.fullmatch(_plain(name)))


def _is_weak_label(name: str, values: Sequence[Any], rows: int) -> bool:
    if _plain(name) in ("target", "y") and column_type("", values) == "text":
        return False  # It may be the side of a pair.
    return looks_like_classes(values, rows)


def _values(name: str, sample: Sample, table: Table) -> list[Any]:
    """The column's first values that are not blank, wherever in the file they begin."""
    if values := _filled(sample[name]):
        return values
    with suppress(DataError):
        for _, part in table.column(name):
            if values := _filled(part.drop_null().to_pylist()):
                return values[:SAMPLE_ROWS]
    return []


def _described(name: str, values: Sequence[Any], names: tuple[str, ...]) -> LabelColumn:
    cells = [str(value).strip() for value in values]
    cells = [cell for cell in cells if not re.fullmatch(NO_NUMBER, cell)]
    numbers = [cell for cell in cells if re.fullmatch(f"{PLAIN_NUMBER}|{DECIMAL_COMMA}", cell)]
    truths = [cell for cell in cells if cell.lower() in ("true", "false")]

    def are_all(some: Sequence[str], of: int) -> bool:
        """But for a few strays, which are rejected."""
        return 2 * len(some) > of and of - len(some) <= max(1, of // 10)

    if truths and are_all(truths, len(cells) - sum(cell in ("0", "1", "-1") for cell in cells)):
        return LabelColumn(name, "truth")
    if not are_all(numbers, len(cells)):
        return LabelColumn(name, "names")
    if names:
        return LabelColumn(name, "numbers", names)
    signed = bool(_SCORE.fullmatch(_plain(name)))
    # pandas writes classes as 1.0 and 0.0 once a row has none.
    is_float = any(float(cell.replace(",", ".")) % 1 or (signed and "." in cell) for cell in numbers)
    return LabelColumn(name, "scores" if is_float else "numbers", signed=signed or is_float)


def _may_be_three_way(label: LabelColumn, values: Sequence[Any]) -> bool:
    """Whether -1 is too common beside 0 and 1 to be taken for a gap unasked."""
    if label.holds != "numbers" or label.signed or label.names or len(values) < _SEVERAL:
        return False
    numbers = [float(cell) for cell in map(str, values) if re.fullmatch(PLAIN_NUMBER, cell)]
    return set(numbers) == {-1, 0, 1} and numbers.count(-1) > _OFTEN * len(numbers)


def _same_classes(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two columns only spell the same classes in their own ways."""
    pairs = set(zip(map(str, first), map(str, second), strict=False))
    return len(pairs) == len(set(map(str, first))) == len(set(map(str, second)))


def _is_list(value: Any) -> bool:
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
    return any(_mostly([a == b for a, b in zip(own, counts, strict=False)]) for counts in others)


def _filled(values: Sequence[Any]) -> list[Any]:
    return [value for value in values if value is not None and value == value and str(value).strip()]


def _mostly(tests: Sequence[bool]) -> bool:
    return bool(tests) and sum(tests) >= 0.8 * len(tests)
