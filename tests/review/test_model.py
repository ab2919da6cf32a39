"""Random decisions and random edits of the files, in every container, against counts in plain Python."""

import csv
import io
import json
import random
from collections import Counter, defaultdict

import openpyxl
import pyarrow as pa
import pytest

import loaders
from loaders.review.places import NAME
from tests.corpora.helpers import write
from tests.export import containers

pytestmark = pytest.mark.filterwarnings("ignore:.*[Tt]he review")


def json_rows(rows, rng):
    return [dict(rng.sample(list(row.items()), len(row))) for row in rows]


def json_lines(rows, rng):
    manner = {"separators": rng.choice([(",", ":"), (" , ", " : ")]), "ensure_ascii": rng.random() < 0.5}
    return {"jsonl": containers.json_lines(json_rows(rows, rng), **manner)}


def spreadsheet(rows, rng):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writeheader()
    writer.writerows(rows)
    return {"csv": out.getvalue()}


def workbook(rows, rng):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(cells)
    book.save(out)
    return {"xlsx": out.getvalue()}


def pairs(rows):
    return [("u", row["en"], row["de"]) for row in rows]


WITH_COLUMNS = [
    json_lines,
    spreadsheet,
    workbook,
    lambda rows, rng: {"json": json.dumps(json_rows(rows, rng), indent=rng.choice([None, 2]))},
    lambda rows, rng: {
        "tsv": "".join("\t".join(map(str, r)) + "\n" for r in [rows[0], *map(dict.values, rows)])
    },
    lambda rows, rng: {"parquet": containers.parquet(rows)},
    lambda rows, rng: {"arrow": containers.columnar(rows, write_stream)},
]
ONLY_PAIRS = [
    lambda rows, rng: {side: "".join(row[side] + "\n" for row in rows) for side in ("en", "de")},
    lambda rows, rng: {"tmx": containers.tmx(pairs(rows))},
]


def write_stream(table, out):
    with pa.ipc.new_stream(out, table.schema) as writer:
        writer.write_table(table)


