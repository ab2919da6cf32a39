"""Small labelled tables in every container."""

import csv
import json

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

TEXTS = [
    "The room was bright and clean.",
    "The lift was out of order.",
    "Breakfast was served until ten.",
    "Nobody came to fix the tap.",
]
CONTAINERS = ["csv", "jsonl", "parquet", "arrow"]
MOODS = ["good", "bad", "good", "bad"]

#: By name: the columns beside `review`, and the options. Batchlens 0.1 made the files in release/ of these.
RELEASED = {
    "unread": ({"label": [1, 0, 1, 0]}, {}),
    "unread-names": ({"id": ["a1", "a2", "a3", "a4"], "label": MOODS}, {}),
    "left-out": ({"sentiment": MOODS}, {"columns": "review"}),
    "blank": ({"label": [1, None, 1, 0]}, {}),
    "named": ({"label": [1, 0, 1, 0]}, {"columns": "review,label"}),
    "as-text": ({"sentiment": MOODS}, {}),
    "weak": ({"category": MOODS}, {}),
    "spelled": ({"label": [1, 0, 1, 0], "label_text": MOODS}, {}),
}


def write(path, **columns):
    """By its suffix, with each container's own library."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *(row.values() for row in rows)])
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pa.table(columns), path)
    else:
        pyarrow.feather.write_feather(pa.table(columns), path)
    return path


def labelled(path, labels, name="label"):
    texts = [f"{TEXTS[at % 4]} Stay {at} of {path.stem}." for at in range(len(labels))]
    return write(path, text=texts, **{name: labels})


def line_of(path, row):
    return row + 1 + (path.suffix == ".csv")
