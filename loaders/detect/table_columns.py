"""Choosing the columns of a table that become fields."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from loaders.core import DataError, Question
from loaders.core.field import LABEL
from loaders.core.languages import words_of
from loaders.core.spelling import listed, visible
from loaders.detect.cells import cell_shape, column_shape, column_type
from loaders.detect.columns import (
    BOOKKEEPING,
    MASK,
    as_cell,
    common,
    could_be_data,
    is_answer,
    leftover_question,
    leftovers,
    numbered_choices,
    shown_columns,
)
from loaders.detect.headers import could_name, side_columns
from loaders.detect.labels import class_columns, is_one_value, looks_like_classes, other_labels, unfit_labels
from loaders.detect.lengths import audio_column, frame_seconds, length_column, rate_column
from loaders.detect.lists import exchange_columns, joined_columns
from loaders.formats.columns import tokens_of
from loaders.formats.rows import ColumnType, Sample
from loaders.kinds.manifests import is_whole, meta_columns
from loaders.kinds.table.choice import Choice, LabelColumn
from loaders.kinds.table.options import Options

_WORDS = re.compile(r".*(tokens|words)", re.IGNORECASE)
_FRACTION = re.compile(r"[0-9]*\.([0-9]{1,2}|[0-9]{4,})|([0-9]{4,}|0)\.[0-9]+")
_TOKEN_IDS = re.compile(
    r"(.*[._])?((input|token|target|source|src|tgt|output|text|piece|word)s?_?ids|tokens|inputs?|targets?)|ids",
    re.IGNORECASE,
)
_STEP_LABELS = re.compile(r".*(labels?|tags?)(_ids)?", re.IGNORECASE)
_OPTIONAL = ("input", "context", "system", "title")
_QUESTIONS = frozenset(["question", "query", "instruction", "prompt"])
_SOURCES = frozenset(["source", "src", "original", "input", "article", "document", "dialogue", "complex"])
_TARGETS = frozenset(["target", "tgt", "reference", "output", "summary", "highlights", "simple"])
_OFTEN = 0.3
_OFFERED, _OFFERED_LABELS = 6, 4
#: Beside a text and its label, these are mostly that text again, or the reason for the label.
_DERIVED = """
ipa phonemes phones phonetic pronunciation translit transliteration romanized romanization pinyin normalized
normalised clean cleaned lemmas lemmatized stemmed tokenized translation translated explanation rationale
"""


def types_of(sample: Sample) -> dict[str, ColumnType]:
    return {name: column_type(name, values) for name, values in sample.items()}


def choose(
    sample: Sample,
    options: Options,
    name: str,
    usual: tuple[str, ...] | None = None,
    label: LabelColumn | None = None,
    gathered: Collection[str] = (),
) -> tuple[Choice, list[Question]]:
    """Settle the options against the columns of the file called `name`. Its form may have `usual` ones.

    The `gathered` ones lie in lists of objects.
    """
    types = types_of(sample)
    usable = [column for column, kind in types.items() if kind in ("text", "tokens", "ids")]

    def refuse(cause: str, advice: str = "") -> DataError:
        shown = visible(", ".join(f"{column} ({kind})" for column, kind in types.items())[:600]) or "none"
        cause = f"{cause} Its columns are: {shown}."
        return DataError(cause, name, code="choose-columns", choices={"columns": usable}, advice=advice)

    if not types:
        raise DataError("The table is empty.", name)
    for column in options.column_names:
        if column not in types:
            raise refuse(f"The table has no column {column!r}.")
        if (keys := _keys_of(column, sample)) and not any(sample[column]):
            raise refuse(f"The column {column!r} holds objects. Name their keys, such as {keys[0]!r}.")
    columns = options.columns
    if label:
        columns = columns and tuple(column for column in columns if column != label.column)
        if columns == () and not options.length:
            raise refuse(
                f"{label.column!r} is the label.", "Name the model's input too, in the option columns."
            )
        aside = {label.column, *other_labels(sample, label.column)} - {*(columns or ()), options.length}
        sample = {column: values for column, values in sample.items() if column not in aside}
        usable = [column for column in usable if column in sample]
    known, chosen = length_column(types_of(common(sample))), columns or usual
    questions: list[Question] = []
    # Beside other columns, one of numbers is text, such as answers to sums, unless its name says length.
    numbers = {column: types[column] for column in chosen or () if types[column] == "number"}
    named = length_column(numbers)
    alone = next(iter(numbers), None) if len(columns or ()) == 1 else None
    length = options.length or alone or (named.name if named else None)
    if length is None and known is not None and (not chosen or known.timed):
        # Beside token ids, a column called length only repeats them.
        length = known.name if known.timed or "ids" not in types.values() else None
    if chosen is None and length and not options.length and not {"audio", "text"} & set(meta_columns(types)):
        questions += _ask_about_length(sample, length, usable, name)
    if label and length and not (chosen or options.length) and (audio := audio_column(sample)):
        text = f"Without transcripts, batches hold only lengths and labels, and not the audio in {audio}."
        questions.append(Question(text, [{"length": length}], "choose-columns", name))
    if chosen is None and length is None:
        if len(sample) > 1 and all(map(str.isdigit, types)) and next(iter(types)) == "1":
            if not options.label and (question := _ask_about_numbered(sample, name)):
                raise question.error()
            cause = f"The table has no header. It begins with {listed(shown_columns(sample, sample), 8)}."
            raise refuse(cause, "Choose its columns by number, with the option columns.")
        chosen = _content(common(sample), {column: types[column] for column in usable})
        if label and len(chosen) == 2:
            chosen = tuple(c for c in chosen if set(words_of(c)).isdisjoint(_DERIVED.split())) or chosen
        rest = [] if "input_ids" in chosen else leftovers(sample, chosen)
        pair = _likeliest_pair([c for c in (*chosen, *rest) if types[c] == "text"])
        if pair and not label and set(pair).isdisjoint(chosen):
            # A title may be the only plain text, beside the sentences of a paper and of its summary.
            chosen, rest = tuple(pair), [c for c in sample if c in (*chosen, *rest) and c not in pair]
        chats = [{"kind": "chat", "columns": column} for column in exchange_columns(sample, gathered)]
        if not (options.label or label):
            rest += [c for c in unfit_labels(sample) if c not in (*chosen, *rest)]
        # Numbers in lists may be token ids, but only a name or the user can say so.
        rest += [] if chosen else [c for c in usable if types[c] == "ids" and c not in rest]
        if not chosen and not set(rest) & set(usable):
            if chats:
                text = f"Is each row a conversation, with its exchanges in {chats[0]['columns']}?"
                raise Question(text, chats, "choose-columns", name).error()
            raise refuse(
                "No column is plainly the input.",
                "Choose the columns of text or token ids with the option columns.",
            )
        is_whole_task = not rest and _belong_together(chosen, sample, label)
        if rest or (len(chosen) > 2 and not is_whole_task):
            classes = [*class_columns(sample), *(c for c in rest if _could_be_label(c, sample))]
            classes = [] if label or options.label else [c for c in dict.fromkeys(classes) if c not in chosen]
            question = _ask_about_columns(chosen, rest, classes, sample, name, label)
            questions.append(_with_lists(question, joined_columns(sample, [*chosen, *rest], gathered), chats))
        elif joined := joined_columns(sample, chosen, gathered):
            ways = filter(None, [chosen, [column for column in chosen if column not in joined]])
            answers = [{"columns": ",".join(way)} for way in ways]
            question = Question("Which columns should the model get?", answers, "choose-columns", name)
            questions.append(_with_lists(question, joined, chats))
        if not (1 <= len(chosen) <= 2 or is_whole_task):
            raise questions[-1].error()
    fields: dict[str, ColumnType] = {
        c: "text" if c in numbers else types[c] for c in chosen or () if c != length
    }
    for column in fields:
        if column not in usable and column not in numbers:
            raise refuse(f"The column {column!r} holds neither text nor token ids.")
    timed = known is not None and known.timed and known.name == length and length not in (chosen or ())
    length_field = "frames" if timed else length or ""
    names, own = [*fields, *filter(None, [length_field])], ("index", LABEL) if label else ("index",)
    if clash := [
        n for n in names if n in own or (n.endswith("_length") and n.removesuffix("_length") in names)
    ]:
        raise refuse(f"Batches use the name {clash[0]!r} themselves, so that column cannot be a field.")
    masks = {c: mask for c in fields if (mask := c.replace("input_ids", MASK)) != c and mask in types}
    whole = None if length is None else is_whole(length)
    # A number that JSON or Parquet holds has no marks for thousands, and nor has a column with fractions.
    if whole and any(not isinstance(v, str) or _FRACTION.fullmatch(v) for v in sample[length or ""]):
        whole = None
    rate, seconds = rate_column(types, length), frame_seconds(sample, length)
    optional = _optional(sample, fields)
    return Choice(fields, length, length_field, rate, whole, masks, optional, seconds, label), questions


def hashed_columns(sample: Sample, options: Options, choice: Choice) -> list[str]:
    """Those that tell the rows of Parquet and Arrow apart, beside the fields.

    Reviews store the hashes, so this must not change with the roles that columns get.
    """
    if options.columns or choice.length or "ids" in choice.fields.values():
        return list(options.columns or ())
    texts = [
        name
        for name, kind in types_of(sample).items()
        if (kind in ("text", "tokens") or (kind == "other" and _mostly(sample[name], _is_string)))
        and not BOOKKEEPING.fullmatch(name)
        and not _mostly(sample[name], _is_path)
        and (_WORDS.fullmatch(name) or not _mostly(sample[name], _is_list))
    ]
    filled = [name for name in texts if not _mostly(sample[name], lambda value: not value, _OFTEN)]
    return next((each for each in (texts, filled) if len(each) <= 2), [])


def text_columns(sample: Sample) -> list[str]:
    """The columns of text that the model may be meant to get."""
    texts = {name: kind for name, kind in types_of(sample).items() if kind in ("text", "tokens")}
    chosen = _content(common(sample), texts)
    return [*chosen, *(name for name in leftovers(sample, chosen) if name in texts)]


def _content(sample: Sample, types: Mapping[str, ColumnType]) -> tuple[str, ...]:
    """The columns that hold the examples. Token ids stand for the text that they were made from."""
    types = {name: kind for name, kind in types.items() if name in sample and not BOOKKEEPING.fullmatch(name)}
    ids = [name for name, kind in types.items() if kind == "ids"]
    if any(map(_TOKEN_IDS.fullmatch, ids)):
        return tuple(name for name in ids if _TOKEN_IDS.fullmatch(name) or _STEP_LABELS.fullmatch(name))
    texts = [name for name in types if name not in ids and not _mostly(sample[name], _is_path)]
    # A lone column is the text whatever it is called. Dates are none, even beside an empty column.
    words = [
        name for name in texts if column_shape(list(map(as_cell, sample[name]))) in ("text", "tag", "empty")
    ]
    texts = [name for name in texts if could_be_data(name, sample[name])] or (
        words if len(types) > 1 else texts
    )
    # Beside a text, a list of strings is read only if its name says tokens.
    texts = [name for name in texts if _WORDS.fullmatch(name) or not _mostly(sample[name], _is_list)] or texts
    tags = [name for name in types if _STEP_LABELS.fullmatch(name) and _follows(sample, name, texts)]
    content = [name for name in types if name in (*texts, *tags)]
    filled = [name for name in content if not _mostly(sample[name], lambda value: not value, _OFTEN)]
    return tuple(filled if len(content) > 2 and 1 <= len(filled) <= 2 else content)


def _belong_together(chosen: Sequence[str], sample: Sample, label: LabelColumn | None) -> bool:
    """Whether no part of them is a task: a question and its choices, or a question, tokens and their tags."""
    if choices := numbered_choices(sample):
        # A question may be a mere tag, such as cause or effect, and still be needed.
        needed = {*choices, *(name for name in sample if name.lower() == "question")}
        return label is not None and needed <= set(chosen) and len(chosen) - len(choices) in (1, 2)
    tags = [name for name in chosen if _STEP_LABELS.fullmatch(name) and _follows(sample, name, chosen)]
    return len(chosen) == 3 and len(tags) == 1 and not _QUESTIONS.isdisjoint(map(str.lower, chosen))


def _likeliest_pair(names: Sequence[str]) -> list[str]:
    """A text and what is made of it, where their names say so and no other column asks for something."""
    words = {name: set(words_of(name)) for name in names}
    sources = [name for name in names if words[name] & _SOURCES]
    targets = [name for name in names if words[name] & _TARGETS and name not in sources]
    is_asked = any(own & _QUESTIONS for own in words.values())
    sources = sources or [name for name in names if name.lower() == "text"]
    return [*sources, *targets] if len(sources) == len(targets) == 1 and not is_asked else []


def _follows(sample: Sample, name: str, texts: Sequence[str]) -> bool:
    """Whether a column has an item for each token of one of the `texts`."""

    def counts(column: str) -> list[int]:
        cells = (v if isinstance(v, list) else tokens_of(as_cell(v)) for v in sample[column])
        return list(map(len, cells))

    tokens = (text for text in texts if text != name and column_type(text, sample[text]) == "tokens")
    return any(
        _mostly(list(zip(counts(name), counts(t), strict=False)), lambda p: p[0] == p[1]) for t in tokens
    )


def _optional(sample: Sample, fields: Mapping[str, ColumnType]) -> tuple[str, ...]:
    """The fields that may be empty, beside one that may not.

    They are keys in a list of objects that is sometimes empty, or texts that are often empty or are so named.
    """
    rows = max(map(len, sample.values()))
    listed_keys = {key for name in sample if [] in sample[name] for key in _keys_of(name, sample)}
    optional = tuple(
        name
        for name, kind in fields.items()
        if name in listed_keys
        or (
            kind != "ids"
            and (empty := rows - sum(map(bool, map(as_cell, sample[name]))))
            and (
                empty >= max(2, _OFTEN * rows)
                or (name.rpartition(".")[2].lower() in _OPTIONAL and len(fields) > 2)
            )
        )
    )
    return optional if len(optional) < len(fields) else ()


def _keys_of(column: str, sample: Sample) -> list[str]:
    return [name for name in sample if name.startswith(f"{column}.")]


def _ask_about_columns(
    chosen: Sequence[str],
    rest: Sequence[str],
    classes: Sequence[str],
    sample: Sample,
    file: str,
    label: LabelColumn | None,
) -> Question:
    types = types_of(sample)
    every = [name for name, kind in types.items() if name in (*chosen, *rest) and kind != "other"]
    sides = [every[at] for at in side_columns(every) or ()]
    untitled = [name for name in every if name.lower() != "title"]
    answers_to = [name for name in every[1:] if is_answer(name)]
    pair = [*every[:1], *answers_to] if len(every) > 3 and answers_to else []
    longest = sorted(every, key=lambda name: -sum(len(as_cell(value)) for value in sample[name]))[:2]
    asking = [name for name in types if name.lower() == "question" and name not in every]
    ways = [
        _likeliest_pair(every) if len(chosen) > 2 else [],
        [*every, *asking] if len(chosen) > 2 and asking and numbered_choices(every) else [],
        chosen,
        sorted(every, key=is_answer) if len(every) == 2 else [],
        sides,
        every,
        untitled,
        pair,
        [name for name in every if name in longest],
        every[:2],
        *([name] for name in every[:_OFFERED] if types[name] != "number"),
    ]
    answers = [{"columns": way} for way in dict.fromkeys(map(",".join, filter(None, ways)))]
    labelled = [{**answers[0], "label": name} for name in classes[:_OFFERED_LABELS]]
    # An answer in words would give the label away.
    inputs = [name for name in every if types[name] == "text" and not is_answer(name) and name not in classes]
    if labelled and inputs and ",".join(inputs) != answers[0]["columns"]:
        labelled.insert(1, {**labelled[0], "columns": ",".join(inputs)})
    labelled = [each for each in labelled if each["columns"] != each["label"]]
    answers = [answers[0], *labelled[:2], *answers[1:], *labelled[2:]]
    if 1 <= len(chosen) <= 2:
        return leftover_question(rest, file, *answers)
    texts = [
        name for name, kind in types.items() if kind in ("text", "tokens") and not BOOKKEEPING.fullmatch(name)
    ]
    found = listed([*dict.fromkeys([*every, *rest, *texts])], 12)
    if label:
        text = f"The column {label.column} is the label. Which of {found} should the model get with it?"
    else:
        text = f"This table has {found}. Which should the model get?"
    return Question(text, answers, "choose-columns", file)


def _with_lists(question: Question, joined: Sequence[str], chats: Sequence[Mapping[str, str]]) -> Question:
    """It says which columns would lose their structure, and offers those that list exchanges as chats."""
    first, *others = question.answers
    text = question.text
    if joined:
        text = f"Each row has a list in {listed(joined)}, whose items would be read as one. {text}"
    # A chat that would lack the other texts is the least likely.
    outer = {name.partition(".")[0] for name in first["columns"].split(",")}
    is_whole_row = len(outer) == 1
    answers = [first, *chats, *others] if is_whole_row else [first, *others, *chats]
    return replace(question, text=text, answers=answers)


def _could_be_label(name: str, sample: Sample) -> bool:
    return is_one_value(name, sample) and looks_like_classes(sample[name], max(map(len, sample.values())))


def _ask_about_numbered(sample: Sample, file: str) -> Question | None:
    """For a table without a header, in which some columns hold text and others could be its label."""
    short = [name for name in sample if is_one_value(name, sample)]
    texts = [name for name in sample if name not in short and could_be_data(name, sample[name])]
    labels = [name for name in short if _could_be_label(name, sample)] or short
    if texts and (audio := audio_column(sample)):
        return _ask_about_transcript(sample, audio, texts, labels, file)
    if not (labels and 1 <= len(texts) <= 2):
        return None
    columns = {"columns": ",".join(texts)}
    answers = [*({**columns, "label": name} for name in labels[:_OFFERED]), columns]
    if could_name([as_cell(values[0]) for values in sample.values() if values]):
        answers.insert(1, {"header": "true"})
    first, *others = shown_columns(labels[:_OFFERED], sample)
    of_texts = listed(shown_columns(texts, sample))
    text = f"No header was found. Is column {first} the label of the text in column {of_texts}?"
    text += "".join(f" Or is it column {other}?" for other in others)
    return Question(text, answers, "choose-columns", file)


def _ask_about_transcript(
    sample: Sample, audio: str, texts: Sequence[str], labels: Sequence[str], file: str
) -> Question:
    """A manifest that is not read as speech is a table of its transcripts."""
    answers = [{"columns": name} for name in texts[:_OFFERED]]
    answers += [{**answers[0], "label": name} for name in labels[:_OFFERED_LABELS] if name != audio]
    paths, first = shown_columns([audio, texts[0]], sample)
    text = (
        f"No header was found. Column {paths} lists audio, but this opens as a table, without it. "
        f"Is column {first} the transcript?"
    )
    return Question(text, answers, "choose-columns", file)


def _ask_about_length(sample: Sample, length: str, usable: Sequence[str], file: str) -> list[Question]:
    """A column called duration does not make a list of films a manifest."""
    if not (prose := [name for name in usable if could_be_data(name, sample[name])]):
        return []
    text = f"Is this a list of lengths, in {length}, or should the model get the text in {listed(prose)}?"
    return [Question(text, [{"length": length}, {"columns": ",".join(prose)}], "choose-columns", file)]


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or column_type("", [value]) == "tokens"


def _is_string(value: Any) -> bool:
    return isinstance(value, str)


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and cell_shape(value) == "path"


def _mostly(values: Sequence[Any], test: Any, share: float = 0.8) -> bool:
    return bool(values) and sum(map(test, values)) >= share * len(values)
