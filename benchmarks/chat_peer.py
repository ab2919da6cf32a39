"""The peers of the chat benchmark. This runs in an environment of its own, and prints JSON."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from typing import Any

import datasets
import transformers
from trl.data_utils import pack_dataset


def main(file: str, model: str, width: str) -> None:
    datasets.disable_progress_bars()
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(model)

    def encode(batch: dict[str, Any]) -> dict[str, Any]:
        return {"input_ids": tokenizer.apply_chat_template(batch["messages"])["input_ids"]}

    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        chats = datasets.load_dataset("json", data_files=file, split="train", cache_dir=cache)
        chats = chats.map(encode, batched=True, num_proc=2, remove_columns=chats.column_names)
        opening = time.perf_counter() - start
        rows = chats.with_format("numpy")["input_ids"][:]
        fitting = datasets.Dataset.from_dict({"input_ids": [row for row in rows if len(row) <= int(width)]})
        start = time.perf_counter()
        packed = pack_dataset(fitting, int(width))
        packing = time.perf_counter() - start
        totals = [sum(map(len, rows)), sum(int(row.sum()) for row in rows)]
    print(json.dumps({"open": opening, "pack": packing, "rows": len(packed), "totals": totals}))


if __name__ == "__main__":
    main(*sys.argv[1:])
