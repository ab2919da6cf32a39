import random

from tests.checks.helpers import as_lines, found, summary
from tests.corpora.helpers import lines

CODE = "missing-answer"


def test_an_entity_that_is_linked_as_the_answer_is(tmp_path):
    files = {
        "kb.txt": "Alpha|starred_actors|Y\nBeta|starred_actors|Y\n",
        "qa_train.txt": "what did [Y] star in\tAlpha\n",
    }
    (finding,) = found(tmp_path, files)
    assert (finding.code, finding.line) == (CODE, 1)
    assert '"Beta"' in finding.message


def test_the_wording_says_which_relation_is_asked_for(tmp_path):
    kb = [
        "A|written_by|X",
        "A|directed_by|X",
        "A|written_by|Y",
        "B|written_by|Z",
        "B|directed_by|W",
        "C|written_by|W",
    ]
    asked = [
        "who directed [A]\tX",
        "who wrote [A]\tX",
        "who wrote [B]\tZ",
        "who directed [B]\tW",
        "who wrote [C]\tW",
    ]
    assert lines(found(tmp_path, {"kb.txt": as_lines(kb), "qa_train.txt": as_lines(asked)}), CODE) == [2]


def films(rng):
    cast = {f"Film {n}": {f"Actor {a}" for a in rng.sample(range(60), 2)} for n in range(80)}
    kb = [f"{film}|starred|{actor}" for film, actors in cast.items() for actor in sorted(actors)]
    kb += [f"{film}|genre|Genre {rng.randrange(3)}" for film in cast]
    others = {film: [f for f in cast if f != film and cast[f] & cast[film]] for film in cast}
    return as_lines(kb), [(film, answers) for film, answers in others.items() if len(answers) > 1]


def questions(rows):
    return as_lines(f"what shares an actor with [{film}]\t{'|'.join(answers)}" for film, answers in rows)


def test_answers_dropped_from_questions_of_two_hops(tmp_path):
    kb, rows = films(random.Random(0))
    cut = [(film, answers[1:] if at % 9 == 0 else answers) for at, (film, answers) in enumerate(rows)]
    findings = found(tmp_path, {"kb.txt": kb, "2-hop/qa_train.txt": questions(cut)})
    assert [(f.code, f.line) for f in findings] == [(CODE, at + 1) for at in range(0, len(rows), 9)]
    assert all(f'"{rows[f.line - 1][1][0]}"' in f.message for f in findings)


def test_lists_that_are_all_samples_get_one_finding(tmp_path):
    kb, rows = films(random.Random(1))
    files = {"kb.txt": kb, "2-hop/qa_train.txt": questions((film, answers[:1]) for film, answers in rows)}
    assert summary(found(tmp_path, files)) == [(CODE, None, None)]
