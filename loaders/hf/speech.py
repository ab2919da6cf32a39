"""A loader's batch of waveforms as the keyword arguments of Whisper, or of a CTC model such as wav2vec2.

The model's own feature extractor is given each row's real samples. The labels are the corpus's ids, between
the special tokens that the processor's tokenizer puts around a text. For Whisper in English:

    tokenizer   <|startoftranscript|> <|en|> <|transcribe|> <|notimestamps|> Hello <|endoftext|>
    labels                            <|en|> <|transcribe|> <|notimestamps|> Hello <|endoftext|> -100 -100

The model puts the start token before its decoder's inputs itself. Its padding id is also its end token, so
only the lengths tell which labels are padding.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from loaders.batching.stream import RankBatches
from loaders.core import Corpus, Field
from loaders.core.arrays import BoolArray
from loaders.core.field import IGNORED
from loaders.core.phrases import warn
from loaders.core.spelling import count_of, quote, visible
from loaders.hf.evaluation import planned_rows
from loaders.hf.inputs import Tensors
from loaders.kinds.utterances import min_ctc_frames

_TRIED_ROWS = 100
_WINDOW, _HOP = 400, 160  # samples in a frame of w2v-BERT's extractor, and from one frame to the next


def is_whisper(model: Any) -> bool:
    return "WhisperForConditionalGeneration" in _class_names(model)


def is_ctc(model: Any) -> bool:
    """Of wav2vec2's family, whose members all count their frames with this method."""
    is_named = any(name.endswith("ForCTC") for name in _class_names(model))
    return is_named and hasattr(model, "_get_feat_extract_output_lengths")


def _class_names(model: Any) -> list[str]:
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model  # PEFT
    return [cls.__name__ for cls in type(inner).__mro__]


@dataclass(frozen=True)
class SpeechInputs:
    """A DataLoader's `collate_fn`."""

    extractor: Any
    #: The ids before and after each transcript.
    before: list[int]
    after: list[int]
    has_mask: bool
    dtype: Any

    @classmethod
    def of(cls, stream: RankBatches, model: Any, processor: Any) -> SpeechInputs:
        """Or say why these batches cannot train this model."""
        corpus, name = stream.corpus, type(model).__name__
        if not (is_whisper(model) or is_ctc(model)):
            raise ValueError(
                f"Speech trains Whisper, or a CTC model of wav2vec2's family, but not {name}. "
                "Use to_dataloader() in a loop of your own."
            )
        if not (hasattr(processor, "feature_extractor") and hasattr(processor, "tokenizer")):
            raise ValueError(
                f"{name} needs its processor, with both feature extractor and tokenizer. Give the Trainer "
                "processing_class=AutoProcessor.from_pretrained(...)."
            )
        if stream.batching.pack is not None:
            raise ValueError(f"{name} would hear the utterances of a packed row as one. Batch without pack.")
        extractor, tokenizer = processor.feature_extractor, processor.tokenizer
        _check_reading(corpus, processor, name)
        if is_ctc(model):
            _check_ctc(stream, model, processor)
            return cls(extractor, [], [], extractor.return_attention_mask, model.dtype)
        *before, end = tokenizer("")["input_ids"]
        if before[:1] == [model.config.decoder_start_token_id]:
            del before[0]
        _check_whisper(stream, model, processor, len(before) + 1)
        # Whisper reads the mask only to keep SpecAugment out of the padding.
        has_mask = extractor.return_attention_mask or model.config.apply_spec_augment
        return cls(extractor, before, [end], has_mask, model.dtype)

    def __call__(self, batch: Tensors) -> Tensors:
        rows = (batch["index"] >= 0).nonzero()[:, 0].tolist()  # `fixed_shapes` fills a batch with others.
        waves = [batch["feats"][row, : batch["feats_length"][row]].numpy() for row in rows]
        window = getattr(self.extractor, "n_samples", None)
        if window and (longest := max(map(len, waves))) > window:
            raise ValueError(
                f"The transform made an utterance of {longest:,} samples, but the model takes {window:,}. "
                "Set a max_length in the Batching that leaves room for it."
            )
        # Without a mask, wav2vec2's extractor would count the padding in a row's mean and variance.
        made = self.extractor(
            waves,
            sampling_rate=self.extractor.sampling_rate,
            padding="max_length" if window else "longest",
            return_attention_mask=True,
            return_tensors="pt",
        )
        main = self.extractor.model_input_names[0]
        inputs = {main: made[main].to(self.dtype)}
        if self.has_mask:
            inputs["attention_mask"] = made["attention_mask"].long()
        texts = [batch["labels"][row, : batch["labels_length"][row]].tolist() for row in rows]
        marked = [[*self.before, *text, *self.after] for text in texts]
        width = max(1, *map(len, marked))
        return inputs | {"labels": torch.tensor([ids + [IGNORED] * (width - len(ids)) for ids in marked])}


def generation_prompt(model: Any, processor: Any) -> dict[str, str]:
    """The arguments with which Whisper generates after the tokens that its labels begin with."""
    tokenizer = getattr(processor, "tokenizer", None)
    if not _is_multilingual(model):
        return {}
    unset = [name for name in ("language", "task") if getattr(model.generation_config, name, None) is None]
    return {name: value for name in unset if (value := getattr(tokenizer, name, None))}


def _is_multilingual(model: Any) -> bool:
    return is_whisper(model) and bool(getattr(model.generation_config, "is_multilingual", False))


