"""Code that trains from a recipe, for each way to train."""

from __future__ import annotations

from loaders.kinds.registry import KINDS

OWN_LOOP = "Your own loop"

#: Each goes on from `import loaders` and a variable `recipe`.
_BODIES = {
    OWN_LOOP: """\
loader = loaders.Loader.from_recipe(recipe{split})  # on several GPUs, add rank and world_size
for epoch in range(10):
    for batch in loader:  # or its to_torch() or to_tf()
        ...
""",
    "Accelerate": """\
loader = loaders.Loader.from_recipe(recipe{split})
model, optimizer, batches = accelerator.prepare(model, optimizer, loader.to_dataloader())
for epoch in range(10):
    for batch in batches:
        ...
""",
    "Lightning": """\
loader = loaders.Loader.from_recipe(recipe{split})
trainer.fit(module, loader.to_dataloader())
""",
    "Transformers": """\
loader = loaders.Loader.from_recipe(recipe{split})
loaders.hf.{trainer}(model, args, train_loader=loader{processor}).train()  # args: {arguments}
""",
}


def ways_to_train(kind: str) -> list[str]:
    return [way for way in _BODIES if way != "Transformers" or KINDS[kind].trainer]


def snippet(way: str, file: str, kind: str, split: str | None) -> str:
    trainer = KINDS[kind].trainer or ""
    body = _BODIES[way].format(
        split="" if split is None else f", split={split!r}",
        trainer=trainer,
        processor=", processing_class=processor" if KINDS[kind].needs_processor else "",
        arguments=trainer.replace("Trainer", "TrainingArguments"),
    )
    return f"import loaders\n\nrecipe = {file!r}\n{body}"
