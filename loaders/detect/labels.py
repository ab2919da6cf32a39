"""Which column of a table is its label, and what that holds."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from loaders.core import DataError, Question
from loaders.core.languages import words_of
from loaders.core.spelling import listed, visible
from loaders.detect.cells import column_type
from loaders.detect.classes import (
    KINDS,
    OFTEN,
    SCORE,
    SEVERAL,
    WEAK,
    class_columns,
    filled_values,
    is_count,
    is_flag_column,
    is_one_value,
    is_reference,
    likeliest_labels,
    looks_like_classes,
    marks_splits,
    mostly,
    name_rank,
    names_classes,
    same_classes,
    snake_case,
    spells_list,
)
from loaders.detect.columns import could_be_data, name_words, numbered_choices
from loaders.detect.table_content import is_target
from loaders.formats.columns import DECIMAL_COMMA, ID_COLUMNS, PLAIN_NUMBER
from loaders.formats.rows import SAMPLE_ROWS, Sample, Table
from loaders.kinds.meta import where_parts
from loaders.kinds.table.choice import LabelColumn
from loaders.kinds.table.labels import NO_NUMBER
from loaders.kinds.table.options import NONE, Options

_ANSWER_KEY = re.compile(r"(correct_|gold_)?(answers?|option|choice)(_(key|idx|index))?|correct|gold")
_OF_LABELLING = "source type method version by count confidence agreement quality noise has is pred predicted"
_SEVERAL_FLAGS = 3
_RARELY = 20
_MOST_NAMED = 8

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
        if mostly([isinstance(value, list) or spells_list(value) for value in values]) or _lists_ids(values):
            cause = (
                f"The column {name!r} holds a list in each row, and a label is one value. Name it in columns."
            )
            raise DataError(cause, file, code="choose-columns")
    elif found := _candidates(sample, table, options, stated):
        # Beside an attitude, a category is mostly what that is about.
        found = dict(sorted(found.items(), key=lambda each: snake_case(each[0]) == "category"))
        name, values = next(iter(found.items()))
        if rivals := [other for other in found if not same_classes(sample[name], sample[other])]:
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


def _lists_ids(values: Sequence[Any]) -> bool:
    """Whether cells such as 8,20 list classes. Scores with a decimal comma never have two."""
    cells = [value.strip().split(",") for value in values if isinstance(value, str)]
    if not all(part.isdigit() for parts in cells for part in parts):
        return False
    alone = {parts[0] for parts in cells if len(parts) == 1}
    pairs = [parts for parts in cells if len(parts) == 2]
    # Halves and quarters end alike. Lists end in any class.
    ends = {parts[1] for parts in pairs}
    are_classes = not ends <= {"0", "5", "25", "75"} and 2 * len(ends & alone) > len(ends)
    return any(parts[2:] for parts in cells) or (are_classes and 2 * len(pairs) < len(cells))


def either(names: Sequence[str]) -> str:
    """`a, b or c`."""
    if len(names) > _MOST_NAMED:
        return listed(names, _MOST_NAMED)
    return visible(" or ".join(filter(None, [", ".join(names[:-1]), names[-1]])))


def _ask_about_classes(sample: Sample, options: Options, file: str) -> list[Question]:
    """No column is the label by its name. But a name may hold the word, or a column say yes or no."""
    rows = max(map(len, sample.values()), default=0)
    free = [name for name in sample if name not in options.column_names and is_one_value(name, sample)]
    free = [name for name in free if not is_count(name) and name.lower() not in ID_COLUMNS]
    filtered = where_parts(options.where or "")[0]
    free = [name for name in free if name != filtered and not marks_splits(sample[name])]
    classes = [name for name in free if looks_like_classes(sample[name], rows) and rows >= SEVERAL]
    named = [name for name in classes if {"label", "class", "gold"} & set(snake_case(name).split("_"))]
    flags = [n for n in classes if is_flag_column(n, sample[n]) and not is_reference(n, sample[n])]
    classes = [name for name in classes if name in (*named, *flags) or not is_reference(name, sample[name])]
    classes = likeliest_labels(classes, sample)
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


def _is_sole_kind(name: str, sample: Sample) -> bool:
    """Whether the table is just a text and a column such as topic, but for ids."""
    others = [o for o in sample if o != name and o.lower() not in ID_COLUMNS and not o.isdigit()]
    return (
        len(others) == 1 and bool(KINDS.fullmatch(snake_case(name))) and len(set(map(str, sample[name]))) > 1
    )


def _candidates(sample: Sample, table: Table, options: Options, stated: ClassNames) -> dict[str, list[Any]]:
    """Those of the best rank, with their values."""
    taken = {options.length, *(options.pair or ())}
    if len(inputs := options.columns or tuple(sample)) == 1:
        taken.update(inputs)
    keys = [name for name in _answer_keys(sample) if name not in options.column_names]
    ranks = _ranks_by_name(sample, table, stated) | dict.fromkeys(keys, WEAK)
    rows = max(map(len, sample.values()), default=0)
    for rank in sorted(set(ranks.values())):
        found = {}
        for name in (name for name in ranks if ranks[name] == rank and name not in taken):
            values = _values(name, sample, table) if rank < WEAK else filled_values(sample[name])
            is_key = name in keys and len(values) == rows and all(str(value).isalpha() for value in values)
            fits = rank < WEAK or name in stated or is_key or _is_weak_label(name, sample, rows)
            if (
                values
                and fits
                and is_one_value(name, sample if filled_values(sample[name]) else {name: values})
            ):
                found[name] = values
        if found:
            return found
    named = [
        name for name in sample if "label" in snake_case(name).split("_") and filled_values(sample[name])
    ]
    if len(named) == 1 and _is_sole_label(named[0], sample, rows) and named[0] not in options.column_names:
        return {named[0]: filled_values(sample[named[0]])}
    sole = None if options.columns or options.length else _sole_judgment(sample, rows)
    # A column that chooses or groups the rows must stay meta.
    if sole is None or sole in (where_parts(options.where or "")[0], options.holdout_by):
        return {}
    return {sole: list(sample[sole])}


def _ranks_by_name(sample: Sample, table: Table, stated: ClassNames) -> dict[str, int]:
    ranks = {name: rank for name in sample if (rank := name_rank(name, name in stated)) is not None}
    # The letters of a question's choices may be called label.
    in_lists = table.gathered_columns() if any("." in name for name in ranks) else ()
    unfit = {name for name in ranks if name in in_lists and any("\n" in str(v) for v in sample[name])}
    # Beside an answer in words, a topic is no target.
    if any(is_target(name) and not is_one_value(name, sample) for name in sample):
        unfit.update(name for name in ranks if snake_case(name) == "category")
    # A key that hardly any row has is a remark on those rows.
    rows = max(map(len, sample.values()), default=0)
    unfit.update(name for name in ranks if name != "label" and _RARELY * len(sample[name]) < rows)
    return {name: rank for name, rank in ranks.items() if name not in unfit}


def _answer_keys(sample: Sample) -> list[str]:
    """The columns that say which choice is right, or whether the answer to a question is yes."""
    if numbered_choices(sample) or any({"choices", "options"} & set(words_of(name)) for name in sample):
        return [name for name in sample if _ANSWER_KEY.fullmatch(snake_case(name)) and _picks(sample[name])]
    if "question" in map(snake_case, sample):
        return [name for name in sample if snake_case(name) == "answer" and _are_truths(sample[name])]
    return []


def _is_sole_label(name: str, sample: Sample, rows: int) -> bool:
    """For a name such as nli_label_en: it holds classes, no other column does, and it is not about labels."""
    is_about = any(word in _OF_LABELLING.split() for word in snake_case(name).split("_"))
    return rows >= SEVERAL and not is_about and class_columns(sample) == [name]


def _sole_judgment(sample: Sample, rows: int) -> str | None:
    """The one thing that is said of a lone text, if it is yes or no, or its type or topic."""
    said = [name for name in sample if not (is_reference(name, sample[name]) or name.isdigit())]
    classes = [name for name in class_columns(sample) if name in said]
    if len(said) != 2 or len(classes) != 1 or rows < SEVERAL:
        return None
    name, text = classes[0], next(other for other in said if other != classes[0])
    if "label" in name_words(name):
        return None  # It is about the labels, or it would have been taken already.
    is_plain = is_flag_column(name, sample[name]) and len(set(map(str, sample[name]))) == 2
    is_named = name_words(name)[-1] in ("type", "topic", "genre") and not marks_splits(sample[name])
    return name if (is_plain or is_named) and could_be_data(text, sample[text]) else None


def _are_truths(values: Sequence[Any]) -> bool:
    return all(str(value).lower() in ("true", "false") for value in values)


def _picks(values: Sequence[Any]) -> bool:
    """Whether each value is the letter or the number of a choice."""
    return all(re.fullmatch("[0-9A-Ja-j]", str(value).strip()) for value in filled_values(values))


def _is_weak_label(name: str, sample: Sample, rows: int) -> bool:
    values = sample[name]
    if snake_case(name) not in ("target", "y"):
        return looks_like_classes(values, rows)
    if column_type("", values) == "text":
        return False  # It may be the side of a pair.
    if not {"input", "question", "problem"}.isdisjoint(map(snake_case, sample)):
        return looks_like_classes(values, rows)  # Other numbers are the answers to sums.
    fractions = [bool(re.fullmatch(r"-?[0-9]*\.[0-9]*[1-9][0-9]*", str(value))) for value in values]
    return looks_like_classes(values, rows) or (len(filled_values(values)) == rows and mostly(fractions))


def _values(name: str, sample: Sample, table: Table) -> list[Any]:
    """The column's first values that are not blank, wherever in the file they begin."""
    if values := filled_values(sample[name]):
        return values
    with suppress(DataError):
        for _, part in table.column(name):
            if values := filled_values(part.drop_null().to_pylist()):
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
    signed = bool(SCORE.fullmatch(snake_case(name)))
    # pandas writes classes as 1.0 and 0.0 once a row has none.
    is_float = any(float(cell.replace(",", ".")) % 1 or (signed and "." in cell) for cell in numbers)
    return LabelColumn(name, "scores" if is_float else "numbers", signed=signed or is_float)


def _may_be_three_way(label: LabelColumn, values: Sequence[Any]) -> bool:
    """Whether -1 is too common beside 0 and 1 to be taken for a gap unasked."""
    if label.holds != "numbers" or label.signed or label.names or len(values) < SEVERAL:
        return False
    numbers = [float(cell) for cell in map(str, values) if re.fullmatch(PLAIN_NUMBER, cell)]
    return set(numbers) == {-1, 0, 1} and numbers.count(-1) > OFTEN * len(numbers)
