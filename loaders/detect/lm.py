"""Running text, with a sentence or a paragraph on each line; or else a table of documents."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from loaders.core import Question
from loaders.core.spelling import listed, quote
from loaders.detect.columns import splitting_for
from loaders.detect.containers import is_plain_text
from loaders.detect.documents import is_misnamed_text, is_table, locate_documents, specify_documents
from loaders.detect.file_index import index_of
from loaders.detect.file_questions import patterns_of, size_of
from loaders.detect.file_roles import file_role, without_aids
from loaders.detect.foreign import MARKUP_ENDINGS
from loaders.detect.keys import find_keys
from loaders.detect.layout import Layout, Resolved, first_of_training, standing
from loaders.detect.prose import is_address_list, unlike_prose
from loaders.detect.records import find_records
from loaders.detect.samples import filter_files, first_lines, judge_shards, once, sampled
from loaders.detect.sniffing import has_cells_of_several_lines
from loaders.detect.splits import group_splits, named_split, split_files, without_split
from loaders.detect.vocabs import find_vocab, with_separators
from loaders.formats.lines import Lines
from loaders.io.access import folder_of, option_path, plain_name, stored_names
from loaders.io.listing import Listing
from loaders.kinds.lm.options import Options
from loaders.kinds.lm.read import SEPARATOR
from loaders.kinds.spec import Spec
from loaders.tokenizers import BUILT_IN

_MANY = 10
_LINES = "lines"
#: A corpus often lies beside the paper about it.
_PAPERS = (".pdf", ".doc", ".docx")
_ANSWERS = ({"kind": "lm"}, {"kind": "table"})


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    """A table holds documents only if the user says so. Otherwise it is of the table kind."""
    folder = folder_of(listing.path)
    beside = (folder / name for name in stored_names("token2id.txt"))
    vocab = next((file for file in beside if file.is_file()), None)
    marked = vocab is not None
    if options.vocab is not None:
        vocab = option_path(listing.root, options.vocab, "vocabulary file")
    lines = _locate_lines(listing, options, named, vocab, marked)
    if not named:
        return lines
    taken = [*(lines.files if lines else ()), *([vocab] if vocab else ())]
    documents = locate_documents(listing.without(taken), options)
    if documents is None or (lines and _comes_first(lines, documents)):
        return lines
    return replace(documents, extras={**documents.extras, **({"vocab": vocab} if vocab else {})})


def _comes_first(lines: Layout, documents: Layout) -> bool:
    """Text that is named as splits is the corpus, however large a table that is named alike may be."""
    ours, theirs = standing(lines), standing(documents)
    return ours > theirs or (any(map(named_split, lines.splits)) and ours[:-1] == theirs[:-1])


def _locate_lines(
    listing: Listing, options: Options, named: bool, vocab: Path | None, marked: bool
) -> Layout | None:
    """It is `marked` if a token2id.txt lies beside it."""
    path = listing.path
    files = [file for file in without_aids(listing.files(), listing) if file != vocab or file == path]
    if listing.is_folder or not named:
        files = [
            f for f in files if file_role(f) in ("text", "aid") or (named and is_misnamed_text(f, options))
        ]
        files = files if named else filter_files(files, lambda file: is_plain_text(file, options.encoding))
    if named and listing.is_folder and not listing.patterns:
        files = [file for file in files if file.suffix.lower() not in _PAPERS]
        files = [file for file in files if not plain_name(file).lower().endswith(MARKUP_ENDINGS)] or files
    sources = _address_lists(files, listing, options)
    files = split_files([file for file in files if file not in sources], listing)
    if named:
        files = filter_files(files, lambda file: not is_table(file, options))
    # train.article beside train.title are two sides of something, not one text.
    stems = [name.stem for name in (Path(plain_name(file)) for file in files) if _is_tag(name.suffix[1:])]
    paired = len(set(stems)) < len(stems)
    if not files or (paired and not named):
        return None
    # A split's sibling is read with it, whatever it holds.
    patterns = {without_split(file.name) for file in files if named_split(file.name)}
    siblings = [file for file in listing.files() if patterns and without_split(file.name) in patterns]
    odd = judge_shards(
        [] if named or marked else [*files, *siblings],
        lambda file: _ask_about_prose(file, files, listing, options),
    )
    doubts = {file: question for file, question in odd.items() if question}
    questions, notes = tuple(doubts.values())[:1], list[str]()
    if doubts and _are_few_among(list(doubts), files):
        names = listed([listing.name(file) for file in doubts])
        notes.append(f"Read as running text like the other files, although it may be no prose: {names}.")
        questions = ()
    if not (named or marked) and listing.is_folder and (question := _ask_about_audio(files, listing)):
        questions = (question,)
    extras = {} if vocab is None else {"vocab": vocab}
    layout = Layout(
        group_splits(files, path),
        extras,
        _LINES,
        confident=marked,
        notes=tuple(notes),
        questions=questions,
        complete=marked,
        variants=sources,
    )
    if not marked and (index := index_of(files, listing, options)):
        note = f"{listing.name(index)} lists these {len(files)} texts, so they are read as one split."
        return replace(
            layout,
            splits={"train": tuple(files)},
            variants=(*sources, index),
            grouped=True,
            notes=(*notes, note),
        )
    return layout


def _address_lists(files: list[Path], listing: Listing, options: Options) -> tuple[Path, ...]:
    """Beside texts, these say where the texts came from."""
    if listing.patterns or len(files) < 2:
        return ()
    unnamed = [file for file in files if not named_split(file.name)]
    lists = filter_files(unnamed, lambda file: is_address_list(first_lines(file, options.encoding)))
    return tuple(lists) if len(lists) < len(files) else ()


def _are_few_among(odd: list[Path], files: list[Path]) -> bool:
    """Whether they are a small part of many files with their ending, and none is a split."""
    if not set(odd) <= set(files) or any(named_split(file.name) for file in odd):
        return False
    alike = [file for file in files if file.suffix == odd[0].suffix]
    is_small = _MANY * len(odd) <= len(alike) and _MANY * size_of(odd) <= 2 * size_of(alike)
    return is_small and set(odd) <= set(alike)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    if layout.form != _LINES:
        spec, questions = specify_documents(layout, listing, options)
    else:
        spec, questions = _specify_lines(layout, options), []
    vocab = layout.extras.get("vocab")
    # A file that only lies beside the text gives way to the user's own choice.
    if vocab and options.tokenizer in (None, *BUILT_IN) and (options.vocab or options.vocab_size is None):
        found, of_vocab = find_vocab(sampled(vocab), options.encoding, options.vocab_format)
        of_vocab = [with_separators(each, found, options.separator, SEPARATOR) for each in of_vocab]
        return replace(spec, vocabs={"vocab": found}, splitting={}), [*questions, *of_vocab]
    return replace(spec, aids={"unused vocab": sampled(vocab)} if vocab else {}), questions


def _specify_lines(layout: Layout, options: Options) -> Spec:
    encoding = options.encoding
    splits = {s: tuple(Lines(sampled(f), encoding) for f in files) for s, files in layout.splits.items()}
    samples = (first_lines(file, encoding) for file in first_of_training(layout.splits))
    return Spec("lm", options, splits, splitting={"targets": splitting_for(*samples)})


def _ask_about_prose(file: Path, files: list[Path], listing: Listing, options: Options) -> Question | None:
    """About one of the `files` that would be read."""
    lines = first_lines(file, options.encoding)
    why, readings = unlike_prose(file, lines, not options.tokenizer), list(_ANSWERS)
    if why and (records := find_records(lines)):
        # Any text can be cut into records, so the answer must leave out the others.
        others = {each for each in listing.files() if file_role(each) == "text"} - set(files)
        chosen = (
            {"files": ",".join(patterns_of(map(listing.name, files)))}
            if others and not listing.patterns
            else {}
        )
        readings = [
            *(answer | chosen for answer in records.answers),
            *_ANSWERS[: 1 if records.answers else 2],
        ]
    elif keys := once(find_keys, file, options.encoding):
        key = f"its {keys.table.names[0]}, such as {quote(keys.table.sample()[keys.table.names[0]][0])}"
        why = f"{why or 'each line has a key'}. As a table, a line's text is read without {key}"
        readings.reverse()
    elif why and has_cells_of_several_lines(lines):
        readings.reverse()
    if not why:
        return None
    text = f"Is this running text, or a table? It may be no prose: {why}."
    return Question(text, _ANSWERS, "ambiguous-kind", listing.name(file), 1, readings)


def _is_tag(suffix: str) -> bool:
    return suffix.isalpha() and named_split(suffix) is None


def _ask_about_audio(files: list[Path], listing: Listing) -> Question | None:
    stems = {file.name.partition(".")[0] for file in files}
    if recording := next((name for name in listing.audio() if name.partition(".")[0] in stems), None):
        text = (
            f"These seem to be transcripts, with a file for each recording such as {recording}. Speech needs "
            "a manifest, with a row for each. Should only the text be read, as running text?"
        )
        return Question(text, [{"kind": "lm"}], "ambiguous-kind", str(listing.path))
    return None
