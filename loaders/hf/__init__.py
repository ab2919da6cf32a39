"""Transformers' trainers, taking `train_loader=` and `eval_loader=`."""

from loaders.frameworks import require

for _package in ("torch", "transformers", "accelerate"):
    require(_package, extra="transformers")

from loaders.hf.trainer import Seq2SeqTrainer, Trainer  # noqa: E402

__all__ = ["Seq2SeqTrainer", "Trainer"]