def _check_reading(corpus: Corpus, processor: Any, name: str) -> None:
    """One message names every option that is amiss."""
    feats, labels = corpus.fields.get("feats"), corpus.fields.get("labels")
    if feats is None or labels is None or not feats.seconds:
        raise ValueError(
            f"{name} trains on speech, but this corpus has {visible(', '.join(corpus.fields))}. "
            'Open audio and its transcripts with kind="speech".'
        )
    rate, faults = processor.feature_extractor.sampling_rate, {}
    if feats.unit != "samples":
        faults['features="waveform"'] = "Its processor takes samples, but the batches hold frames."
    elif (own := round(1 / feats.seconds)) != rate:
        faults[f"sample_rate={rate}"] = f"It takes audio at {rate:,} Hz, but the batches have {own:,} Hz."
    if why := _other_ids(labels, processor.tokenizer):
        faults[f'tokenizer="{visible(processor.tokenizer.name_or_path or "FOLDER")}"'] = why
    if faults:
        raise ValueError(
            f"This data was not read for {name}. {' '.join(faults.values())} Read it with "
            f"{' and '.join(faults)}, in loaders.load or with --set in batchlens plan. Stored records "
            "must be prepared again with those options."
        )


def _other_ids(labels: Field, tokenizer: Any) -> str | None:
    """Why the labels are not those that `tokenizer` gives. Its rules are tried on a sample of rows."""
    vocab, own = labels.vocab, tokenizer.get_vocab()
    if vocab is None or any(own.get(token) != at for at, token in enumerate(vocab.tokens) if token):
        return "The labels are not ids of its tokenizer."
    if labels.raw is None:
        return None
    for row in range(0, len(labels), len(labels) // _TRIED_ROWS + 1):
        text, ids = labels.text(row), labels[row].tolist()
        if vocab.blank_id is None:
            spellings = [text]
        else:
            # An alphabet of one case was given the text in that case.
            whole = [token for token in vocab.tokens if len(token) > 1]
            spellings = [] if any(token in text for token in whole) else [text, text.upper(), text.lower()]
        if spellings and ids not in tokenizer(spellings, add_special_tokens=False)["input_ids"]:
            return (
                f"Its tokenizer gives other ids for {quote(text)}. If you changed the tokenizer's settings, "
                "save the processor with save_pretrained, and name that folder in place of the model."
            )
    return None


def _check_whisper(stream: RankBatches, model: Any, processor: Any, marks: int) -> None:
    samples, labels = (stream.corpus.lengths(name) for name in ("feats", "labels"))
    window, rate = processor.feature_extractor.n_samples, processor.feature_extractor.sampling_rate
    _refuse_rows(
        stream,
        samples > window,
        f"Whisper takes {window / rate:g} s of audio",
        lambda row: f"lasts {samples[row] / rate:,.2f} s",
        f"Cut them into segments, or set max_length={window} in the Batching to leave them out.",
    )
    most = model.config.max_target_positions
    _refuse_rows(
        stream,
        labels + marks > most,
        f"Whisper takes {most:,} labels with its special tokens",
        lambda row: f"has {labels[row] + marks:,}",
        "Cut them into segments, or exclude them in the review.",
    )
    if _is_multilingual(model) and not (processor.tokenizer.language and processor.tokenizer.task):
        warn(
            "The processor lacks a language or a task, so the labels do too, although this Whisper generates "
            'after both. Make it with AutoProcessor.from_pretrained(..., language="en", task="transcribe").',
            stacklevel=2,
        )


def _check_ctc(stream: RankBatches, model: Any, processor: Any) -> None:
    name, config, blank = type(model).__name__, model.config, processor.tokenizer.pad_token_id
    labels = stream.corpus.fields["labels"]
    ids = labels.table_ids if labels.model_ids is None else labels.model_ids
    if config.pad_token_id != blank or ids[labels.counts > 0].max(initial=blank) >= config.vocab_size:
        raise ValueError(
            f"{name} has {config.vocab_size:,} outputs and the blank {config.pad_token_id}, which do not fit "
            f"its tokenizer. Give it vocab_size={len(processor.tokenizer)} and pad_token_id={blank}."
        )
    if config.ctc_zero_infinity:
        return
    steps = stream.corpus.lengths("feats")
    if stacked := getattr(processor.feature_extractor, "stride", None):
        steps = ((steps - _WINDOW) // _HOP + 1) // stacked
    frames = model._get_feat_extract_output_lengths(torch.tensor(steps)).clamp(min=0).numpy()
    needed = min_ctc_frames(labels)
    _refuse_rows(
        stream,
        needed > frames,
        "CTC's loss is infinite where the labels need more frames than the audio gives",
        lambda row: f"needs {needed[row]:,} and has {frames[row]:,}",
        "Exclude them in the review, or give the model ctc_zero_infinity=True to pass over them.",
    )


def _refuse_rows(
    stream: RankBatches, unfit: BoolArray, rule: str, describe: Callable[[int], str], remedy: str
) -> None:
    """Rows that the batching leaves out do not count."""
    if not unfit.any() or not len(rows := np.intersect1d(np.flatnonzero(unfit), planned_rows(stream))):
        return
    file, line = stream.corpus.place(first := int(rows[0]))
    raise ValueError(
        f"{rule}, which rules out {count_of(len(rows), 'utterance')}. The first, at {visible(file)}:{line}, "
        f"{describe(first)}. {remedy}"
    )
