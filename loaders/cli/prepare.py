"""`batchlens prepare`: raw files to the formats that training reads."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import loaders.prepare
from loaders.cli.common import (
    JsonOption,
    NoReviewOption,
    ReviewOption,
    SchedulerOption,
    WorkersOption,
    chosen_review,
    console,
    literal,
    progress_bar,
)
from loaders.core.spelling import count_of
from loaders.io.addresses import as_path
from loaders.prepare.account import BLANK, PLACES_KEPT, Account

prepare = typer.Typer(help="Turn raw files into a corpus to review and train on.", no_args_is_help=True)

_PLACES_SHOWN = 3
_TOKENIZERS = "character (the default), whitespace, a tokenizer.json, SentencePiece or a model's name."

TextSource = Annotated[Path, typer.Argument(metavar="SOURCE", help="A text file, or a folder of them.")]
Out = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write to.")]
Encoding = Annotated[str | None, typer.Option(help="The text's encoding, if not UTF-8: gb18030, cp1252...")]
Seed = Annotated[int, typer.Option(help="The same input and seed give the same bytes.")]


class _Truth(StrEnum):
    TRUE = "True"
    FALSE = "False"


#: The original recipe's flags where ours differ. Any flag may have underscores in place of dashes.
_ORIGINAL = {
    "--tmp-dir": "--folder",
    "--data-dir": "--out",
    "--source-train-files": "--source",
    "--target-train-files": "--target",
    "--source-dev-files": "--dev-source",
    "--target-dev-files": "--dev-target",
    "--source-vocab-size": "--vocab-size",
    "--onevocab": "--shared-vocab",
}
_SWITCHES = ("--subword", "--token", "--shared-vocab")


class _OriginalFlags(TyperCommand):
    """Takes the recipe's spellings too. Its switches are followed by True or False; alone, they mean True."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        respelt = []
        for word, following in zip(args, [*args[1:], "-"], strict=False):
            flag, equals, value = word.partition("=")
            if flag.startswith("--"):
                flag = flag.replace("_", "-")
                flag = _ORIGINAL.get(flag, flag)
            alone = flag in _SWITCHES and not equals and following.startswith("-")
            respelt.append(f"{flag}=True" if alone else flag + equals + value)
        return super().parse_args(ctx, respelt)


def _files(help: str) -> Any:
    return typer.Option(metavar="FILES", help=f"{help} Separate several by commas.")


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def _switch(help: str) -> Any:
    return typer.Option(case_sensitive=False, metavar="[True|False]", help=help)


