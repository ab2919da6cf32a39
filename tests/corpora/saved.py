"""A few rows, and saving them as pandas does."""

import json

import pandas as pd

PROSE = [
    "The tide comes in at noon.",
    "Bees make honey and wax.",
    "A spider has eight legs.",
    "It rains a lot.",
]
OTHER = [
    "Nobody saw the ferry leave.",
    "We walked home at dusk.",
    "Her coat is too thin.",
    "The lamp is new.",
]
TURNS = [
    [{"role": "user", "content": a}, {"role": "assistant", "content": b}]
    for a, b in zip(PROSE, PROSE[::-1], strict=True)
]


def save(path, columns):
    frame = pd.DataFrame(columns)
    if path.suffix == ".csv":
        frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list) else cell).to_csv(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=path.suffix == ".jsonl")
    return path
