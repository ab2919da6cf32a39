"""The label of each control, and the messages of `loaders` put in those words.

"max_tokens=8 cannot hold one row of pack=64" becomes "“Budget” (8) cannot hold one row of “Pack into…".
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from app import uploads
from loaders.analysis.padding import REASONS
from loaders.batching.settings import Batching, to_dict
from loaders.core import DataError
from loaders.core.phrases import Phrase, option
from loaders.core.spelling import listed
from loaders.core.values import hints
from loaders.kinds.registry import KINDS

#: The label and the help of each batch setting. One that is missing here still gets a control.
BATCHING = {
    "batch_size": ("Batch size", "Rows in a batch. Beside a budget, the most rows."),
    "max_tokens": ("Budget", "The most tokens or frames in a batch, padding included: rows × width."),
    "buckets": (
        "Buckets",
        "A count such as `10` searches for the boundaries with the least padding. "
        "A list such as `20, 40` gives them, and `20,` gives one. "
        "A length on a boundary goes to the bucket above.",
    ),
    "by": ("Length to bucket by", "With two fields, examples are grouped and packed by both lengths."),
    "max_length": (
        "Length cap",
        "Longer examples are left out. To cut them short instead, set “Truncate to”.",
    ),
    "pad_to_multiple": ("Pad to a multiple of", "Rounds each batch's width up, as tensor cores like it."),
    "pack": (
        "Pack into rows of",
        "Lays whole examples end to end in rows of this length, in place of buckets.",
    ),
    "max_recurrence": (
        "Most recurrence",
        "Pad as little as possible while at most this share of batch mates meet again in the next epoch. "
        "Type `0.01` or `1%`.",
    ),
    "cost": (
        "Cost of a batch",
        "What the search for buckets minimises: cells, or width squared as in attention.",
    ),
    "shuffle": ("Shuffle", "A new order in each epoch."),
    "drop_last": ("Drop short last batches", "Leaves out each bucket's last batch if it has room to spare."),
    "fixed_shapes": (
        "Fixed shapes",
        "One shape for each bucket, rows included, so that XLA compiles once for it.",
    ),
    "shortest_first": ("Shortest first", "Runs the first epoch from short examples to long ones."),
}

TOKENIZER_HELP = (
    "Pick one, or type a Hugging Face name, or the path of a model's folder, a `tokenizer.json` or a "
    "SentencePiece model."
)

#: The same for the reading options whose names do not say enough.
OPTIONS = {
    "files": ("Files", "Only these are read. Pick some, or type a pattern such as `train*`."),
    "header": ("Header", "Whether the first row names the columns. Without one, they are numbered from 1."),
    "sheet": ("Sheet", "The one to read, of a workbook that has several."),
    "rows": ("Rows from", "In JSON, the list whose items are the rows. In XML, the element that is a row."),
    "lines_per_row": ("Lines per row", "In text that comes in records, how many lines each has."),
    "where": ("Rows where", "A column and its value, such as `split=train`, or `all`."),
    "split_column": ("Split column", "The column whose values are the splits, or `none` to read all as one."),
    "holdout": (
        "Share to hold out",
        "Cuts a dev split from the training split, by a hash of each row's content. Type `0.02` or `2%`.",
    ),
    "holdout_by": ("Hold out by", "A column, such as the speaker, whose equal values stay on one side."),
    "delimiter": ("Delimiter", "What stands between columns. Pick one, or type any mark."),
    "features": (
        "Features",
        "What batches carry of the audio: log mel filter banks, the original recipe's MFCCs, or samples.",
    ),
    "num_mels": ("Mel bins", "The width of an fbank frame."),
    "sample_rate": ("Sample rate", "In Hz. Audio at any other rate is resampled."),
    "audio_root": ("Audio folder", "The folder that the manifest's paths start from."),
    "audio_rate": ("Rate of the audio", "In Hz, for a manifest that counts samples and has no audio here."),
    "transcript": ("Transcript column", "The column of what is said, where its name does not tell."),
    "decode_hours": (
        "Hours to decode",
        "The checks decode a sample of this much audio. Of the rest, they read each header and each end.",
    ),
    "stride": ("Stride", "The model divides the frames by this before CTC."),
    "subsampling": (
        "Subsampling",
        "A formula for the frames that the model leaves of T before CTC, such as `((T - 1) // 2 - 1) // 2`.",
    ),
    "first": ("First item of", "Columns that list alternatives, such as references. Only the first is read."),
    "pair": ("Translation pair", "The source's column and the target's, to check them as a translation."),
    "source": ("Source", "A column, files, or the language tag in their names."),
    "target": ("Target", None),
    "source_vocab": ("Source vocabulary", None),
    "target_vocab": ("Target vocabulary", None),
    "vocab": ("Vocabulary", None),
    "vocab_format": (
        "Vocabulary format",
        "Whose ids the vocabulary gets: by line, by the number after each token, or as a tool gives them.",
    ),
    "kb": ("Knowledge base", None),
    "entities": ("Entity list", None),
    "per_answer": ("One example per answer", None),
    "clauses": ("Cut into clauses", "Each clause becomes an example, and so does the whole sentence."),
    "min_length": ("Least length", None),
    "max_length": ("Greatest length", None),
    "separator": ("Line separator", "The token that ends each line."),
    "label": (
        "Label column",
        "The column that gives each row one class or score. Choose `none` for no label.",
    ),
    "unlabelled": (
        "Mark for no label",
        "Besides a blank cell. By default -1, unless that is a value. Type `none` to keep -1 as a class.",
    ),
    "length": ("Length column", "For a manifest: the column that gives each example's length."),
    "tokenizer": ("Tokenizer", TOKENIZER_HELP),
    "source_cell": ("Source cell", "Where TABs part this side's lines: the cell to read, from 1, or `all`."),
    "target_cell": ("Target cell", "Where TABs part this side's lines: the cell to read, from 1, or `all`."),
    "source_tokenizer": ("Source tokenizer", "In place of “Tokenizer”, for this side."),
    "target_tokenizer": ("Target tokenizer", "In place of “Tokenizer”, for this side."),
    "vocab_size": (
        "Vocabulary size",
        "Keeps the most frequent tokens of the training split. Special ones count.",
    ),
    "truncate": (
        "Truncate to",
        "Cuts longer examples to this many tokens. An end mark that was added is kept.",
    ),
    "window": (
        "Window",
        "Cuts longer rows into several examples of at most this many tokens. No token is lost.",
    ),
    "prefix": (
        "Prefix",
        "Text before each source, such as `translate English to German: `. A space at its end counts.",
    ),
    "template": (
        "Chat template",
        "A file, or Jinja itself, which links leave out. By default the tokenizer's own, or a plain one.",
    ),
    "assistant": (
        "Assistant",
        "Where turns have no roles: the speaker who answers. Type `first` or `second` to go by who begins.",
    ),
    "turn_columns": (
        "Turn columns",
        "In a table with a turn in each row: the columns of the dialogue's id, the speaker and the text.",
    ),
    "loss": ("Loss on", "The assistant's turns with their end marks, or all tokens."),
    "encoding": ("Text encoding", "Pick one, or type any name that Python knows. GBK files need `gb18030`."),
}

#: The label of a blend's `total`.
EPOCH_SIZE = "Epoch size"

NO_BATCH_ADVICE = "Raise the limits in the sidebar, or keep short last batches."

Controls = Mapping[str, tuple[str, str | None]]


def control(name: str, controls: Controls) -> tuple[str, str | None]:
    """The label and the help of a setting, from `BATCHING` or `OPTIONS`."""
    return controls.get(name, (name.replace("_", " ").capitalize(), None))


def of_batching(message: object) -> str:
    """A message about the batch settings, as the app says it."""
    return _in_labels(message, _reading_labels() | _batching_labels())


def dropped_label(reason: str, count: int) -> str:
    return of_batching(f"{count:,} " + REASONS[reason])


def of_reason(reason: str) -> str:
    """A reason in a ledger. That of a plan is the bare name of a batch setting."""
    return of_batching(option(reason)) if reason in REASONS else of_reading(reason)


def of_reading(message: object) -> str:
    """A message about the data or its reading options, as the app says it."""
    labels = _reading_labels()
    if isinstance(message, DataError) and message.choices:
        controls = [f"“{labels[name]}”" for name in message.choices if name in labels]
        return f"{of_question(message)} Choose with {listed(controls)}." if controls else of_question(message)
    return _in_labels(message, _batching_labels() | labels)


def of_question(error: DataError) -> str:
    """Without the advice on what to type, if it has choices: the controls stand for that."""
    if not error.choices:
        return of_reading(error)
    return of_reading(replace(error.finding, message=error.cause))


def describe(batching: Batching, names: list[str] | None = None) -> str:
    """`Batch size: 32; Shuffle: off`. By default, the settings that are not at their defaults."""

    def shown(value: object) -> str:
        if isinstance(value, tuple):
            return ", ".join(map(str, value))
        return ("on" if value else "off") if isinstance(value, bool) else str(value or "none")

    shown_names = to_dict(batching) if names is None else names
    return "; ".join(
        f"{control(name, BATCHING)[0]}: {shown(getattr(batching, name))}" for name in shown_names
    )


@cache
def _batching_labels() -> dict[str, str]:
    return {name: control(name, BATCHING)[0] for name in hints(Batching)} | {"total": EPOCH_SIZE}


@cache
def _reading_labels() -> dict[str, str]:
    names = ["kind", *(name for kind in KINDS.values() for name in hints(kind.options))]
    return {name: control(name, OPTIONS)[0] for name in names}


def _in_labels(message: object, labels: Mapping[str, str]) -> str:
    text = str(message)
    return uploads.without_folder(text.labelled(labels) if isinstance(text, Phrase) else text)
