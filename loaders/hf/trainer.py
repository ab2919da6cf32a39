"""Transformers' `Trainer` and `Seq2SeqTrainer`, fed by loaders."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint

from loaders.core.phrases import warn
from loaders.core.spelling import visible
from loaders.frameworks import internals
from loaders.hf import checkpoints, classifiers, probes, speech
from loaders.hf.evaluation import Evaluation, gaps_of, unsharded, with_gaps
from loaders.hf.inputs import IGNORED, Architecture, ModelInputs, Tensors, is_packed
from loaders.kinds.conversations import holds_preferences
from loaders.kinds.fields import is_unended_text
from loaders.kinds.utterances import audio
from loaders.loader import Loader

internals.require_parts("transformers", internals.TRANSFORMERS)

_LABELS = ("labels", "shift_labels")

#: Training arguments that cannot hold with a loader: the value that each must keep, and what to do instead.
_SETTLED = {
    "auto_find_batch_size": (False, "Set batch_size or max_tokens in the Batching"),
    "dataloader_drop_last": (False, "Set drop_last in the Batching"),
    "dataloader_in_order": (True, "Leave it out"),
    "train_sampling_strategy": ("random", "Set buckets or shuffle in the Batching"),
}


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """`transformers.Trainer` with `train_loader` and `eval_loader` in place of datasets and a collator.

    `eval_loader` may be a dict of loaders, and `evaluate` and `predict` take a loader. The loss is the mean
    over the labelled tokens, or for a classifier the labelled rows, of a whole optimizer step on all ranks.
    A speech model needs its processor as `processing_class`. A CTC model keeps its `ctc_loss_reduction`.
    """

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        *,
        train_loader: Loader | None = None,
        eval_loader: Loader | Mapping[str, Loader] | None = None,
        **kwargs: Any,
    ) -> None:
        for name in ("train_dataset", "eval_dataset", "data_collator"):
            if kwargs.pop(name, None) is not None:
                raise TypeError(
                    f"Loaders make the batches, so give train_loader and eval_loader, not {name}."
                )
        evaluated = dict(eval_loader) if isinstance(eval_loader, Mapping) else eval_loader
        super().__init__(model, args, eval_dataset=evaluated, **kwargs)
        self.train_loader, self.loss_is_scaled_for_ga = train_loader, True
        self._architecture = Architecture.of(self.model)
        self._classifies = classifiers.classifies(self.model)
        self._is_ctc = speech.is_ctc(self.model)
        self._is_speech = self._is_ctc or speech.is_whisper(self.model)
        self._evaluation: Evaluation | None = None
        self._checkpoint: Any = None
        self._packs = False
        self._has_right_loss: bool | None = None
        self._heeds_shift_labels: bool | None = None
        self._check_arguments()
        for loader in (train_loader, *(evaluated.values() if isinstance(evaluated, dict) else [evaluated])):
            if loader is not None:
                self._options(loader)
                _warn_of_other_ids(self.model, loader)
        if train_loader is not None and not self._classifies and is_unended_text(train_loader.corpus):
            raise ValueError(
                f"These texts do not end in EOS, so {self._architecture.name} would never learn to stop. "
                'Load them with kind="lm" in place of a table. Add window=N to cut long ones into several.'
            )

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        if resume_from_checkpoint is True:
            resume_from_checkpoint = get_last_checkpoint(self.args.output_dir) or True
        self._checkpoint = resume_from_checkpoint
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def get_train_dataloader(self) -> Any:
        loader, persistent = self._loader(), self.args.dataloader_persistent_workers
        batches = loader.to_dataloader(persistent_workers=persistent, **self._options(loader))
        if self.is_in_train:
            loader.seek(0)
        batches = self.accelerator.prepare_data_loader(batches)
        if self.is_in_train and self._checkpoint and not self.args.ignore_data_skip:
            checkpoints.restore(loader, self.args, self._checkpoint, len(batches))
        return batches

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        """The loader is at the checkpoint's step already, so no batch is made only to be skipped."""
        return dataloader

    def get_total_train_batch_size(self, args: Any) -> int:
        """The examples of an optimizer step, on average. Only logs and speeds use it."""
        batches = self._loader().to_dataloader()
        return round(len(batches.dataset) * int(args.gradient_accumulation_steps) / max(len(batches), 1))

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        if isinstance(eval_dataset, str):
            eval_dataset = self.eval_dataset[eval_dataset]
        if (loader := self.eval_dataset if eval_dataset is None else eval_dataset) is None:
            raise ValueError("Evaluation needs batches. Give the Trainer an eval_loader, or pass one here.")
        return self._evaluation_of(loader, in_order=self.compute_metrics is not None)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        return self._evaluation_of(test_dataset, in_order=True, needs_labels=False)

    def predict(self, test_dataset: Any, *args: Any, **kwargs: Any) -> Any:
        """Row i is that of example i. One that `max_length` leaves out is not run, and holds NaN or -100."""
        output = super().predict(test_dataset, *args, **kwargs)
        if not len(gaps := gaps_of(test_dataset._stream)):
            return output
        return output._replace(
            predictions=with_gaps(output.predictions, gaps), label_ids=with_gaps(output.label_ids, gaps)
        )

    def get_batch_samples(self, epoch_iterator: Iterator[Any], num_batches: int, device: Any) -> Any:
        """The batches of one optimizer step, and its labelled tokens a rank: DDP averages over ranks."""
        batches = [batch for _, batch in zip(range(num_batches), epoch_iterator, strict=False)]
        tokens = sum((self._tokens(batch).to(device) for batch in batches), torch.zeros((), device=device))
        if self.args.average_tokens_across_devices:
            tokens = self.accelerator.reduce(tokens, "mean")
        return batches, tokens

    def compute_loss(
        self, model: Any, inputs: Tensors, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """The batch's mean loss. In training, its share of the step's `num_items_in_batch` tokens."""
        self._probe(inputs)
        tokens = self._tokens(inputs)
        loss, outputs = self._mean_loss(model, inputs, tokens)
        if not tokens:
            # A mean of nothing is NaN. Other ranks still wait for this one's gradients, so give zeros.
            loss = outputs["logits"][..., :0].sum().float()
        elif model.training and num_items_in_batch is not None:
            loss = loss * (tokens / num_items_in_batch)
        return (loss, outputs) if return_outputs else loss

    def prediction_step(self, model: Any, inputs: Tensors, *args: Any, **kwargs: Any) -> Any:
        loss, logits, labels = super().prediction_step(model, inputs, *args, **kwargs)
        if self._evaluation is not None and loss is not None:
            self._evaluation.add(loss, self._tokens(inputs))
            loss = loss.expand(len(inputs["labels"]))
        return loss, logits, labels

    def evaluation_loop(
        self,
        dataloader: Any,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> Any:
        self._evaluation, self.gather_function = dataloader, dataloader.gather
        try:
            output = super().evaluation_loop(
                dataloader, description, prediction_loss_only, ignore_keys, metric_key_prefix
            )
        finally:
            self._evaluation = None
        output.metrics[f"{metric_key_prefix}_loss"] = dataloader.loss()
        return output

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        """Every checkpoint begins with this. A callback would not hear of one that a signal asks for."""
        super().save_model(output_dir, *args, **kwargs)
        is_checkpoint = self.is_in_train and not self.args.save_only_model
        if is_checkpoint and output_dir and self.args.should_save and self.train_loader is not None:
            checkpoints.save(self.train_loader, self.args, output_dir)

    def _loader(self) -> Loader:
        if self.train_loader is None:
            raise ValueError("Training needs batches. Give the Trainer a train_loader.")
        return self.train_loader

    def _tokens(self, inputs: Tensors) -> Any:
        """The weight of the batch's loss beside those of other batches."""
        if self._is_ctc:
            is_mean = self.model.config.ctc_loss_reduction == "mean"
            return inputs["labels"].new_tensor(len(inputs["labels"]) if is_mean else 1)
        if self._classifies:
            return classifiers.has_label(inputs["labels"]).sum()
        return (self._architecture.scored(inputs) != IGNORED).sum()

    def _mean_loss(self, model: Any, inputs: Tensors, tokens: Any) -> tuple[Any, Any]:
        """The model's own where that is right, since it may be fused or have further terms."""
        smoothing = self.args.label_smoothing_factor
        if self._classifies:
            return self._label_loss(model, inputs, tokens, smoothing)
        is_right = self._has_right_loss and ("shift_labels" not in inputs or self._heeds_shift_labels)
        if is_right and not (self.compute_loss_func or smoothing):
            outputs = model(**inputs)
            return outputs["loss"], outputs
        # An encoder-decoder makes its decoder's inputs from the labels.
        unused = ("shift_labels",) if self._architecture.shape == "encoder-decoder" else _LABELS
        outputs = model(**{key: values for key, values in inputs.items() if key not in unused})
        if self.compute_loss_func is not None:
            return self.compute_loss_func(outputs, inputs["labels"], num_items_in_batch=tokens), outputs
        labels = self._architecture.scored(inputs)
        # Under prompt tuning, the logits of virtual tokens come first.
        logits = outputs["logits"][:, -labels.shape[1] :].flatten(0, 1).float()
        return torch.nn.functional.cross_entropy(logits, labels.flatten(), label_smoothing=smoothing), outputs

    def _label_loss(self, model: Any, inputs: Tensors, rows: Any, smoothing: float) -> tuple[Any, Any]:
        """A model's own loss would not pass over a score of NaN."""
        labels = inputs["labels"]
        if not (self.compute_loss_func or smoothing or labels.isnan().any()):
            outputs = model(**inputs)
            return outputs["loss"], outputs
        outputs = model(**{key: values for key, values in inputs.items() if key != "labels"})
        if self.compute_loss_func is not None:
            return self.compute_loss_func(outputs, labels, num_items_in_batch=rows), outputs
        return classifiers.mean_loss(outputs["logits"], labels, smoothing), outputs

    def _probe(self, inputs: Tensors) -> None:
        if is_packed(inputs) and not self._packs:
            probes.check_packing(self.model, self._architecture, inputs["input_ids"])
            self._packs = True
        if self._has_right_loss is None:
            # Only a model of Transformers says that it is a decoder. Any other keeps its own loss.
            is_decoder = self._architecture.shape == "decoder" and hasattr(self.model, "can_generate")
            is_tried = is_decoder and not self._classifies and self.compute_loss_func is None
            ids = inputs.get("input_ids")
            self._has_right_loss = not is_tried or probes.shifts_labels(self.model, self._architecture, ids)
        if "shift_labels" in inputs and self._heeds_shift_labels is None:
            self._heeds_shift_labels = probes.heeds_shift_labels(self.model, inputs["input_ids"])

    def _evaluation_of(self, loader: Loader, in_order: bool, needs_labels: bool = True) -> Evaluation:
        options = self._options(loader, needs_labels)
        return Evaluation(unsharded(loader._stream, in_order), self.accelerator, **options)

    def _collate_fn(self, loader: Loader, needs_labels: bool) -> Callable[[Tensors], Tensors]:
        corpus = loader.corpus
        if self._is_speech or ("feats" in corpus.fields and audio(corpus) is not None):
            return speech.SpeechInputs.of(loader._stream, self.model, self.processing_class)
        if self._classifies:
            if needs_labels or corpus.label is not None:
                trained = None if self.train_loader is None else self.train_loader.corpus
                classifiers.check_labels(corpus, self.model, trained)
            return classifiers.ClassifierInputs.of(corpus, self.model, self.processing_class)
        inputs = ModelInputs.of(corpus, self._architecture)
        if self.compute_loss_func is not None and inputs.learns == "targets" != inputs.reads:
            raise ValueError(
                "compute_loss_func is given labels that are not shifted, which lack each line's last target "
                "in a corpus of the kind lm. Override compute_loss and score inputs['shift_labels'] instead."
            )
        return inputs

    def _options(self, loader: Loader, needs_labels: bool = True) -> dict[str, Any]:
        """The arguments of a DataLoader that gives this loader's batches to the model."""
        if not isinstance(loader, Loader):
            raise TypeError(f"This Trainer takes a loaders.Loader, not a {type(loader).__name__}.")
        if holds_preferences(loader.corpus):
            raise ValueError(
                "This is preference data, and this Trainer would learn its bad answers as well as its good "
                "ones. Give corpus.to_hf() to TRL's DPOTrainer or KTOTrainer, use to_dataloader() in a loop "
                'of your own, or load it with kind="chat" to train on the good answers alone.'
            )
        args, inputs = self.args, self._collate_fn(loader, needs_labels)
        if loader._stream.collator.time_major:
            raise ValueError("Transformers takes rows first. Make the Loader without time_major=True.")
        if loader.batching.pack is not None:
            probes.check_pack_width(self.model, self._architecture, loader.batching.pack)
        if loader.batching.pack is not None and args.include_num_input_tokens_seen == "non_padding":
            raise ValueError(
                'include_num_input_tokens_seen="non_padding" counts from a mask that packed rows lack. '
                'Use "all": they have next to no padding.'
            )
        return {
            "collate_fn": inputs,
            "num_workers": args.dataloader_num_workers,
            "prefetch_factor": args.dataloader_prefetch_factor,
            "multiprocessing_context": args.dataloader_multiprocessing_context,
            "pin_memory": args.dataloader_pin_memory and args.device.type not in ("cpu", "mps"),
        }

    def _check_arguments(self) -> None:
        args = self.args
        for name, (value, remedy) in _SETTLED.items():
            if (given := getattr(args, name)) != value:
                raise ValueError(f"The loader decides the batches, so {name} cannot be {given!r}. {remedy}.")
        if args.n_gpu > 1:
            raise ValueError(
                f"One process sees {args.n_gpu} GPUs, so DataParallel would cut up each batch. Start one "
                "process for each with torchrun, or choose one with CUDA_VISIBLE_DEVICES."
            )
        sizes = {"tp_size": self.get_tp_size(), "cp_size": self.get_cp_size(), "sp_size": self.get_sp_size()}
        for name, size in sizes.items():
            if size > 1:
                raise ValueError(
                    f"This Trainer gives each process batches of its own, so {name} must be 1, not {size}. "
                    "Use to_dataloader() in a loop of your own."
                )
        if self._is_ctc and (args.label_smoothing_factor or getattr(args, "predict_with_generate", False)):
            raise ValueError(
                "Neither label_smoothing_factor nor predict_with_generate applies to CTC. Leave them out."
            )
        if getattr(args, "predict_with_generate", False) and self._architecture.shape != "encoder-decoder":
            raise ValueError(
                f"predict_with_generate needs an encoder-decoder: the input_ids of {self._architecture.name} "
                "hold the answers already. Leave it out."
            )


class Seq2SeqTrainer(Trainer, transformers.Seq2SeqTrainer):  # type: ignore[misc]
    """`transformers.Seq2SeqTrainer`, fed as `Trainer` is. It generates from rows that are not packed.

    Whisper generates in its processor's language and task, unless the call or its generation config names
    others.
    """

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        prompt = speech.generation_prompt(self.model, self.processing_class)
        return super().evaluate(*args, **prompt | kwargs)

    def predict(self, test_dataset: Any, *args: Any, **kwargs: Any) -> Any:
        prompt = speech.generation_prompt(self.model, self.processing_class)
        return super().predict(test_dataset, *args, **prompt | kwargs)


def _warn_of_other_ids(model: Any, loader: Loader) -> None:
    """Only a warning, since a model that takes just its configuration from a name has that name too."""
    name = getattr(model, "name_or_path", "")
    vocabs = (field.vocab for field in loader.corpus.fields.values())
    sizes = [len(vocab) for vocab in vocabs if vocab is not None and vocab.is_built]
    if not name or not sizes:
        return
    if (own := getattr(model.config.get_text_config(), "vocab_size", max(sizes))) != max(sizes):
        warn(
            f"The loader's {max(sizes):,} ids are numbered from the data, but {visible(name)} has {own:,} "
            "tokens of its own. Unless the model starts from scratch, read the data with its tokenizer: "
            f'tokenizer="{visible(name)}" in loaders.load, or --set tokenizer=... in batchlens plan.',
            stacklevel=3,
        )
