"""Made-up pairs, in the forms that toolkits write."""

import json

import pandas as pd

PAIRS = [
    ("What do bees make?", "Bees make honey and wax.", "I would rather not say."),
    ("Name a red fruit.", "A cherry.", "A lemon is a red fruit."),
    ("How many legs has a spider?", "Eight, like a tick.", "Six."),
    ("Where does the sun rise?", "It rises in the east.", "Nobody knows that."),
]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def as_texts(pairs=PAIRS):
    return [{"prompt": q, "chosen": a, "rejected": b} for q, a, b in pairs]


def save(path, rows):
    frame = pd.DataFrame(rows)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".arrow":
        frame.to_feather(path)
    elif path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.map(lambda v: json.dumps(v) if isinstance(v, list | dict) else v).to_excel(path, index=False)
    return path


def learned(corpus, row, side=""):
    """The words that carry loss."""
    prefix = side and f"{side}_"
    words, labels = corpus.fields[f"{prefix}input_ids"].spell(row), corpus[row][f"{prefix}labels"]
    return " ".join(word for word, label in zip(words, labels, strict=True) if label != -100)
