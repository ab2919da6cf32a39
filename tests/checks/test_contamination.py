"""Passages of benchmarks: what counts as one, where it is looked for, and how a review remembers them."""

import csv
import gzip
import io
import json
import random
import re
import shutil
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import loaders
from loaders.checks import contamination, passages, row_texts
from loaders.checks.contamination import check_against_datasets, check_benchmarks
from loaders.checks.words import Words
from loaders.core.arrays import TEXT
from loaders.io.tasks import Runner
from tests.checks.helpers import as_json, as_lines, chat, prose, runs_of
from tests.cli.running import run
from tests.corpora.helpers import skip, write
from tests.corpora.models import model_folder

ITEM = "Mara's bakery sells 1,200 well-made rolls a day, and gives a tenth to the school. How many are left?"
OTHER = "Nothing in this row comes from anywhere else."


@pytest.fixture
def rng():
    return random.Random(0)


def leaks(data, *against, **options):
    return check_benchmarks(skip(data, **options), against, Runner(1))[0]


def leaked_lines(folder, rows, items):
    write(folder, {"data/train.txt": as_lines(rows), "items.jsonl": as_json({"q": item} for item in items)})
    return [finding.line for finding in leaks(folder / "data", folder / "items.jsonl", kind="lm")]


def test_words_are_those_that_unicode_gives(rng):
    def plain(text):
        text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
        text = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text)
        return re.sub("([一-鿿])", r" \1 ", text).split()

    texts = [
        "".join(rng.choices("aZ9 _.\n\0éÉßﬁＡЖ’—汉。𝐀😀한\u0301", k=rng.randrange(12))) for _ in range(500)
    ]
    words = Words.of(pa.array(["x", *texts], TEXT)[1:])
    spelled = [
        bytes(words.octets[at : at + n]).decode() for at, n in zip(words.starts, words.sizes, strict=True)
    ]
    assert [spelled[a:b] for a, b in zip(words.firsts, words.firsts[1:], strict=False)] == list(
        map(plain, texts)
    )
    assert (
        len(set(words.hashes())) == len(set(spelled)) == len(set(zip(spelled, words.hashes(), strict=True)))
    )


def test_the_rows_are_those_that_python_sets_find(tmp_path, rng, monkeypatch):
    for module, name in ((contamination, "_TASK_BYTES"), (row_texts, "STEP_BYTES"), (passages, "STEP_BYTES")):
        monkeypatch.setattr(module, name, 9000 if module is contamination else 2000)
    items, rows = [prose(rng, rng.randint(8, 40)) for _ in range(300)], []
    for _ in range(600):
        words = rng.choice(items).split()[rng.choice([0, 0, 1, 5]) :][: rng.randint(8, 16)]
        taken = rng.choice([" ", ", ", " - "]).join(words)
        before, after = prose(rng, rng.randrange(3)), prose(rng, rng.randrange(3))
        rows.append(f"{before} {rng.choice([taken, taken.upper()])} {after}")
    sought = {run for item in items for run in runs_of(item, min(13, len(item.split())))}
    expected = [
        n for n, row in enumerate(rows, 1) if any(runs_of(row, size) & sought for size in range(8, 14))
    ]
    assert 100 < len(expected) < 500
    assert leaked_lines(tmp_path, rows, items) == expected


def test_case_spacing_and_punctuation_hide_nothing(tmp_path):
    forms = [
        ITEM.upper(),
        re.sub(r"[^\w ]", "", ITEM),
        re.sub(r"(\W)", r" \1 ", ITEM),
        ITEM.replace("'", "’"),
    ]
    assert leaked_lines(tmp_path, [OTHER, *forms], [ITEM]) == [2, 3, 4, 5]
    assert leaked_lines(tmp_path, [OTHER, ITEM], [forms[1]]) == [2]