@prepare.command(cls=_OriginalFlags, no_args_is_help=True)
def translation(
    source: Annotated[list[str], _files("Source text to train on.")],
    target: Annotated[list[str], _files("Its translation, line by line.")],
    out: Out,
    dev_source: Annotated[list[str] | None, _files("Source text for the dev shard.")] = None,
    dev_target: Annotated[list[str] | None, _files("Its translation.")] = None,
    folder: Annotated[Path, typer.Option(metavar="DIR", help="What those names are relative to.")] = Path(),
    subword: Annotated[_Truth | None, _switch("Subword vocabularies: the default.")] = None,
    token: Annotated[_Truth | None, _switch("Vocabularies of whole tokens.")] = None,
    shared_vocab: Annotated[_Truth | None, _switch("One vocabulary for both sides.")] = None,
    vocab_size: Annotated[int, typer.Option(help="The size of the source vocabulary.")] = 32_000,
    target_vocab_size: Annotated[int | None, typer.Option(help="The source's by default.")] = None,
    num_shards: Annotated[int, typer.Option(help="How many train shards to write.")] = 100,
    shuffle: Annotated[bool, typer.Option(help="Shuffle each shard.")] = True,
    seed: Seed = 0,
    encoding: Encoding = None,
    review: ReviewOption = None,
    no_review: NoReviewOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Parallel text to vocabularies and shuffled shards of ids.

    The original recipe's flags work too, such as --tmp_dir, --data_dir, --source_train_files and --onevocab.
    """
    if subword is not None and subword == token:
        raise ValueError(f"--subword and --token are both {subword}. Make exactly one of them True.")

    def paths(lists: Sequence[str] | None) -> list[Path]:
        # A file's own name may hold a comma.
        names = (
            name
            for text in lists or ()
            for name in ([text] if (folder / text).is_file() else text.split(","))
        )
        paths = (as_path(name.strip()).expanduser() for name in names if name.strip())
        return [path if path.is_absolute() else as_path(folder) / path for path in paths]

    _run(
        loaders.prepare.translation,
        as_json,
        source=paths(source),
        target=paths(target),
        out=out,
        dev_source=paths(dev_source),
        dev_target=paths(dev_target),
        vocab_type="token" if token == _Truth.TRUE or subword == _Truth.FALSE else "subword",
        source_vocab_size=vocab_size,
        target_vocab_size=target_vocab_size,
        shared_vocab=shared_vocab == _Truth.TRUE,
        num_shards=num_shards,
        shuffle=shuffle,
        seed=seed,
        encoding=encoding,
        review=review,
        no_review=no_review,
        workers=workers,
        scheduler=scheduler,
    )


@prepare.command(no_args_is_help=True)
def speech(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A corpus's folder, or a manifest.")],
    out: Out,
    features: Annotated[str | None, _option("NAME", "fbank, mfcc or waveform.")] = None,
    num_mels: Annotated[int | None, _option("N", "The bins of fbank. 80 by default.")] = None,
    sample_rate: Annotated[int | None, _option("HZ", "Resample to this rate. 16000 by default.")] = None,
    audio_root: Annotated[str | None, _option("DIR", "Where the manifest's paths start from.")] = None,
    tokenizer: Annotated[str | None, _option("NAME", _TOKENIZERS)] = None,
    vocab_size: Annotated[int | None, _option("N", "Cap the vocabulary that is built.")] = None,
    vocab: Annotated[str | None, _option("FILE", "A vocabulary that fixes the labels' ids.")] = None,
    vocab_format: Annotated[str | None, _option("NAME", "How that file gives its ids.")] = None,
    transcript: Annotated[str | None, _option("COLUMN", "The column of transcripts.")] = None,
    files: Annotated[str | None, _files("Read only these names or globs of the folder.")] = None,
    header: Annotated[bool | None, typer.Option(help="Whether the first row names the columns.")] = None,
    delimiter: Annotated[str | None, _option("MARK", "What stands between the columns.")] = None,
    encoding: Encoding = None,
    review: ReviewOption = None,
    no_review: NoReviewOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audio with transcripts to TFRecords of features and labels.

    Takes LibriSpeech, NeMo, Lhotse, Kaldi, fairseq, Common Voice and LJSpeech. Stores fbank by default.

    But LibriSpeech with no option from --features to --delimiter gives the recipe's 13 MFCCs and A to Z.
    """
    _run(loaders.prepare.speech, **locals())


@prepare.command(no_args_is_help=True)
def pinyin(
    source: TextSource,
    out: Out,
    encoding: Encoding = None,
    review: ReviewOption = None,
    no_review: NoReviewOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Chinese sentences to zh.tsv, read in context, and both keyboards' vocabularies."""
    _run(loaders.prepare.pinyin, **locals())


@prepare.command(no_args_is_help=True)
def lm(
    source: TextSource,
    out: Out,
    vocab_size: Annotated[int | None, typer.Option(help="Keep this many tokens. All by default.")] = None,
    separator: Annotated[str, typer.Option(help="The token that ends a line.")] = "<eos>",
    holdout: Annotated[
        float, typer.Option(help="The share for dev and for test, if files name no split.")
    ] = 0.05,
    seed: Seed = 0,
    encoding: Encoding = None,
    review: ReviewOption = None,
    no_review: NoReviewOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Raw text to split files, token2id.txt and the frequency files."""
    _run(loaders.prepare.lm, **locals())


def _run(
    work: Callable[..., Account], as_json: bool, review: Path | None, no_review: bool, **arguments: Any
) -> None:
    """A command's options have the names of its function's arguments."""
    with progress_bar() as progress:
        account = work(progress=progress, review=chosen_review(review, no_review), **arguments)
    if as_json:
        print(json.dumps(_as_json(account), indent=1))
    else:
        console.print(literal("\n".join(_as_lines(account))))


def _as_json(account: Account) -> dict[str, Any]:
    return {
        "format": 1,
        "folder": str(account.folder),
        "files": account.files,
        "splits": {
            split: {"in": ledger.read, "out": ledger.used, "left_out": ledger.dropped}
            for split, ledger in account.splits.items()
        },
        "places": [asdict(place) for place in account.places],
        "notes": account.notes,
    } | ({"corrected": account.corrected} if account.corrected else {})


def _as_lines(account: Account) -> list[str]:
    lines = [f"Wrote {count_of(len(account.files), 'file')} to {account.folder}", str(account)]
    if len(account.splits) > 1:
        lines += [
            f"  {split}: {ledger.read:,} in, {ledger.used:,} out" for split, ledger in account.splits.items()
        ]
    for reason, count in account.left_out.items():
        if reason != BLANK:
            places = [place for place in account.places if place.reason == reason][:_PLACES_SHOWN]
            lines += [f"Left out, {reason}:", *(f"  {place}" for place in places)]
            if count > len(places):
                lines.append(f"  and {count - len(places):,} more; --json lists up to {PLACES_KEPT:,}")
    return [*lines, *account.notes]
