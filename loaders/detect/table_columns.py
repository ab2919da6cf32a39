"""Choosing the columns of a table that become fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from typing import Any

from loaders.core import DataError, Question
from loaders.core.field import LABEL
from loaders.core.languages import words_of
from loaders.core.phrases import the_option
from loaders.core.spelling import listed, visible
from loaders.detect.cells import are_tables, are_written_lists, column_shape, is_sentence
from loaders.detect.classes import class_columns, is_count, is_reference, other_labels, unfit_labels
from loaders.detect.columns import (
    MASK,
    common,
    leftovers,
    numbered_choices,
    shown_columns,
)
from loaders.detect.lengths import audio_column, frame_seconds, length_column, rate_column
from loaders.detect.lists import exchange_columns, joined_columns
from loaders.detect.table_content import (
    belong_together,
    content_columns,
    keys_of,
    lacking_source,
    likeliest_pair,
    optional_fields,
    types_of,
)
from loaders.detect.table_questions import (
    ask_about_columns,
    ask_about_length,
    ask_about_numbered,
    could_be_label,
    with_dialogues,
    with_first_items,
    with_lists,
)
from loaders.detect.tasks import silent_speaker
from loaders.detect.turns import Dialogue
from loaders.formats.rows import ColumnType, Sample
from loaders.formats.written import written_value
from loaders.kinds.manifests import is_whole, meta_columns
from loaders.kinds.table.choice import Choice, LabelColumn
from loaders.kinds.table.options import Options

_SEVERAL = 20
_PARSE = re.compile(r"(.+?)_(binary_)?parse", re.IGNORECASE)
_FRACTION = re.compile(r"[0-9]*\.([0-9]{1,2}|[0-9]{4,})|([0-9]{4,}|0)\.[0-9]+")
#: Beside a text and its label, these are mostly that text again, or the reason for the label.
_DERIVED = """
ipa phonemes phones phonetic pronunciation translit transliteration romanized romanization pinyin normalized
normalised clean cleaned lemmas lemmatized stemmed tokenized translation translated explanation rationale
"""


def choose(
    sample: Sample,
    options: Options,
    name: str,
    usual: tuple[str, ...] | None = None,
    label: LabelColumn | None = None,
    gathered: Collection[str] = (),
    dialogues: Callable[[], Sequence[Dialogue]] = tuple,
    others: Sequence[Sample] = (),
) -> tuple[Choice, list[Question]]:
    """Settle the options against the columns of the file called `name`. Its form may have `usual` ones.

    The `gathered` ones lie in lists of objects. `dialogues` finds those that could be read as a chat.
    `others` are the samples of the other splits.
    """
    types = types_of(sample)
    types |= {column: "text" for column in options.columns or () if are_tables(sample.get(column, ()))}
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
        if (keys := keys_of(column, sample)) and not any(sample[column]):
            raise refuse(f"The column {column!r} holds objects. Name their keys, such as {keys[0]!r}.")
    columns = options.columns
    if label:
        columns = columns and tuple(column for column in columns if column != label.column)
        if columns == () and not options.length:
            raise refuse(
                f"{label.column!r} is the label.",
                "Name the model's input too, in " + the_option("columns") + ".",
            )
        aside = {label.column, *other_labels(sample, label.column)} - {*(columns or ()), options.length}
        sample = {column: values for column, values in sample.items() if column not in aside}
        usable = [column for column in usable if column in sample]
    if not columns and (parses := _parses(sample)):
        sample = {column: values for column, values in sample.items() if column not in parses}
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
    if chosen is None and length and not options.length:
        # A length with fractions counts no steps. It may be seconds, which only the name duration would say.
        has_steps = length.lower() != "length" or not any(type(v) is float and v % 1 for v in sample[length])
        # Without audio, a length may only count the words of the text, and a label is that text's.
        of_manifest = meta_columns(types)
        is_of_text = "text" in of_manifest and "audio" not in of_manifest
        is_of_text = is_of_text and bool(label or length.lower() == "length")
        if is_of_text or not (has_steps and {"audio", "text"} & set(of_manifest)):
            questions += ask_about_length(
                sample, length, usable, name, has_steps and not (is_of_text or label)
            )
    if label and length and not (chosen or options.length) and (audio := audio_column(sample)):
        text = f"Without transcripts, batches hold only lengths and labels, and not the audio in {audio}."
        questions.append(Question(text, [{"length": length}], "choose-columns", name))
    if chosen is None and length is None:
        if len(numbered := [c for c in sample if c != "split"]) > 1 and _is_headless(types, sample):
            if not options.label and (question := ask_about_numbered({c: sample[c] for c in numbered}, name)):
                raise question.error()
            cause = f"The table has no header. It begins with {listed(shown_columns(sample, sample), 8)}."
            raise refuse(cause, "Choose its columns by number, with " + the_option("columns") + ".")
        chosen = content_columns(common(sample), {column: types[column] for column in usable})
        if label and len(chosen) == 2:
            chosen = tuple(c for c in chosen if set(words_of(c)).isdisjoint(_DERIVED.split())) or chosen
        # A question may be a mere tag, such as cause or effect, and still say which choice is right.
        asked = tuple(c for c in usable if c in chosen or c.lower() == "question")
        if numbered_choices(chosen) and belong_together(asked, sample, label):
            chosen = asked
        rest = [] if "input_ids" in chosen else leftovers(sample, chosen)
        if not (rest or label):
            rest = lacking_source(chosen, sample)
        pair = likeliest_pair([c for c in (*chosen, *rest) if types[c] == "text"])
        if pair and not label and set(pair).isdisjoint(chosen):
            # A title may be the only plain text, beside the sentences of a paper and of its summary.
            chosen, rest = tuple(pair), [c for c in sample if c in (*chosen, *rest) and c not in pair]
        chats = [{"kind": "chat", "columns": column} for column in exchange_columns(sample, gathered)]
        if not (options.label or label):
            rest += [c for c in unfit_labels(sample) if c not in (*chosen, *rest)]
        # Numbers in lists may be token ids, but only a name or the user can say so.
        rest += [] if chosen else [c for c in usable if types[c] == "ids" and c not in rest]
        if not chosen and not set(rest) & set(usable):
            if chats := chats or [dict(each.offer) for each in dialogues()]:
                text = f"Is each row a conversation, with its turns in {chats[0]['columns']}?"
                raise Question(text, chats, "choose-columns", name).error()
            raise refuse(
                "No column is plainly the input.",
                "Choose the columns of text or token ids with " + the_option("columns") + ".",
            )
        is_whole_task = not rest and belong_together(chosen, sample, label)
        if rest or (len(chosen) > 2 and not is_whole_task):
            classes = [*class_columns(sample), *(c for c in rest if could_be_label(c, sample))]
            classes = [c for c in classes if not (is_reference(c, sample[c]) or is_count(c))]
            classes = [] if label or options.label else [c for c in dict.fromkeys(classes) if c not in chosen]
            question = ask_about_columns(chosen, rest, classes, sample, name, label, gathered)
            joined = joined_columns(sample, [*chosen, *rest], gathered, others)
            questions.append(with_lists(question, joined, chats))
        elif joined := joined_columns(sample, chosen, gathered, others):
            ways = filter(None, [chosen, [column for column in chosen if column not in joined]])
            answers = [{"columns": ",".join(way)} for way in ways]
            question = Question("Which columns should the model get?", answers, "choose-columns", name)
            questions.append(with_lists(question, joined, chats))
        if questions:
            question = with_first_items(questions.pop(), sample, gathered, others)
            questions.append(with_dialogues(question, dialogues(), [*chosen, *rest]))
        if not (1 <= len(chosen) <= 2 or is_whole_task):
            raise questions[-1].error()
    fields: dict[str, ColumnType] = {
        c: "text" if c in (*numbers, *(options.first or ())) else types[c]
        for c in chosen or ()
        if c != length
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
    written = tuple(c for c, kind in fields.items() if kind == "text" and are_written_lists(sample[c]))
    for column in options.first or ():
        if any(map(_begins_with_object, sample.get(column, ()))):
            raise refuse(
                f"The first item in {column!r} is an object or a list, so first has no text to read."
            )
    emptied: Sample = {c: [[] if value == "[]" else value for value in sample[c]] for c in written}
    optional = optional_fields({**sample, **emptied}, fields)
    if options.rows and not optional:
        optional = silent_speaker({column: sample[column] for column in fields}, gathered)
    choice = Choice(
        fields,
        length,
        length_field,
        rate,
        whole,
        masks,
        optional,
        seconds,
        label,
        written or None,
        options.first,
    )
    return choice, questions


def _is_headless(types: Collection[str], sample: Sample) -> bool:
    """Whether the columns are only numbered, and are more than a text beside its id."""
    names = [name for name in types if name != "split"]
    if not all(map(str.isdigit, names)) or names[:1] != ["1"]:
        return False
    if list(sample) != ["1", "2"] or len(sample["1"]) < _SEVERAL:
        return True
    numbers = [int(cell) for cell in map(str, sample["1"]) if re.fullmatch("[0-9]{1,18}", cell)]
    is_counted = len(numbers) == len(sample["1"]) and all(b == a + 1 for a, b in pairwise(numbers))
    keys = list(map(str, sample["1"]))
    are_ids = is_counted or (column_shape(keys) == "key" and len(set(keys)) == len(keys))
    return not (are_ids and 2 * sum(is_sentence(str(cell)) for cell in sample["2"]) > len(keys))


def _parses(sample: Sample) -> list[str]:
    """Columns such as sentence1_parse, which only annotate one of several texts."""
    found = {name: match[1] for name in sample if (match := _PARSE.fullmatch(name)) and match[1] in sample}
    return list(found) if len(set(found.values())) > 1 else []


def _begins_with_object(value: Any) -> bool:
    items = written_value(value) if isinstance(value, str) and value.startswith("[") else value
    return isinstance(items, list) and any(isinstance(item, list | dict) for item in items[:1])