@pytest.mark.parametrize(
    ("item", "row", "is_found"),
    [
        ("Which river flows through the capital of Hungary?", "Question: {} Answer: B", True),
        (
            "Which river flows through the capital of Hungary?",
            "Which river flows through the capital of Hungarys",
            False,
        ),
        ("Which river flows through Budapest?", "Question: {}", False),
        ("Which river flows through Budapest?", "{}", True),
        ("Which European capital straddles the Danube river?", "Question: {}", True),
        ("None of the above", "{}", False),
        ("Sum " + " ".join(map(str, range(100, 120))), "Count " + " ".join(map(str, range(100, 120))), False),
        ("小明每天早上步行去学校，路上要经过两座桥。", "他说每天早上步行去学校路上要经过的地方", True),
        ("小明每天早上步行去学校，路上要经过两座桥。", "他说每天早上步行去学校", False),
        ("太郎は毎朝七時に起きて、駅まで歩いてから電車に乗ります。", "問題：{}答え", True),
        (
            "どうぞよろしくお願いいたします。明日の会議は十時からです。",
            "どうぞよろしくお願いいたします。田中です。",
            False,
        ),
        ("นักเรียนเดินไปโรงเรียนทุกเช้าและต้องข้ามสะพานสองแห่งระหว่างทาง", "คำถาม{}", True),
        ("นักเรียนเดินไปโรงเรียนทุกเช้าและต้องข้ามสะพานสองแห่งระหว่างทาง", "นักเรียนเดินไปโรงเรียนกับแม่", False),
    ],
)
def test_a_passage_must_be_long_enough_to_be_no_chance(tmp_path, item, row, is_found):
    assert bool(leaked_lines(tmp_path, [OTHER, row.format(item)], [item])) == is_found


@pytest.mark.parametrize(("count", "size"), [(4, 20), (200, 20), (200, 8)])
def test_an_instruction_does_not_count_but_what_follows_it_does(tmp_path, rng, count, size):
    instruction = prose(rng, size)
    asked = [f"{'what is the' if n % 2 else prose(rng, 3)} {prose(rng, 5)}" for n in range(count)]
    rows = [f"{instruction} {' '.join(each.split()[:6])} {prose(rng, 9)}" for each in asked[:2]]
    rows += [f"Question: {asked[0]}", f"Question: {asked[1]}"]
    assert leaked_lines(tmp_path, rows, [f"{instruction}: {each}" for each in asked]) == [3, 4]


def test_an_item_that_fills_a_template_counts_whole(tmp_path, rng):
    template = f"{prose(rng, 9)} {{}} {prose(rng, 9)}"
    rows = [template.format("nobody"), f"Question: {template.format('name7')}"]
    assert leaked_lines(tmp_path, rows, [template.format(f"name{n}") for n in range(50)]) == [2]


def test_a_context_of_a_few_questions_counts_and_a_system_prompt_of_all_does_not(tmp_path, rng):
    system, contexts = prose(rng, 30), [prose(rng, 40) for _ in range(50)]
    items = [{"system": system, "context": text, "question": prose(rng, 6)} for text in contexts * 12]
    write(tmp_path, {"data/train.txt": as_lines([system, contexts[3]]), "items.jsonl": as_json(items)})
    (finding,) = leaks(tmp_path / "data", tmp_path / "items.jsonl")
    assert (finding.line, finding.overlap.line) == (2, 4)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (
            {
                "train.jsonl": [
                    chat("Hi", "Hello"),
                    chat("Hi", "Hello", f"Question: {ITEM}", "9", system=OTHER),
                ]
            },
            {},
        ),
        ({"train.jsonl": [chat("Hi", "Hello"), chat("Hi", "Hello", system=ITEM.replace(" ", "\n"))]}, {}),
        (
            {
                "train.jsonl": [
                    {"prompt": "Hi", "chosen": "Hello", "rejected": each} for each in (OTHER, ITEM)
                ]
            },
            {},
        ),
        ({"train.en": f"{OTHER}\n{OTHER}\n", "train.de": f"{OTHER}\n{ITEM}\n"}, {}),
        ({"train.jsonl": [{"text": each, "label": 1} for each in (OTHER, ITEM)]}, {"tokenizer": "character"}),
        (
            {
                "train.jsonl": [
                    {"audio_filepath": "a.wav", "duration": 7, "text": each} for each in (OTHER, ITEM)
                ]
            },
            {},
        ),
        ({"train.txt": f"{OTHER}\n{ITEM}\n"}, {"tokenizer": "model"}),
    ],
)
def test_every_text_of_every_kind_is_searched(tmp_path, files, options):
    data = write(
        tmp_path / "data", {n: own if isinstance(own, str) else as_json(own) for n, own in files.items()}
    )
    write(tmp_path, {"items.txt": f"{OTHER[:9]}\n{ITEM}\n"})
    if options.get("tokenizer") == "model":  # It knows none of these words.
        options = {"tokenizer": str(model_folder(tmp_path / "model"))}
    (finding,) = leaks(data, tmp_path / "items.txt", **options)
    assert (finding.line, finding.overlap[:3]) == (2, ("items.txt", "items.txt", 2))
    assert finding.overlap.here.shared == finding.overlap.there.shared == ITEM[:-1]


