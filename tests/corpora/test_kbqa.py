import os
import subprocess
import sys

import pytest

import loaders
from tests.corpora.helpers import lines, only, places, skip, texts, write

KB = "A|directed_by|Bo Li\n[REC]|directed_by|Bo Li\nParis, Texas|tag|Paris\nA|tag|Texas\nFar|in|Away\n"


def corpus(tmp_path, questions, kb=KB, **more):
    return write(tmp_path, {"kb.txt": kb, "1-hop/vanilla/qa_dev.txt": questions, **more}) / "1-hop"


@pytest.mark.parametrize(
    ("question", "tokens"),
    [
        ("who is  [Bo Li], then", ["who", "is", "Bo Li", "then"]),
        ("[A]? @1 @bob", ["A", "?", "@1", "@bob"]),
        ("[A]'s maker", ["A", "'s", "maker"]),
        ("on [[REC]] and [A]", ["on", "[REC]", "and", "A"]),
    ],
)
def test_a_bracketed_entity_is_one_token(tmp_path, question, tokens):
    assert only(loaders.load(corpus(tmp_path, f"{question}\tA\n"))).fields["question"].spell(0) == tokens


def test_per_answer_gives_an_example_for_each(tmp_path):
    dev = loaders.load(corpus(tmp_path, "by [Bo Li]\tA|[REC]\nwho made [A]\tBo Li\n"), per_answer=True)["dev"]
    assert texts(dev) == [("by Bo Li", "A"), ("by Bo Li", "[REC]"), ("who made A", "Bo Li")]
    assert (dev.meta["question"].to_pylist(), dev.origin.lines.tolist()) == ([0, 0, 1], [1, 1, 2])


def test_bad_questions_are_rejected_and_types_stay_with_their_rows(tmp_path):
    questions = (
        "who made [Nobody]\tA\nwho made [A]\twho\nwho made [A\tA\nwho made [A]\t\nwho made [A]\tBo Li\n"
    )
    dataset = skip(corpus(tmp_path, questions, **{"1-hop/qa_dev_qtype.txt": "t1\nt2\nt3\nt4\nt5\n"}))
    assert [f.code for f in dataset.findings] == [
        "unknown-entity",
        "unknown-entity",
        "malformed-row",
        "empty-side",
    ]
    assert only(dataset).meta["type"].to_pylist() == ["t5"]


def test_triples_are_ids_of_the_one_dictionary(tmp_path):
    dataset = skip(corpus(tmp_path, "[A]\tBo Li\n", kb="A\tby\tBo Li\nbroken\tline\nA\tin\tB\n"))
    vocab = only(dataset).fields["question"].vocab
    assert [vocab.decode(row.values()) for row in dataset.tables["kb"].to_pylist()] == [
        "A by Bo Li",
        "A in B",
    ]
    assert places(dataset.findings) == [("malformed-row", "../kb.txt", 2)]


def test_ids_are_the_same_in_every_process(tmp_path):
    script = "import loaders, sys; print(list(loaders.load(sys.argv[1], cache=False)['dev']))"
    command = [sys.executable, "-c", script, corpus(tmp_path, "who made [A]\tBo Li\n")]
    assert len({subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": s}) for s in "12"}) == 1


def test_a_saved_dictionary_keeps_its_ids_when_the_files_change(tmp_path):
    before = only(loaders.load(corpus(tmp_path, "who made [A]\tBo Li\n")))
    loaders.save_vocab(before.fields["question"].vocab, tmp_path / "ids.txt")
    path = corpus(
        tmp_path, "made [Far]\tAway\nwho made [A]\tBo Li\n", kb="".join(sorted(KB.splitlines(True)))
    )
    assert (
        only(loaders.load(path, vocab=tmp_path / "ids.txt"))[1]["question"].tolist()
        == before[0]["question"].tolist()
    )


def test_checks_of_answers(tmp_path):
    questions = "tags of [A]\tParis|Texas\nwho made [A]\tAway\n"
    questions += "by [Bo Li]\tA|[REC]\nby [Bo Li]\t[REC]|A\nwho made [A]\tBo Li\n"
    findings = loaders.check(loaders.load(corpus(tmp_path, questions))).findings
    assert lines(findings, "split-answer") == [1]
    assert '"Paris, Texas"' in next(f.message for f in findings if f.code == "split-answer")
    assert lines(findings, "unreachable-answer") == [1, 2]
    assert lines(findings, "conflicting-labels") == [2, 5]


def test_a_partial_knowledge_base_is_one_finding(tmp_path):
    dataset = loaders.load(corpus(tmp_path, "".join(f"who made [Film {n}]\tPerson {n}\n" for n in range(50))))
    assert (len(only(dataset)), [f.code for f in loaders.check(dataset).findings]) == (50, ["partial-kb"])
