"""Conversations, in any container."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from loaders.core import DataError, Question
from loaders.core.phrases import option
from loaders.core.spelling import listed
from loaders.detect.cells import column_type
from loaders.detect.columns import (
    as_cell,
    common,
    judged_columns,
    leftover_question,
    leftovers,
    roles_of,
    splitting_for,
    with_named,
)
from loaders.detect.containers import open_tables
from loaders.detect.judged import are_listed, are_ranked, is_repeated, judged_of, merged
from loaders.detect.layout import Layout, Resolved, first_of_training
from loaders.detect.samples import judge_shards, sampled
from loaders.detect.splits import named_split
from loaders.detect.tables import find_tables, layout_of
from loaders.detect.turn_rows import as_conversations, find_turn_columns, joined_like, turns_note
from loaders.detect.turns import Cast, cast_of, document_column, is_plainly_chat, other_prose, unread_keys
from loaders.formats.conll import Conll
from loaders.formats.delimited import Delimited
from loaders.formats.rows import Sample, Table
from loaders.formats.turn_rows import TURNS, TurnRows
from loaders.formats.written import WRITTEN_TURNS
from loaders.io.access import option_path
from loaders.io.listing import Listing
from loaders.kinds.chat.choices import Choices
from loaders.kinds.chat.exchanges import SYSTEMS
from loaders.kinds.chat.judged import SIDE_COLUMNS, VERDICTS, Judged
from loaders.kinds.chat.options import Options
from loaders.kinds.chat.turns import ANSWERS, LISTS, SETTINGS, chat_columns, pair_of
from loaders.kinds.chat.unread import UnreadKeys
from loaders.kinds.conversations import is_inline
from loaders.kinds.preference.options import Options as PreferenceOptions
from loaders.kinds.spec import Spec

AnyOptions = Options | PreferenceOptions

_TURNS = re.compile(rf"({'|'.join(LISTS)}|prompt)\.(role|from)")

#: What is said in a dialogue depends on these.
_SETTINGS = ("persona", "personas", "personality", "knowledge")


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    tables = find_tables(listing, options, named, lambda table: True)

    def is_own(table: Table) -> bool:
        if names := _turn_columns(table, options, named):
            return names[0].strip().lower() in map(str.lower, _sample(table, replace(options, columns=None)))
        # Answers that were judged are chats only if the user says so.
        return named if judged_in(table, options, named) else is_chat(table, options, named)

    chats = judge_shards(list(tables), lambda file: is_own(tables[file]))
    if named and tables and not any(chats.values()):
        file, table = next(iter(tables.items()))
        if options.turn_columns:
            as_conversations(table, options.turn_columns)  # It says which column is missing.
        needs = (
            f"There is no column {listed(options.columns)}."
            if options.columns
            else "A chat needs the column messages or conversations, instruction and output, or prompt and "
            "completion. Name others with "
            + option("columns")
            + ". If each row is one turn, name the dialogue's id in "
            + option("turn_columns")
            + "."
        )
        cause = needs + f" This has {listed(list(table.sample()), 12) or 'none'}."
        raise DataError(cause, listing.name(file), code="no-corpus")
    return layout_among(listing, tables, chats, options, named)


def layout_among(
    listing: Listing,
    tables: Mapping[Path, Table],
    chats: Mapping[Path, bool],
    options: AnyOptions,
    named: bool,
) -> Layout | None:
    """`chats` says which of the tables are of the kind."""
    if not any(chats.values()):
        return None
    if not named and not chats[max(tables, key=lambda file: file.stat().st_size)]:
        return None
    # A split is read whatever it holds, so that its faults are reported.
    served = {None, *(named_split(file.name) for file in tables if chats[file] and not listing.patterns)}
    kept = {f: t for f, t in tables.items() if chats[f] or named_split(f.name) not in served}
    layout = layout_of(listing, kept, options)
    given = options.template
    is_file = given and not is_inline(given)
    extras = {"template": option_path(listing.root, given or "", "template file")} if is_file else {}
    return replace(layout, extras=extras, confident=True)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    tables = _with_turns_joined(tables_of(layout, options), options, named)
    by_path = {table.file.path: table for each in tables.values() for table in each}
    found = judge_shards(list(by_path), lambda file: judged_in(by_path[file], options, named))
    judged = merged(found.values())
    spec, questions = spec_of("chat", layout, tables, options, judged)
    if not (judged or options.columns):
        _refuse_documents(next(iter(by_path.values())), spec.confirming)
        of_lists = judge_shards(
            list(by_path), lambda f: _ask_about_listed_answers(by_path[f], options, spec.confirming)
        )
        if asked := next(filter(None, of_lists.values()), None):
            # The answer names columns, and would so settle the other question unasked.
            questions = [replace(asked[0], text=" ".join(each.text for each in (*asked, *questions)))]
    columns, notes = dict(spec.columns), list(spec.notes)
    if isinstance(first := next(iter(by_path.values())), TurnRows):
        notes.insert(0, turns_note(first))
    for name, role in spec.columns.items():
        plain = name.strip().lower()
        if judged and plain in judged.sides[1:]:
            columns[name] = "meta"
        elif role == "field" and plain in (worse for _, worse in SIDE_COLUMNS):
            notes.append(
                f"The rejected answers in {name} are trained on, since " + option("columns") + " names them."
            )
        elif role == "meta" and plain in VERDICTS and options.columns:
            notes.append(
                f"No row is left out for its {name}, since " + option("columns") + " does not name that."
            )
    return replace(spec, columns=columns, notes=tuple(notes)), questions


def _turn_columns(table: Table, options: Options, named: bool) -> Sequence[str]:
    """Empty unless each row is a turn. Rows that are whole chats are never taken for turns unasked."""
    if options.turn_columns or not named:
        return options.turn_columns or ()
    if options.columns and TURNS not in map(str.lower, options.columns):
        return ()
    found = find_turn_columns(table)
    if found is None or judged_in(table, options, named) or is_chat(table, options, named):
        return ()
    return list(filter(None, found))


def _with_turns_joined(
    tables: dict[str, list[Table]], options: Options, named: bool
) -> dict[str, list[Table]]:
    """The first table tells the columns for all."""
    first = next((table for each in tables.values() for table in each), None)
    if first is None or not (names := _turn_columns(first, options, named)):
        return tables
    lead = as_conversations(first, names)
    return {split: [joined_like(lead, table) for table in each] for split, each in tables.items()}


def tables_of(layout: Layout, options: AnyOptions) -> dict[str, list[Table]]:
    if layout.formats:
        return {split: [layout.formats[file] for file in files] for split, files in layout.splits.items()}
    return {split: list(open_tables(files, options)) for split, files in layout.splits.items()}


def spec_of(
    kind: str, layout: Layout, tables: Mapping[str, list[Table]], options: AnyOptions, judged: Judged | None
) -> Resolved:
    by_path = {table.file.path: table for each in tables.values() for table in each}
    cast = cast_of(by_path, options, judged)
    columns = judge_shards(list(by_path), lambda file: _judge(by_path[file], options, judged, cast))
    found = [each for each in dict.fromkeys(columns.values()) if each.names]
    read = tuple(dict.fromkeys(name for each in found for name in each.read))
    splits = {
        split: tuple(replace(t, nested=True, known=columns[t.file.path].known) for t in each)
        for split, each in tables.items()
    }
    confirming = {"kind": kind, "columns": ",".join(read)}
    choices = Choices.of(judged, cast.speakers, cast.turns) if judged or cast.speakers or cast.turns else None
    trained = [columns[table.file.path].splitting for table in first_of_training(tables)]
    spec = Spec(
        kind,
        options,
        splits,
        roles_of((name for each in found for name in each.names), dict.fromkeys(read, "field")),
        choices=choices,
        splitting={"input_ids": "character" if "character" in trained else found[0].splitting},
        aids={role: sampled(file) for role, file in layout.extras.items()},
        confirming={} if options.columns else confirming,
        notes=cast.notes,
    )
    if (odd := next((each for each in found if each.rest), None)) is None:
        return spec, cast.questions
    plain = [name.strip().lower() for name in read]
    every = ",".join(name for name in odd.names if name in (*odd.read, *odd.rest))
    answers = [confirming]
    if outer := [name for name in odd.rest if name in odd.names]:
        if set(plain).isdisjoint(LISTS) and (pair_of(plain) or (judged and judged.sides)):
            answers += [{"kind": kind, "columns": every}, {"kind": "table", "columns": every}]
        elif not judged and set(outer) <= set(odd.texts):
            # A text that is named after the turns would be their answer.
            in_order = sorted((*outer, *odd.read), key=lambda name: name.strip().lower() in ANSWERS)
            answers.append({"kind": kind, "columns": ",".join(in_order)})
    question = leftover_question(odd.rest, odd.file, *answers)
    if len(answers) == 2:
        places = ("the last answer" if n.strip().lower() in ANSWERS else "the system prompt" for n in outer)
        which = f"The column{'s' if odd.rest[1:] else ''} {listed(odd.rest, 4)}"
        text = f"{which} could be data too. Should the model get {listed(outer, 4)} as "
        question = replace(question, text=f"{text}{listed(list(dict.fromkeys(places)))}?")
        if not {*ANSWERS, *_SETTINGS}.isdisjoint(name.strip().lower() for name in outer):
            question = replace(question, readings=answers[::-1])
    return spec, [question, *cast.questions]


def _refuse_documents(table: Table, confirming: Mapping[str, str]) -> None:
    """XTuner writes text for pre-training as exchanges in which nothing is asked."""
    if column := document_column(table):
        text = f"No exchange has a question. Is {column} plain text, or the answers of a chat?"
        answers = [{"kind": "lm", "columns": column}, confirming]
        raise Question(text, answers, "choose-columns", table.file.name).error()


def judged_in(table: Table, options: AnyOptions, named: bool) -> Judged | None:
    """The columns that judge its answers, if it has any."""
    if options.columns:
        if not is_chat(table, options, named):
            return None
        return Judged.named(options.columns) or _ranked_among(table, options)
    judged = judged_of(_sample(table, options), named, isinstance(table, Delimited))
    return judged if judged and (judged.sides or is_chat(table, options, named)) else None


def _ranked_among(table: Table, options: AnyOptions) -> Judged | None:
    """If the answer among the named columns lists a better and a worse one."""
    names = [name.strip().lower() for name in options.columns or ()]
    texts = [name for name in names if name not in (*SETTINGS, "history")]
    if len(texts) < 2:
        return None
    answer, is_preference = (pair_of(texts) or texts)[-1], isinstance(options, PreferenceOptions)
    sample = {name.strip().lower(): values for name, values in _sample(table, options).items()}
    if (is_preference or answer == "output") and are_ranked(sample.get(answer, ()), is_preference):
        return Judged(tuple(name for name in names if name != answer), (answer,))
    return None


def _ask_about_listed_answers(
    table: Table, options: Options, confirming: Mapping[str, str]
) -> list[Question]:
    """In JSON, a list of answers would be told from a text. In CSV, each of them would carry loss."""
    sample = _sample(table, options) if isinstance(table, Delimited) else {}
    read = {name.strip().lower(): name for name in sample if name in confirming["columns"].split(",")}
    if not (pair := pair_of(read)) or not are_listed(values := sample[read[pair[1]]]):
        return []
    text = f"The column {read[pair[1]]} holds lists of texts. Is each list one answer, as it is written?"
    answers = [confirming]
    if are_ranked(values, json_too=True):
        text += " Or does it hold a better answer and then a worse one?"
        answers.append({**confirming, "kind": "preference"})
    else:
        answers.append({**confirming, "kind": "table"})
    return [Question(text, answers, "choose-columns", table.file.name)]


class _Columns(NamedTuple):
    """Of one file. A nested column goes by its outermost name."""

    file: str
    names: tuple[str, ...]
    read: tuple[str, ...]
    #: Those that are not read, but could be data.
    rest: tuple[str, ...]
    known: tuple[str, ...]
    #: Those of `rest` that hold nothing but text.
    texts: tuple[str, ...]
    splitting: Literal["whitespace", "character"]


def _judge(table: Table, options: AnyOptions, judged: Judged | None, cast: Cast) -> _Columns:
    sample = _sample(table, options)
    wanted = {name.lower() for name in options.columns or (judged.names if judged else ())}
    # Where a key of an object is named, its other keys are columns too.
    opened = {name.partition(".")[0] for name in sample if "." in name and name.lower() in wanted}
    outer = {name: name if isinstance(table, Delimited) else name.partition(".")[0] for name in sample}
    tops = {name: name if top in opened else top for name, top in outer.items()}
    names = tuple(dict.fromkeys(tops.values()))
    read = [name for name in names if name.strip().lower() in wanted] or _usual_columns(
        sample, tops, cast.turns
    )
    inner = [name for name in sample if tops[name] in read]
    rest = [tops[name] for name in (other_prose if cast.speakers else leftovers)(sample, inner)]
    if judged and judged.sides:
        rest = [name for name in rest if not is_repeated(sample, name, judged.sides[0])]
    keys, prose = unread_keys(table, UnreadKeys(options.columns, judged, cast.speakers, cast.turns))
    plain = tuple(name for name in rest if name in sample and column_type(name, sample[name]) == "text")
    rest += prose
    # A later row may be in any other form that is read.
    forms = (*LISTS, *SETTINGS, "history", *chat_columns([*read, "input", "context"]))
    known = tuple(
        dict.fromkeys([*map(tops.__getitem__, judged_columns(sample)), *read, *opened, *forms, *keys])
    )
    said = (sample[n] for n in inner if tops[n].lower() not in (*SETTINGS, *VERDICTS) and n not in keys)
    texts = (max(map(as_cell, row), key=len)[:500] for row in zip(*said, strict=False))
    # A file that holds no chat at all has each of its rows rejected.
    asked = () if options.columns or not read else tuple(dict.fromkeys(rest))
    known = known if read else (*known, *names)
    return _Columns(table.file.name, names, tuple(read), asked, known, plain, splitting_for(texts))


def _usual_columns(sample: Sample, tops: Mapping[str, str], turns: str | None) -> list[str]:
    """Rows that hold no list of turns are read by their other columns."""
    names = list(dict.fromkeys(tops.values()))
    read = chat_columns(names, turns)
    rows = max(map(len, sample.values()), default=0)
    others = chat_columns([name for name in names if name not in read])
    if read and others and min(_filled(sample, tops, columns[0]) for columns in (read, others)) < rows:
        read += others
    return read


def _filled(sample: Sample, tops: Mapping[str, str], column: str) -> int:
    return max(sum(value is not None for value in sample[name]) for name in sample if tops[name] == column)


def _sample(table: Table, options: AnyOptions) -> Sample:
    if isinstance(table, Conll) and not options.columns:
        return {}  # It holds no turns, and is slow to sample.
    try:
        sample = table.sample()
        tops = {name.partition(".")[0].strip().lower() for name in sample}
        later = [name for name in options.columns or () if name.lower() not in tops]
        return with_named(table, sample, later)[0]
    except DataError:
        return {}  # Reading, or the table kind, says what is wrong with it.


def is_chat(table: Table, options: AnyOptions, named: bool) -> bool:
    found = _sample(table, options)
    if options.columns:
        tops = {part.strip().lower() for name in found for part in (name, name.partition(".")[0])}
        return {name.lower() for name in options.columns} <= tops
    sample = {name.strip().lower(): values for name, values in common(found).items()}
    if not named and "input_ids" in sample:
        return False
    cells = (str(cell) for name in (*LISTS, "prompt") for cell in sample.get(name, ())[:5])
    if any(map(_TURNS.fullmatch, sample)) or any(map(WRITTEN_TURNS.match, cells)):
        return True
    # Only a conversation has a system prompt.
    has_system = not sample.keys().isdisjoint(SYSTEMS)
    if pair_of(sample, named or has_system) is not None or (named and any(name in LISTS for name in sample)):
        return True
    return bool(found) and is_plainly_chat(table, found, named)