def test_every_text_of_every_file_of_a_benchmark_counts(tmp_path, rng):
    texts = [f"{prose(rng, 4)}, {prose(rng, 5)}" for _ in range(11)]
    csv.writer(table := io.StringIO()).writerows(
        [[texts[0], "a", "b", "B"], ["Why,\nthen?", "c", texts[1], "A"]]
    )
    files = {
        "mmlu/test/law_test.csv": table.getvalue(),
        "main/train.jsonl": as_json([{"question": "Why?", "answer": texts[2]}, chat(texts[3], OTHER)]),
        "code.jsonl.gz": gzip.compress(as_json([{"task_id": "Eval/0", "prompt": texts[4]}]).encode()),
        "lines.txt": as_lines([texts[5]] * 2 + [f"{prose(rng, 3)}, {prose(rng, 3)}" for _ in range(9)]),
        "squad.json": json.dumps(
            {"data": [{"paragraphs": [{"context": texts[6], "qas": [{"question": "Why?"}]}]}]}
        ),
        "README.md": texts[10],
        "picture.png": bytes(range(32)) * 9,
        "empty.txt": "",
    }
    folder = write(tmp_path / "suite", files)
    pq.write_table(
        pa.table({"question": ["Why?"], "choices": [["No idea", texts[7]]]}), folder / "dev.parquet"
    )
    book = openpyxl.Workbook()
    book.active.append([texts[8], 1])
    book.create_sheet("more").append([texts[9], 2])
    book.save(folder / "book.xlsx")
    data = write(tmp_path / "data", {"train.txt": as_lines(f"So {text} it is" for text in texts)})
    assert [
        f"{f.overlap.file}:{f.overlap.line}".removeprefix("suite/") for f in leaks(data, folder, kind="lm")
    ] == [
        *("mmlu/test/law_test.csv:1", "mmlu/test/law_test.csv:2", "main/train.jsonl:1", "main/train.jsonl:2"),
        *(
            "code.jsonl.gz:1",
            "lines.txt:1",
            "squad.json:1",
            "dev.parquet:1",
            "book.xlsx#Sheet:1",
            "book.xlsx#more:1",
        ),
    ]


@pytest.fixture
def project(tmp_path):
    rows = as_json([chat("Hi", "Hello"), chat(f"Question: {ITEM} <b>", "1080"), chat("Why?", OTHER)])
    return write(
        tmp_path / "project", {"data/train.jsonl": rows, "sums/test.jsonl": as_json([{"question": ITEM}])}
    )


def codes(data, **options):
    return [finding.code for finding in loaders.check(skip(data, **options)).findings]


def test_the_commands_show_the_passage_and_only_review_remembers(project):
    data, against = project / "data", ("--against", project / "sums")
    assert (
        f'train.jsonl:2: This row shares a passage with sums/test.jsonl:1: "{ITEM[:-1]}"'
        in run("check", data, *against)[1]
    )
    (entry,) = json.loads(run("check", data, *against, "--json")[1])["findings"]
    assert entry["benchmark"] == {
        "name": "sums",
        "file": "sums/test.jsonl",
        "line": 1,
        "shared": ITEM[:-1],
        "text": ITEM,
    }
    assert "would change a benchmark" in run("check", data, *against, "--csv", project / "sums/test.jsonl")[1]
    assert codes(data) == []
    assert run("review", data, *against)[0] == 0
    assert 'benchmarks = [\n    "../sums",\n]' in (data / "batchlens-review.toml").read_text()
    moved = project.rename(project.with_name("moved"))
    assert codes(moved / "data") == ["contaminated"]
    assert codes(moved / "data", review=False) == []
    run("report", moved / "data", "-o", moved / "report.html")
    assert "are left</mark>? &lt;b&gt;" in (moved / "report.html").read_text()
    assert "Excluded 1 row" in run("review", moved / "data", "--exclude", "contaminated")[1]
    assert (len(loaders.load(moved / "data")["train"]), codes(moved / "data")) == (2, [])
    assert skip(moved / "data").benchmarks == (moved / "sums",)
    assert [file.name for file in (moved / "sums").iterdir()] == ["test.jsonl"]


