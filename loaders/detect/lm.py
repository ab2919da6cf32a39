"""Running text, with a sentence or a paragraph on each line."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from operator import itemgetter
from pathlib import Path

from loaders.core import DataError, Question
from loaders.detect.columns import splitting_for
from loaders.detect.containers import is_plain_text
from loaders.detect.file_roles import file_role, without_aids
from loaders.detect.layout import Layout, Resolved
from loaders.detect.prose import unlike_prose
from loaders.detect.samples import filter_files, first_lines, judge_shards, sampled
from loaders.detect.splits import group_splits, named_split, split_files, without_split
from loaders.detect.vocabs import find_vocab, with_separators
from loaders.formats.lines import Lines
from loaders.io.access import folder_of, option_path, plain_name, stored_names
from loaders.io.listing import Listing
from loaders.io.workbooks import is_sheet
from loaders.kinds.lm.options import Options
from loaders.kinds.lm.read import SEPARATOR
from loaders.kinds.spec import Spec
from loaders.tokenizers import BUILT_IN

_ANSWERS = ({"kind": "lm"}, {"kind": "table"})


def locate(listing: Listing, options: Options, named: bool) -> Layout | None:
    path, folder = listing.path, folder_of(listing.path)
    beside = (folder / name for name in stored_names("token2id.txt"))
    vocab = next((file for file in beside if file.is_file()), None)
    marked = vocab is not None
    if options.vocab is not None:
        vocab = option_path(listing.root, options.vocab, "vocabulary file")
    files = [file for file in without_aids(listing.files(), listing) if file != vocab or file == path]
    if listing.is_folder or not named:
        files = [file for file in files if file_role(file) in ("text", "aid")]
        files = files if named else filter_files(files, lambda file: is_plain_text(file, options.encoding))
    files = split_files(files, listing)
    if book := next((file for file in files if is_sheet(sampled(file))), None):
        cause = "A workbook holds cells, not running text. Open it as a table."
        raise DataError(cause, listing.name(book), code="unsupported-format")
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
        lambda file: unlike_prose(file, first_lines(file, options.encoding), not options.tokenizer),
    )
    questions = tuple(
        Question(
            f"Is this running text, or a table? It may be no prose: {why}.",
            _ANSWERS,
            "ambiguous-kind",
            listing.name(file),
            1,
        )
        for file, why in islice(filter(itemgetter(1), odd.items()), 1)
    )
    if not (named or marked) and listing.is_folder and (question := _ask_about_audio(files, listing)):
        questions = (question,)
    extras = {} if vocab is None else {"vocab": vocab}
    return Layout(group_splits(files, path), extras, confident=marked, questions=questions, complete=marked)


def specify(layout: Layout, listing: Listing, options: Options, named: bool) -> Resolved:
    encoding = options.encoding
    splits = {s: tuple(Lines(sampled(f), encoding) for f in files) for s, files in layout.splits.items()}
    spec, vocab = Spec("lm", options, splits), layout.extras.get("vocab")
    # A file that only lies beside the text gives way to the user's own choice.
    if vocab and options.tokenizer in (None, *BUILT_IN) and (options.vocab or options.vocab_size is None):
        found, questions = find_vocab(sampled(vocab), encoding, options.vocab_format)
        questions = [with_separators(each, found, options.separator, SEPARATOR) for each in questions]
        return replace(spec, vocabs={"vocab": found}), questions
    splitting = {"targets": splitting_for(first_lines(layout.files[0], encoding))}
    return replace(spec, splitting=splitting, aids={"unused vocab": sampled(vocab)} if vocab else {}), []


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
