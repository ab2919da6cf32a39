"""What is asked about the columns of a table, and which readings are offered."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from loaders.core import Question
from loaders.core.languages import ENGLISH, language_names, language_words, side_of
from loaders.core.spelling import listed
from loaders.core.splits import SPLIT_WORDS
from loaders.detect.cells import column_shape, column_type, ends_sentence, is_sentence, word_count
from loaders.detect.classes import is_one_value, is_reference, looks_like_classes, names_outcome
from loaders.detect.columns import (
    BOOKKEEPING,
    as_cell,
    could_be_data,
    is_answer,
    is_offset,
    leftover_question,
    name_words,
    numbered_choices,
    shown_columns,
    spoken_name,
)
from loaders.detect.headers import could_name, side_columns
from loaders.detect.lengths import audio_column
from loaders.detect.table_content import is_target, likeliest_pair, optional_fields, types_of
from loaders.detect.tasks import near_copies, plain_tasks, plainly_named
from loaders.detect.turns import Dialogue
from loaders.formats.rows import ColumnType, Sample
from loaders.formats.written import written_texts
from loaders.kinds.table.choice import LabelColumn

_OFFERED, _OFFERED_LABELS, _OFFERED_LANGUAGES = 6, 4, 4
_MOST_OFFERS = 8
_KEYWORD_WORDS, _TASK_TEXTS = 4, 5
_TALKS = ("conversation", "dialogue", "dialog")
CHOICES = re.compile("choices?|options|candidates|endings", re.IGNORECASE)
_QUESTION_OR_ANSWER = re.compile("question|answer", re.IGNORECASE)
#: Lists whose items are each right for the one example.
ALTERNATIVES = re.compile(r"(reference|answer|target|solution)s(\.text)?$", re.IGNORECASE)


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
    classes = [name for name in classes if not all(str(v).lower() in SPLIT_WORDS for v in sample[name])]
    every = [name for name, kind in types.items() if name in (*chosen, *rest) and kind != "other"]
    every = [name for name in every if name in chosen or not is_offset(name, sample[name])] or every
    sides = [every[at] for at in side_columns(every) or ()]
    untitled = [name for name in every if name.lower() != "title"]
    answers_to = [name for name in every[1:] if is_answer(name)]
    pair = [*every[:1], *answers_to] if len(every) > 3 and answers_to else []
    longest = sorted(every, key=lambda name: -sum(len(as_cell(value)) for value in sample[name]))[:2]
    asking = [name for name in types if name.lower() == "question" and name not in every]
    asked = _question_and_answer(every)
    ways = [
        likeliest_pair(every) if len(chosen) > 2 else [],
        [*every, *asking] if len(chosen) > 2 and asking and numbered_choices(every) else [],
        chosen,
        sorted(every, key=is_answer) if len(every) == 2 else [],
        sides,
        every,
        untitled,
        pair,
        asked,
        [name for name in every if name in longest],
        every[:2],
        *([name] for name in every[:_OFFERED] if types[name] != "number"),
    ]
    answers = [{"columns": way} for way in dict.fromkeys(map(",".join, filter(None, ways)))]
    labelled = [{**answers[0], "label": name} for name in classes[:_OFFERED_LABELS]]
    # An answer in words would give the label away.
    inputs = [name for name in every if types[name] == "text" and not is_answer(name) and name not in classes]
    inputs = [name for name in inputs if not _lists_keywords(name, sample[name])] or inputs
    if labelled and inputs and ",".join(inputs) != answers[0]["columns"]:
        labelled.insert(1, {**labelled[0], "columns": ",".join(inputs)})
    labelled = [each for each in labelled if each["columns"] != each["label"]]
    answers = [answers[0], *labelled[:2], *answers[1:], *labelled[2:]]
    # A text with the one answer that is made of it, or with its label, is likelier than all columns at once.
    made_of = [{"columns": ",".join(way)} for way in [likeliest_pair(every)] if way]
    likelier = [] if label else made_of or _without_parts(every, sample)
    if related := _with_mentions(every, sample):
        likelier = [{"columns": ",".join(related)}]
    if any(CHOICES.fullmatch(name) and any(map(written_texts, sample[name])) for name in every):
        # A question with a list of choices is no task without those, or without its passage.
        likelier = [{"columns": ",".join(every)}]
    elif asked and not label and all(_QUESTION_OR_ANSWER.search(name) for name in every):
        # The others are the same again, as in another language.
        likelier = [{"columns": ",".join(asked)}]
    elif sides and not (label or likelier) and all(map(_is_language, sides)):
        likelier = [{"source": sides[0], "target": sides[1]}, {"columns": ",".join(sides)}]
    elif not label and (translations := _translations(every)):
        likelier = translations
    if not label and (exchange := _exchange(every, sample)):
        chat = {"kind": "chat", "columns": ",".join(exchange)}
        # A text that is longer than the question may be the passage that it is about.
        by_size = sorted(every, key=lambda name: -sum(len(as_cell(value)) for value in sample[name]))
        is_whole = next(name for name in by_size if name != exchange[-1]) in exchange
        likelier = [*likelier, chat] if likelier or is_whole else [answers[0], chat]
    if label and not likelier and 1 < len(plain := plainly_named(chosen)) < len(chosen):
        likelier = [{"columns": ",".join(plain)}]
    if not (label or likelier):
        likelier = [{"columns": ",".join(task)} for task in plain_tasks(every, sample, gathered)]
    likelier += [each for each in labelled[1:2] if _names_task(each, every)]
    if (
        not likelier
        and len(chosen) > 2
        and not numbered_choices(every)
        and (main := _main_texts(every, sample))
    ):
        likelier = [{"columns": ",".join(main)}]
    if asked and not any("kind" in each for each in likelier) and _are_plain(asked, sample):
        answers.insert(2, {"kind": "chat", "columns": ",".join(asked)})
    others = [answer for answer in answers if answer not in likelier]
    if likelier:
        copies = near_copies(every, sample).items()
        others = [each for each in others if not any(set(pair) <= set(columns_of(each)) for pair in copies)]
        others.sort(key=lambda each: _rejects_rows(columns_of(each), sample, types))
    readings = [*likelier, *others][:_MOST_OFFERS]
    if 1 <= len(chosen) <= 2:
        return replace(leftover_question(rest, file, *answers), readings=readings)
    texts = [
        name for name, kind in types.items() if kind in ("text", "tokens") and not BOOKKEEPING.fullmatch(name)
    ]
    found = listed([*dict.fromkeys([*every, *rest, *texts])], 12)
    if label:
        text = f"The column {label.column} is the label. Which of {found} should the model get with it?"
    else:
        text = f"This table has {found}. Which should the model get?"
        if _translations(every):
            text += " Any two languages can be the source and the target of a translation."
    return Question(text, answers, "choose-columns", file, readings=readings)


def columns_of(offer: Mapping[str, str]) -> list[str]:
    return offer.get("columns", "").split(",")


def _rejects_rows(names: Sequence[str], sample: Sample, types: Mapping[str, ColumnType]) -> bool:
    """Whether some sampled row has a null or nothing in a column that it would need."""
    rows, fields = max(map(len, sample.values())), {name: types[name] for name in names if name in types}
    needed = set(fields) - set(optional_fields(sample, fields))
    return any(sum(value is not None for value in sample[name]) < rows for name in needed)


def _with_mentions(names: Sequence[str], sample: Sample) -> list[str]:
    """A text, two names in it, and what is said of those: as in relation extraction."""
    cells = {name: list(map(as_cell, values)) for name, values in sample.items()}
    main = max(names, key=lambda name: sum(map(len, cells[name])), default=None)
    if main is None or any(map(_QUESTION_OR_ANSWER.search, sample)) or numbered_choices(sample):
        return []

    def is_mention(name: str) -> bool:
        own = zip(sample[name], cells[main], strict=False)
        found = sum(
            isinstance(v, str) and len(v) > 1 and word_count(v) <= _KEYWORD_WORDS and v in t for v, t in own
        )
        return name != main and 10 * found >= 9 * len(cells[main])

    if len(mentions := list(filter(is_mention, sample))) != 2:
        return []
    if 2 * sum(len(cell) for name in mentions for cell in cells[name]) > sum(map(len, cells[main])):
        return []  # They are its halves.
    others = (name for name in names if name not in (main, *mentions) and all(cells[name]))
    return [main, *mentions, *islice(others, 1)]


def _are_plain(names: Sequence[str], sample: Sample) -> bool:
    return all(isinstance(v, str | None) and not written_texts(v) for name in names for v in sample[name])


def _lists_keywords(name: str, values: Sequence[object]) -> bool:
    """Whether its cells are lists of names or terms, which say what a text is about."""
    items = [item for value in values for item in written_texts(value) or ()]
    is_short = 2 * sum(word_count(item) > _KEYWORD_WORDS for item in items) < len(items)
    return is_short and not CHOICES.search(name) and not any(map(ends_sentence, items[:_OFFERED]))


def _main_texts(names: Sequence[str], sample: Sample) -> list[str]:
    """Of more texts than a task has: those of sentences, or else the first with what goes with it."""
    if len(names) < 3 or not _are_plain(names, sample):
        return []
    if len(names) > _TASK_TEXTS:
        made = (name for name in names[1:] if is_target(name) or name.lower() in _TALKS)
        return [names[0], max(made, key=lambda name: name.lower() in _TALKS, default=names[1])]
    worded = [name for name in names if not all(_is_code(as_cell(value)) for value in sample[name])]
    long = [name for name in names if name in worded or is_target(name) or name.lower() == "question"]
    return long if 1 < len(long) < len(names) else []


def _is_code(cell: str) -> bool:
    """One word, or capitals such as ABBA CDDC."""
    return word_count(cell) <= 1 or (cell.isascii() and cell == cell.upper() and not ends_sentence(cell))


def _question_and_answer(names: Sequence[str]) -> list[str]:
    questions = [name for name in names if name.lower() == "question"]
    answers = [name for name in names if name.lower() in ("answer", "answers")]
    return [*questions, *answers] if len(questions) == len(answers) == 1 else []


def _exchange(names: Sequence[str], sample: Sample) -> list[str]:
    """The parts of a question, such as its title and its body, and then its one answer in sentences."""
    plain = [name for name in names if all(isinstance(value, str | None) for value in sample[name])]
    texts = [name for name in plain if "." not in name and could_be_data(name, sample[name])]
    questions = [name for name in texts if name_words(name)[0] == "question"]
    answers = [name for name in texts if name_words(name)[0] == "answer"]
    if not questions or len(answers) != 1 or any(map(CHOICES.search, names)) or numbered_choices(names):
        return []
    cells = list(map(as_cell, sample[answers[0]]))
    is_prose = 2 * sum(is_sentence(cell) and not cell.startswith("[") for cell in cells) > len(cells)
    return [*questions, *answers] if is_prose else []


def _is_language(name: str) -> bool:
    side = side_of(name)
    return side in language_words() or side in language_names() or "-" in (side or "")


def _translations(names: Sequence[str]) -> list[dict[str, str]]:
    """For a table with a column for each of several languages. Not every language's name is known."""
    known = list(filter(_is_language, names))
    if len(set(map(side_of, known))) < 3:
        return []
    source = next((name for name in known if side_of(name) in ENGLISH), known[0])
    targets = [name for name in dict.fromkeys([*known, *names]) if name != source]
    return [{"source": source, "target": name} for name in targets[:_OFFERED_LANGUAGES]]