def test_a_benchmark_that_is_gone_is_a_finding_and_can_be_forgotten(project):
    data = project / "data"
    assert loaders.decide(skip(data), "exclude", "contaminated", against=[project / "sums"]) == 1
    shutil.rmtree(project / "sums")
    (finding,) = loaders.check(loaders.load(data)).findings
    assert (finding.code, str(project / "sums") in finding.message) == ("missing-benchmark", True)
    assert run("check", data, "--against", project / "sums")[0] == 2
    assert "has no benchmark" in run("review", data, "--forget", project / "other")[1]
    run("review", data, "--forget", project / "sums")
    assert codes(data) == []


def test_benchmarks_pass_to_the_next_delivery_and_hold_for_the_folders_below(project):
    new = shutil.copytree(project / "data", project / "new")
    run("review", project / "data", "--against", project / "sums")
    run("diff", project / "data", new, "--carry")
    assert codes(new) == ["contaminated"]
    write(project, {"batchlens-review.toml": 'format = 4\nbenchmarks = ["sums"]\n', "third/train.txt": ITEM})
    assert codes(project / "third", kind="lm") == ["contaminated"]


def test_nothing_outside_the_data_root_is_read(project):
    data = project / "data"
    with pytest.raises(loaders.DataError, match="outside the data folder"):
        loaders.check(skip(data, within=data), against=project / "sums")
    run("review", data, "--against", project / "sums")
    assert (codes(data, within=data), codes(data, within=project)) == (
        ["missing-benchmark"],
        ["contaminated"],
    )


def test_a_search_that_could_find_nothing_is_refused(project):
    write(project, {"ids/train.jsonl": as_json([{"input_ids": [1, 2]}]), "numbers.csv": "1,2\n3,4\n"})
    for data, benchmark, why in (
        ("data", "data", "the data itself"),
        ("ids", "sums", "no text to search"),
        ("data", "numbers.csv", "holds no text"),
    ):
        with pytest.raises(loaders.DataError, match=why):
            loaders.check(skip(project / data), against=[project / benchmark])


def test_the_data_s_own_test_file_is_not_searched_for_itself(project):
    write(project, {"data/test.jsonl": as_json([chat(ITEM, "No idea")])})
    assert [f.place for f in leaks(project / "data", project / "data/test.jsonl")] == ["train.jsonl:2"]


def test_the_splits_of_another_dataset_serve_as_a_benchmark(project):
    other = write(project / "web", {"train.txt": f"{OTHER}\n", "dev.txt": f"Hello\n{ITEM}\n"})

    def found():
        return check_against_datasets(skip(project / "data"), ["train"], {"web": (skip(other), ["dev"])})

    assert [(f.place, f.overlap.file, f.overlap.line) for f in found()] == [
        ("train.jsonl:2", "web/dev.txt", 2)
    ]
    loaders.decide(skip(other), "exclude", [("dev.txt", 2)])
    assert found() == []


def test_each_benchmark_is_named_and_so_is_the_number_of_its_rows_that_cannot_be_found(project):
    write(project, {"quiz/test.jsonl": as_json({"q": each} for each in ("Why not?", OTHER, OTHER))})
    against = [project / name / "test.jsonl" for name in ("sums", "quiz")]
    result = loaders.check(skip(project / "data"), against=against)
    assert [(f.line, f.pattern) for f in result.findings] == [(2, "sums/test.jsonl"), (3, "quiz/test.jsonl")]
    assert result.notes[1].endswith("of 3 rows. Of those, 1 is too short to be told from chance.")


def test_a_split_that_is_held_out_has_only_its_own_rows(tmp_path, rng):
    rows = as_lines(prose(rng, 20) for _ in range(40))
    write(tmp_path, {"one/train.txt": rows, "other/train.txt": rows})
    other = skip(tmp_path / "other", holdout=0.3)
    findings = check_against_datasets(skip(tmp_path / "one"), ["train"], {"other": (other, ["dev"])})
    assert 0 < len(findings) < 40
    assert [finding.line for finding in findings] == list(other["dev"].origin.lines)
