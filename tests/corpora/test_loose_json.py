"""JSON as it is published: below a banner of comments, or with an object in place of a list of one."""

import json

import pytest

import loaders
from tests.corpora.helpers import only

ROWS = [{"text": f"The river runs past stone {at}.", "label": ("no", "yes")[at % 2]} for at in range(30)]
SHAPES = {
    "array.json": json.dumps(ROWS, indent=2),
    "one_line.json": json.dumps([{**row, "text": row["text"] * 100} for row in ROWS]),
    "lines.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS),
    "lines.txt": "".join(json.dumps(row) + "\n" for row in ROWS),
    "stream.json": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "under.json": json.dumps({"version": 1, "data": ROWS}, indent=1),
    "keyed.json": json.dumps({f"u{at}": row for at, row in enumerate(ROWS)}, indent=1),
    "columns.json": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}, indent=1),
}


def texts(dataset, field="text"):
    corpus = only(dataset)
    return [corpus.text(row, field) for row in range(len(corpus))]


def copy_without_first(path, out, **options):
    dataset = loaders.load(path, **options)
    loaders.decide(dataset, "exclude", [(path.name, int(only(dataset).origin.lines[0]))])
    loaders.export(loaders.load(path, **options), out)
    return (out / path.name).read_bytes().decode()


@pytest.mark.parametrize("name", SHAPES)
def test_json_below_a_banner_is_read_as_the_clean_file_and_copied_with_it(tmp_path, name):
    banner = "####\n# Copyright [2016] {Group} #\n\n" + "// A notice.\r\n" * 400
    for folder, above in ("clean", ""), ("data", banner):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_bytes((above + SHAPES[name]).encode())
    clean, path = tmp_path / "clean" / name, tmp_path / "data" / name
    assert len(texts(loaders.load(clean))) == 30
    assert texts(loaders.load(path)) == texts(loaders.load(clean))
    assert copy_without_first(path, tmp_path / "a") == banner + copy_without_first(clean, tmp_path / "b")


def test_only_the_top_of_each_file_is_a_banner(tmp_path):
    for at in range(2):
        (tmp_path / f"train-{at}.jsonl").write_text(f"# Top\n{SHAPES['lines.jsonl']}# Later\n")
    dataset = loaders.load(tmp_path, files="train-*", on_error="skip")
    assert [(f.file, f.line) for f in dataset.findings] == [("train-0.jsonl", 32), ("train-1.jsonl", 32)]


def test_a_fault_below_a_banner_has_the_line_of_the_file(tmp_path):
    (path := tmp_path / "a.json").write_text('# One\n# Two\n[\n{"text": "Come in."},\n{"text": oops}\n]')
    with pytest.raises(loaders.DataError, match=r"a\.json:5"):
        loaders.load(path)


@pytest.mark.parametrize("lone", [0, 2])
def test_a_lone_object_is_a_list_of_one_and_stays_one_in_a_copy(tmp_path, lone):
    def paragraph(at):
        qas = [{"question": f"Where is stone {at} of kind {n}?"} for n in range(2)]
        return {"context": f"Stone {at} lies in the river.", "qas": qas}

    data = [{"paragraphs": paragraph(at) if at == lone else [paragraph(at)]} for at in range(4)]
    data[3]["paragraphs"][0]["qas"] = data[3]["paragraphs"][0]["qas"][0]
    (path := tmp_path / "train.json").write_text(json.dumps({"data": data}))
    wanted = [f"Where is stone {at} of kind {n}?" for at in range(4) for n in range(2)][:-1]
    assert texts(loaders.load(path, columns="context,question"), "question") == wanted
    copy = json.loads(copy_without_first(path, tmp_path / "out", columns="context,question"))
    del (data[0]["paragraphs"] if lone == 0 else data[0]["paragraphs"][0])["qas"][0]
    assert copy == {"data": data}