class Supplier:
    """Rows are (id, en, de). `fates` counts each one's copies as kept, excluded and corrected."""

    def __init__(self, folder, seed):
        self.folder, self.rng, self.has_ids = folder, random.Random(seed), seed % 2 == 1
        self.rows, self.fates, self.serial, self.score = [], defaultdict(Counter), 0, 0
        self.containers = WITH_COLUMNS + ONLY_PAIRS * (not self.has_ids)
        self.container, self.shards = self.containers[seed // 2 % len(self.containers)], 1
        for _ in range(12):
            self.add_row()
        for _ in range(4):
            self.add_copy()
        self.deliver()

    def deliver(self):
        for file in self.folder.glob("train*"):
            file.unlink()
        rows = [{"id": name, "en": en, "de": de, "score": self.score + 0.5} for name, en, de in self.rows]
        rows = [{column: value for column, value in row.items() if value is not None} for row in rows]
        size = -(-len(rows) // self.shards)
        for shard, start in enumerate(range(0, len(rows), size)):
            stem = f"train-{shard:05}" if self.shards > 1 else "train"
            write(
                self.folder,
                {
                    f"{stem}.{end}": data
                    for end, data in self.container(rows[start : start + size], self.rng).items()
                },
            )

    def open(self, on_error="skip"):
        return loaders.load(self.folder, "translation", on_error, source="en", target="de")

    def expected(self):
        served = Counter()
        for (_, en, de), fate in self.fates.items():
            served += {(en, de): fate["kept"], (en, redacted(de)): fate["corrected"]}
        return served

    def insert(self, row):
        self.rows.insert(self.rng.randint(0, len(self.rows)), row)

    # What a supplier does.

    def add_row(self):
        self.serial += 1
        en, de = (" ".join(f"w{self.rng.randrange(10**5)}" for _ in range(5)) + " grün, café." for _ in "ab")
        self.insert(row := (f"k{self.serial}" if self.has_ids else None, en, de))
        self.fates[row]["kept"] += 1

    def add_copy(self):
        self.insert(row := self.rng.choice(self.rows))
        fate = self.fates[row]
        fate["excluded" if fate["excluded"] else "corrected" if fate["corrected"] else "kept"] += 1

    def shuffle(self):
        self.rng.shuffle(self.rows)

    def shard(self):
        self.shards = self.rng.randint(1, 3)

    def save_again(self):
        self.container = self.rng.choice(self.containers)

    def rescore(self):
        self.score += 1

    def lone_row(self, fates):
        rows = [
            row for row in self.rows if self.rows.count(row) == 1 and any(self.fates[row][f] for f in fates)
        ]
        return self.rng.choice(rows) if rows else None

    def delete_row(self):
        if row := self.lone_row(["kept"]):
            self.rows.remove(row)
            del self.fates[row]


def redacted(text):
    return f"{text.split()[0]} entfernt."


def served(supplier):
    """Opening stops only where one copy of a row is redacted and another is not."""
    if any(fate["corrected"] and fate["kept"] for fate in supplier.fates.values()):
        with pytest.raises(loaders.DataError, match="still holds"):
            supplier.open("raise")
        dataset = supplier.open()
        assert {f.code for f in dataset.findings if f.severity == "error"} == {"uncorrected-copy"}
    else:
        dataset = supplier.open("raise")
    corpus = dataset["train"]
    return Counter((corpus.text(row, "source"), corpus.text(row, "target")) for row in range(len(corpus)))


def decide(supplier, rng):
    """On a random row, by what the dataset says of it."""
    dataset = supplier.open()
    at = rng.randrange(len(supplier.rows))
    row, place = supplier.rows[at], dataset.rows["train"].place(at)
    was = (
        "excluded"
        if at in dataset.excluded.get("train", ())
        else "corrected"
        if place in dataset.corrections
        else "kept"
    )
    now = rng.choice(["excluded", "corrected"]) if was == "kept" else "kept"
    action = {"excluded": "exclude", "corrected": "correct", "kept": "undo"}[now]
    text = {"target": redacted(row[2])} if action == "correct" else None
    assert loaders.decide(dataset, action, [place], text=text) == 1
    assert supplier.fates[row][was] > 0
    supplier.fates[row].update({was: -1, now: 1})


def edit_decided_row(supplier, rng):
    """It is still excluded if it has kept its id. Otherwise nothing is served until someone decides again."""
    if not (old := supplier.lone_row(["excluded", "corrected"])):
        return
    at, new = supplier.rows.index(old), (old[0], old[1], old[2] + " Ja.")
    supplier.rows[at], fate = new, supplier.fates.pop(old)
    supplier.fates[new] = fate
    if rng.random() < 0.5:
        supplier.shuffle()
    supplier.deliver()
    if not (supplier.has_ids and fate["excluded"]):
        with pytest.raises(loaders.DataError, match="in another form") as raised:
            supplier.open("raise")
        dataset = supplier.open()
        place = dataset.rows["train"].place(supplier.rows.index(new))
        assert (raised.value.file, raised.value.line) == place
        text = None if fate["excluded"] else {"target": redacted(new[2])}
        loaders.decide(dataset, "correct" if text else "exclude", [place], text=text)


def delete_decided_row(supplier, rng):
    if old := supplier.lone_row(["excluded", "corrected"]):
        supplier.rows.remove(old)
        del supplier.fates[old]
        supplier.deliver()
        assert loaders.decide(supplier.open(), "undo", "stale-review") == 1


@pytest.mark.parametrize("seed", range(18))
def test_the_model_gets_what_the_reviewer_left_whatever_the_supplier_does(tmp_path, seed):
    supplier, rng = Supplier(tmp_path, seed), random.Random(seed)
    edits = [supplier.add_row, supplier.add_copy, supplier.shuffle, supplier.shard, supplier.save_again]
    edits += [supplier.rescore, supplier.delete_row]
    for _ in range(3):
        for _ in range(2):
            decide(supplier, rng)
        for edit in rng.sample(edits, 3):
            edit()
        supplier.deliver()
        assert served(supplier) == supplier.expected(), (tmp_path / NAME).read_text()
        rng.choice([edit_decided_row, delete_decided_row])(supplier, rng)
    assert served(supplier) == supplier.expected()