def _without_parts(names: Sequence[str], sample: Sample) -> list[dict[str, str]]:
    """Where some columns are only pieces of the first: that one with each of the others."""
    cells = {name: list(map(as_cell, sample[name])) for name in names}

    def is_part(name: str) -> bool:
        inside = sum(
            bool(part) and part in whole for part, whole in zip(cells[name], cells[names[0]], strict=False)
        )
        return not is_target(name) and 10 * inside >= 9 * len(cells[name])

    others = [name for name in names[1:] if not is_part(name)]
    if len(others) == len(names[1:]):
        return []
    return [{"columns": f"{names[0]},{name}"} for name in others[:_OFFERED]]


def _names_task(answer: Mapping[str, str], names: Sequence[str]) -> bool:
    """Whether its label is called an outcome, and it leaves out an answer that would give that away."""
    left_out = (name for name in names if name not in answer["columns"].split(","))
    return names_outcome(answer["label"]) and any(map(is_answer, left_out))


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
            and (column_type(name, own) == "text" or max(map(len, own)) == 1)
            and any(written_texts(value) for each in (sample, *others) for value in each.get(name, ()))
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


def with_dialogues(question: Question, dialogues: Sequence[Dialogue]) -> Question:
    """A list of turns is likelier a chat than one text. Other lists of texts may be one."""
    if not dialogues:
        return question
    chats = [{"kind": "chat", "columns": each.columns} for each in dialogues]
    likely = [chat for chat, each in zip(chats, dialogues, strict=True) if each.is_likely]
    text = " ".join([*dict.fromkeys(each.text for each in dialogues), question.text])
    first, *others = question.offers
    readings = [*likely, first, *(chat for chat in chats if chat not in likely), *others]
    return replace(question, text=text, answers=[*question.answers, *chats], readings=readings)


def with_lists(question: Question, joined: Sequence[str], chats: Sequence[Mapping[str, str]]) -> Question:
    """It says which columns would lose their structure, and offers those that list exchanges as chats."""
    text = question.text
    if joined:
        names = listed(list(map(spoken_name, joined)))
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
    if not (labels and texts):
        return None
    answers = [*({**columns, "label": name} for name in labels[:_OFFERED]), columns]
    if len(sample) == 2:
        # A short answer, as to a sum, is seldom the same twice.
        answers.insert(2 if could_be_label(labels[0], sample) else 0, {"columns": ",".join(sample)})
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


def ask_about_length(
    sample: Sample, length: str, usable: Sequence[str], file: str, is_count: bool
) -> list[Question]:
    """A column called duration does not make a list of films a manifest."""
    if not (prose := [name for name in usable if could_be_data(name, sample[name])]):
        return []
    text = f"Is this a list of lengths, in {length}, or should the model get the text in {listed(prose)}?"
    answers = [{"length": length}, {"columns": ",".join(prose)}]
    return [Question(text, answers, "choose-columns", file, readings=() if is_count else answers[::-1])]
