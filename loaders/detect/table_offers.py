"""Which choices of a table's columns are offered, and in what order."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

from loaders.core.languages import ENGLISH, language_names, language_words, side_of
from loaders.detect.cells import are_mostly_sentences, column_type, ends_sentence, is_sentence, word_count
from loaders.detect.classes import names_outcome
from loaders.detect.columns import (
    as_cell,
    could_be_data,
    is_answer,
    name_words,
    numbered_choices,
)
from loaders.detect.headers import side_columns
from loaders.detect.table_content import compared_texts, is_target, likeliest_pair, optional_fields, types_of
from loaders.detect.tasks import REASONS, near_copies, plain_tasks, plainly_named
from loaders.formats.rows import ColumnType, Sample
from loaders.formats.written import written_texts

Offer = Mapping[str, str]

OFFERED, OFFERED_LABELS, _OFFERED_LANGUAGES = 6, 4, 4
_MOST_OFFERS = 8
_KEYWORD_WORDS, _TASK_TEXTS = 4, 5
_TASK_COLUMNS = 3
_PROGRAMS = frozenset(["code", "snippet", "program", "sparql", "equation"])
_BETTER = frozenset(["chosen", "preferred", "selected", "accepted", "winner", "winning", "better", "good"])
_WORSE = frozenset(["rejected", "reject", "dispreferred", "loser", "losing", "worse", "bad"])
_TALKS = ("conversation", "dialogue", "dialog")
CHOICES = re.compile("choices?|options|candidates|endings", re.IGNORECASE)
_QUESTION_OR_ANSWER = re.compile("question|answer", re.IGNORECASE)
#: Lists whose items are each right for the one example.
ALTERNATIVES = re.compile(
    r"(reference|answer|target|solution|summarie|correction|paraphrase)s(\.text)?$", re.IGNORECASE
)


def column_answers(
    every: Sequence[str], chosen: Sequence[str], classes: Sequence[str], sample: Sample
) -> list[Offer]:
    """Ways to choose among `every` column that could be data, with a label from `classes` or without."""
    types = types_of(sample)
    answers_to = [name for name in every[1:] if is_answer(name)]
    longest = _by_size(every, sample)[:2]
    asking = [name for name in types if name.lower() == "question" and name not in every]
    compared = compared_texts([name for name in every if name in chosen])
    targets = [name for name in every if is_target(name) or _PROGRAMS.intersection(name_words(name))]
    ways = [
        likeliest_pair(every) if len(chosen) > 2 else [],
        [*every, *asking] if len(chosen) > 2 and asking and numbered_choices(every) else [],
        compared if len(chosen) > 2 and compared[2:] and not numbered_choices(every) else [],
        chosen,
        sorted(every, key=is_target) if len(every) == 2 else [],
        _sides(every),
        *([name, targets[0]] for name in every[:_TASK_COLUMNS] if len(targets) == 1 and name not in targets),
        every,
        [name for name in every if name.lower() != "title"],
        [*every[:1], *answers_to] if len(every) > 3 and answers_to else [],
        _question_and_answer(every),
        [name for name in every if name in longest],
        every[:2],
        *([name] for name in every[:OFFERED] if types[name] != "number"),
    ]
    first, *others = ({"columns": way} for way in dict.fromkeys(map(",".join, filter(None, ways))))
    labelled = [{**first, "label": name} for name in classes[:OFFERED_LABELS]]
    # An answer in words would give the label away.
    inputs = [name for name in every if types[name] == "text" and not is_answer(name) and name not in classes]
    inputs = [name for name in inputs if not _lists_keywords(name, sample[name])] or inputs
    if labelled and inputs and ",".join(inputs) != first["columns"]:
        labelled.insert(1, {**labelled[0], "columns": ",".join(inputs)})
    labelled = [each for each in labelled if each["columns"] != each["label"]]
    return [first, *labelled[:2], *others, *labelled[2:]]


def column_offers(
    answers: Sequence[Offer],
    every: Sequence[str],
    chosen: Sequence[str],
    sample: Sample,
    has_label: bool,
    gathered: Collection[str],
) -> list[Offer]:
    """A text with its one target, or with its label, is likelier than all columns at once."""
    if has_label:
        likelier = _inputs_of_label(every, chosen, sample)
    else:
        likelier = _inputs_and_targets(every, sample, answers[0], gathered)
    labelled = [each for each in answers if "label" in each]
    likelier += [each for each in labelled[1:2] if _names_task(each, every)]
    if not likelier and len(chosen) > 2 and not numbered_choices(every):
        likelier = _as_offers(_main_texts(every, sample))
    others = [answer for answer in answers if answer not in likelier]
    asked = _question_and_answer(every)
    if asked and not any("kind" in each for each in likelier) and _are_plain(asked, sample):
        others.insert(
            sum(each in others for each in answers[:2]), {"kind": "chat", "columns": ",".join(asked)}
        )
    if not has_label and (document := _document(every, sample)):
        at = int(document in chosen)
        others[at:at] = [{"columns": document}, {"kind": "lm", "columns": document}]
    if likelier:
        copies, types = near_copies(every, sample).items(), types_of(sample)
        others = [each for each in others if not any(set(pair) <= set(columns_of(each)) for pair in copies)]
        others.sort(key=lambda each: _rejects_rows(columns_of(each), sample, types))
    return [*likelier, *others][:_MOST_OFFERS]


def _inputs_of_label(every: Sequence[str], chosen: Sequence[str], sample: Sample) -> list[Offer]:
    if _lists_choices(every, sample):
        return _as_offers([name for name in every if REASONS.isdisjoint(name_words(name))])
    # A list of sentences, such as premises, is not chosen by itself.
    texts = [name for name in every if name in chosen or _lists_sentences(sample[name])]
    plain = plainly_named(texts)
    if likelier := _with_mentions(every, sample) or (plain if 1 < len(plain) < len(texts) else []):
        return _as_offers(likelier)
    asked = [name for name in every if name.lower() in ("question", "claim", "statement")]
    if len(asked) != 1 or len(every) < 3 or numbered_choices(every):
        return []
    others = [name for name in _by_size(every, sample) if name not in asked]
    return _as_offers(*([name, *asked] for name in others[:2]), asked)


def _lists_sentences(values: Sequence[object]) -> bool:
    items = [item for value in values for item in written_texts(value) or ()]
    return are_mostly_sentences(items)


def _inputs_and_targets(
    every: Sequence[str], sample: Sample, usual: Offer, gathered: Collection[str]
) -> list[Offer]:
    asked, sides = _question_and_answer(every), _sides(every)
    offers = _as_offers(_with_mentions(every, sample) or likeliest_pair(every)) or _without_parts(
        every, sample
    )
    if _lists_choices(every, sample):
        offers = _as_offers(every)
    elif asked and all(_QUESTION_OR_ANSWER.search(name) for name in every):
        # The others are the same again, as in another language.
        offers = _as_offers(asked)
    elif sides and not offers and all(map(_is_language, sides)):
        offers = [{"source": sides[0], "target": sides[1]}, *_as_offers(sides)]
    else:
        offers = translations(every) or offers
    if exchange := _exchange(every, sample):
        chat = {"kind": "chat", "columns": ",".join(exchange)}
        # A text that is longer than the question may be the passage that it is about.
        is_whole = next(name for name in _by_size(every, sample) if name != exchange[-1]) in exchange
        return [*offers, chat] if offers or is_whole else [usual, chat]
    if not offers and len(every) == 2 and is_target(every[0]) != is_target(every[1]):
        offers = _as_offers(sorted(every, key=is_target))
    offers = offers or _as_offers(*plain_tasks(every, sample, gathered))
    if not offers and "," not in usual["columns"] and _has_targets(usual["columns"], every, sample):
        return _as_offers(every)
    return offers


def _has_targets(text: str, every: Sequence[str], sample: Sample) -> bool:
    """Whether sentences have one or two further columns that are made of them, such as their corrections."""
    others = [name for name in every if name != text]
    are_sentences = are_mostly_sentences(list(map(as_cell, sample[text])))
    are_made = any(is_target(name) or _lists_sentences(sample[name]) for name in others)
    return are_sentences and text.lower() != "title" and len(others) <= 2 and are_made


def preference_offer(sample: Sample, gathered: Collection[str]) -> Offer | None:
    """For a better and a worse answer under other names than the usual ones, or inside objects."""
    texts = [name for name in sample if could_be_data(name, sample[name])]
    plain = [name for name in texts if name not in gathered and _are_plain([name], sample)]
    worse = [name for name in plain if not _WORSE.isdisjoint(name_words(name))]
    better = [name for name in plain if name not in worse and not _BETTER.isdisjoint(name_words(name))]
    if not (better and worse):
        return None
    sides = [_by_size(names, sample)[0] for names in (better, worse)]
    others = [name for name in texts if (_BETTER | _WORSE).isdisjoint(name_words(name))]
    others = [name for name in others if any(is_sentence(as_cell(value)) for value in sample[name])]
    prompts = dict.fromkeys(name.partition(".")[0] if name in gathered else name for name in others)
    return {"kind": "preference", "columns": ",".join([*prompts, *sides])} if 0 < len(prompts) <= 2 else None


def _as_offers(*ways: Sequence[str]) -> list[Offer]:
    return [{"columns": ",".join(way)} for way in ways if way]


def _document(names: Sequence[str], sample: Sample) -> str | None:
    """A text that outweighs all the others, as a poem does its title and its author, and is no target."""
    sizes = {name: sum(len(as_cell(value)) for value in sample[name]) for name in names}
    longest = max(names, key=sizes.__getitem__)
    is_alone = 4 * sizes[longest] > 3 * sum(sizes.values()) and not any(map(is_target, names))
    return (
        longest
        if is_alone and "." not in longest and column_type(longest, sample[longest]) == "text"
        else None
    )


def _by_size(names: Sequence[str], sample: Sample) -> list[str]:
    return sorted(names, key=lambda name: -sum(len(as_cell(value)) for value in sample[name]))


def _sides(names: Sequence[str]) -> list[str]:
    return [names[at] for at in side_columns(names) or ()]


def _lists_choices(names: Sequence[str], sample: Sample) -> bool:
    """Such a question is no task without its choices, or without its passage."""
    return any(CHOICES.fullmatch(name) and any(map(written_texts, sample[name])) for name in names)


def columns_of(offer: Offer) -> list[str]:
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
    return is_short and not CHOICES.search(name) and not any(map(ends_sentence, items[:OFFERED]))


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


def translations(names: Sequence[str]) -> list[Offer]:
    """For a table with a column for each of several languages. Not every language's name is known."""
    known = list(filter(_is_language, names))
    if len(set(map(side_of, known))) < 3:
        return []
    source = next((name for name in known if side_of(name) in ENGLISH), known[0])
    targets = [name for name in dict.fromkeys([*known, *names]) if name != source]
    return [{"source": source, "target": name} for name in targets[:_OFFERED_LANGUAGES]]


def _without_parts(names: Sequence[str], sample: Sample) -> list[Offer]:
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
    return [{"columns": f"{names[0]},{name}"} for name in others[:OFFERED]]


def _names_task(answer: Offer, names: Sequence[str]) -> bool:
    """Whether its label is called an outcome, and it leaves out an answer that would give that away."""
    left_out = (name for name in names if name not in answer["columns"].split(","))
    return names_outcome(answer["label"]) and any(map(is_answer, left_out))
