"""What is asked about the columns of a table."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from loaders.core import Question
from loaders.core.spelling import listed
from loaders.detect.cells import column_shape, column_type
from loaders.detect.classes import is_one_value, is_reference, looks_like_classes, marks_splits
from loaders.detect.columns import (
    BOOKKEEPING,
    as_cell,
    could_be_data,
    is_offset,
    leftover_question,
    shown_columns,
    spoken_name,
)
from loaders.detect.headers import could_name
from loaders.detect.lengths import audio_column
from loaders.detect.lists import holds_lists
from loaders.detect.table_content import is_target, types_of
from loaders.detect.table_offers import (
    ALTERNATIVES,
    OFFERED,
    OFFERED_LABELS,
    column_answers,
    column_offers,
    translations,
)
from loaders.detect.turns import Dialogue
from loaders.formats.rows import Sample
from loaders.formats.written import written_texts
from loaders.kinds.table.choice import LabelColumn


def ask_about_columns(
    chosen: Sequence[str],
    rest: Sequence[str],
    classes: Sequence[str],
    sample: Sample,
    file: str,
    label: LabelColumn | None,
    gathered: Collection[str] = (),
) -> Question:
    types = types_of(sample)
    classes = [name for name in classes if not marks_splits(sample[name])]
    every = [name for name, kind in types.items() if name in (*chosen, *rest) and kind != "other"]
    every = [name for name in every if name in chosen or not is_offset(name, sample[name])] or every
    answers = column_answers(every, chosen, classes, sample)
    readings = column_offers(answers, every, chosen, sample, bool(label), gathered)
    if 1 <= len(chosen) <= 2:
        return replace(leftover_question(rest, file, *answers), readings=readings)
    texts = [
        name for name, kind in types.items() if kind in ("text", "tokens") and not BOOKKEEPING.fullmatch(name)
    ]
    found = listed([*dict.fromkeys([*every, *rest, *(name for name in texts if "." not in name)])], 8)
    if label:
        text = f"The column {label.column} is the label. Which of {found} should the model get with it?"
    else:
        text = f"This table has {found}. Which should the model get?"
        if translations(every):
            text += " Any two languages can be the source and the target of a translation."
    return Question(text, answers, "choose-columns", file, readings=readings)


def with_first_items(
    question: Question, sample: Sample, gathered: Collection[str], others: Sequence[Sample]
) -> Question:
    """A list of targets may be sentences of one text, or alternatives. Those are mostly one in training."""
    readings: list[Mapping[str, str]] = []
    text = question.text
    for offer in question.offers:
        names = offer.get("columns", "").split(",")
        lists = {
            name: list(filter(None, map(written_texts, sample[name])))
            for name in names[1:]
            if name in sample and name not in gathered
        }
        # Lists that never have a second item are no tokens.
        targets = [
            name
            for name, own in lists.items()
            if is_target(name)
            and any(written_texts(value) for each in (sample, *others) for value in each.get(name, ()))
            and (column_type(name, own) == "text" or max(map(len, own)) == 1)
            and any(holds_lists(each.get(name, ())) for each in (sample, *others))
        ]
        if not targets or "kind" in offer:
            readings.append(offer)
            continue
        alone = {**offer, "first": ",".join(targets)}
        if not readings:
            text += f" With first, only the first item of {listed(targets)} is read."
        is_single = all(len(items) == 1 for name in targets for items in lists[name])
        if is_single or all(ALTERNATIVES.search(name) for name in targets):
            readings += [alone] if readings else [alone, offer]
        else:
            readings += [offer] if readings else [offer, alone]
    return replace(question, text=text, readings=readings)


def with_dialogues(question: Question, dialogues: Sequence[Dialogue], prose: Sequence[str]) -> Question:
    """A list of turns is likelier a chat than one text. The columns in `prose` could be data."""
    if not dialogues:
        return question
    chats = [each.offer for each in dialogues]
    likely = [each.offer for each in dialogues if each.is_likely]
    text = question.text
    if lead := next((each for each in dialogues if each.is_likely), None):
        text = f"Is this a table, or a chat with {lead.text}?"
        read = lead.offer["columns"].split(",")
        outer = (name.partition(".")[0] for name in prose)
        if left := [spoken_name(name) for name in dict.fromkeys(outer) if name not in read]:
            text += f" That chat leaves out {listed(left, 4)}."
    first, *others = question.offers
    readings = [*likely, first, *(chat for chat in chats if chat not in likely), *others]
    return replace(question, text=text, answers=[*question.answers, *chats], readings=readings)


def with_lists(question: Question, joined: Sequence[str], chats: Sequence[Mapping[str, str]]) -> Question:
    """It says which columns would lose their structure, and offers those that list exchanges as chats."""
    text = question.text
    if joined:
        lists = dict.fromkeys(name.partition(".")[0] if joined[2:] else name for name in joined)
        names = listed(list(map(spoken_name, lists)))
        text = f"Each row has a list in {names}, whose items would be read as one. {text}"
    first, *others = question.answers
    # A chat that would lack the other texts is the least likely.
    if len({name.partition(".")[0] for name in first["columns"].split(",")}) > 1:
        answers, readings = [first, *others, *chats], [*question.offers, *chats]
    else:
        answers, readings = [first, *chats, *others], [*chats, *question.offers]
    return replace(question, text=text, answers=answers, readings=readings)


def could_be_label(name: str, sample: Sample) -> bool:
    return is_one_value(name, sample) and looks_like_classes(sample[name], max(map(len, sample.values())))


def ask_about_numbered(sample: Sample, file: str) -> Question | None:
    """For a table without a header, in which some columns hold text and others could be its label."""
    short = [name for name in sample if is_one_value(name, sample)]
    texts = [name for name in sample if name not in short and could_be_data(name, sample[name])]
    labels = [name for name in short if could_be_label(name, sample)] or short
    labels.sort(
        key=lambda name: (
            is_reference(name, sample[name]),
            column_shape(list(map(as_cell, sample[name]))) == "key",
        )
    )
    if texts and (audio := audio_column(sample)):
        return _ask_about_transcript(sample, audio, texts, labels, file)
    columns = {"columns": ",".join(texts)}
    if len(texts) == len(sample) == 2:
        text = f"No header was found. Are the columns {listed(shown_columns(texts, sample))} pairs of texts?"
        return Question(text, [columns, {"source": texts[0], "target": texts[1]}], "choose-columns", file)
    if not texts:
        return None
    if not labels:
        text = (
            f"No header was found. Which of {listed(shown_columns(sample, sample), 8)} should the model get?"
        )
        return Question(text, [{"columns": ",".join(sample)}, columns], "choose-columns", file)
    answers = [*({**columns, "label": name} for name in labels[:OFFERED]), columns]
    if len(sample) == 2:
        # A short answer, as to a sum, is seldom the same twice.
        answers.insert(2 if could_be_label(labels[0], sample) else 0, {"columns": ",".join(sample)})
    elif "1" in labels and column_shape(list(map(as_cell, sample["1"]))) == "text":
        answers.append({"columns": f"1,{texts[0]}"})
    if could_name([as_cell(values[0]) for values in sample.values() if values]):
        answers.insert(1, {"header": "true"})
    first, *others = shown_columns(labels[:OFFERED], sample)
    of_texts = listed(shown_columns(texts, sample))
    text = f"No header was found. Is column {first} the label of the text in column {of_texts}?"
    text += "".join(f" Or is it column {other}?" for other in others)
    return Question(text, answers, "choose-columns", file)


def _ask_about_transcript(
    sample: Sample, audio: str, texts: Sequence[str], labels: Sequence[str], file: str
) -> Question:
    """A manifest that is not read as speech is a table of its transcripts."""
    answers = [{"columns": name} for name in texts[:OFFERED]]
    answers += [{**answers[0], "label": name} for name in labels[:OFFERED_LABELS] if name != audio]
    paths, first = shown_columns([audio, texts[0]], sample)
    text = (
        f"No header was found. Column {paths} lists audio, but this opens as a table, without it. "
        f"Is column {first} the transcript?"
    )
    return Question(text, answers, "choose-columns", file)


def ask_about_length(
    sample: Sample, length: str, usable: Sequence[str], file: str, is_count: bool
) -> list[Question]:
    """A column called duration does not make a list of films a manifest."""
    if not (prose := [name for name in usable if could_be_data(name, sample[name])]):
        return []
    text = f"Is this a list of lengths, in {length}, or should the model get the text in {listed(prose)}?"
    answers = [{"length": length}, {"columns": ",".join(prose)}]
    return [Question(text, answers, "choose-columns", file, readings=() if is_count else answers[::-1])]
