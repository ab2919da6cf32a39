"""Parallel text whose sides fall out of step."""

import random
from itertools import product

import pytest

import loaders
from benchmarks.checks import drift_corpora, drift_findings, planted_drift, shifted
from loaders.analysis.choices import choices
from loaders.analysis.drift import shifted_pairs
from loaders.kinds import alignment
from loaders.report.as_html import report_html
from loaders.review.receipts import rows_behind
from loaders.review.rows import RowIndex
from tests.app.helpers import open_app, press, text
from tests.checks.helpers import PAIRS, SENTENCES, as_json, as_lines, found, parallel
from tests.corpora.helpers import only, skip, write

CODE = "shifted-lines"

#: The German lacks the children of line 9, and has a line 18 of its own.
DRIFT = [
    ("Good morning.", "Guten Morgen."),
    ("The train leaves at 7 from platform 12.", "Der Zug fährt um 7 von Gleis 12 ab."),
    (
        "My sister bought a new bicycle last week because the old one was stolen.",
        "Meine Schwester hat letzte Woche ein neues Fahrrad gekauft, weil das alte gestohlen wurde.",
    ),
    ("It is raining.", "Es regnet."),
    ("We have lived in Bremen since 1998.", "Wir wohnen seit 1998 in Bremen."),
    ("Could you please close the window?", "Könnten Sie bitte das Fenster schließen?"),
    (
        "The museum is closed on Mondays and on public holidays.",
        "Das Museum ist montags und an Feiertagen geschlossen.",
    ),
    ("The baker has 3 cats.", "Der Bäcker hat 3 Katzen."),
    ("The children are playing football in the garden.", "Wie viel kostet dieser Mantel?"),
    ("How much does this coat cost?", "Der Arzt empfängt Sie in etwa 20 Minuten."),
    ("The doctor will see you in about 20 minutes.", "Ich habe meine Schlüssel im Büro vergessen."),
    ("I forgot my keys at the office.", "Der Schneider fliegt morgen mit seiner ganzen Familie nach Madrid."),
    ("The tailor is flying to Madrid tomorrow with his whole family.", "Die Suppe ist zu salzig."),
    ("The soup is too salty.", "Diese Brücke wurde 1875 gebaut."),
    ("This bridge was built in 1875.", "Sprichst du Französisch?"),
    ("Do you speak French?", "Unsere Nachbarn haben ihr Haus gelb gestrichen."),
    ("Our neighbours have painted their house yellow.", "Die Bibliothek öffnet um 9."),
    ("The library opens at 9.", "Das ist alles für heute."),
    (
        "She writes a letter to her grandmother every Sunday.",
        "Sie schreibt ihrer Großmutter jeden Sonntag einen Brief.",
    ),
    ("Thank you very much.", "Vielen Dank."),
]


def test_a_short_stretch_is_found_where_it_starts(tmp_path):
    (finding,) = found(tmp_path, parallel("train", DRIFT))
    assert (finding.code, finding.place, finding.shift) == (CODE, "train.en:9", -1)
    assert finding.covers == [("train.en", line) for line in range(9, 19)]
    assert "10 pairs, from here to line 18: each translation stands 1 line above" in finding.message


CONTAINERS = {
    "tsv": ({"train.tsv": as_lines(map("\t".join, DRIFT))}, {}),
    "json": ({"train.jsonl": as_json({"translation": {"en": en, "de": de}} for en, de in DRIFT)}, {}),
    "table": ({"t.jsonl": as_json({"a": en, "b": de} for en, de in DRIFT)}, {"kind": "table", "pair": "a,b"}),
    "characters": (parallel("train", DRIFT), {"tokenizer": "character"}),
}


@pytest.mark.parametrize(("files", "options"), CONTAINERS.values(), ids=CONTAINERS)
def test_in_any_container(tmp_path, files, options):
    assert [(f.code, f.line) for f in found(tmp_path, files, **options)] == [(CODE, 9)]


def test_excluding_the_finding_takes_the_whole_stretch_out(tmp_path):
    result = loaders.check(skip(write(tmp_path, parallel("train", DRIFT))))
    matcher = RowIndex(result.dataset)
    assert choices(result.dataset, matcher, result.findings)[0].label == "Exclude these 10 rows"
    assert rows_behind(matcher, result.findings) == {("train.en", line) for line in range(9, 19)}
    assert loaders.decide(result.dataset, "exclude", CODE) == 10
    assert loaders.check(skip(tmp_path)).verdict == "ready"
    left = only(loaders.load(tmp_path))
    assert [left.text(row, "target") for row in range(len(left))] == [de for _, de in DRIFT[:8] + DRIFT[18:]]
    assert loaders.decide(skip(tmp_path), "undo", result.findings) == 10
    assert len(loaders.check(skip(tmp_path)).findings[0].covers) == 10


def test_a_stretch_stays_open_while_some_of_it_is_in(tmp_path):
    loaders.decide(skip(write(tmp_path, parallel("train", DRIFT))), "exclude", [("train.en", 9)])
    (finding,) = loaders.check(skip(tmp_path)).findings
    assert (finding.code, finding.line, len(finding.covers)) == (CODE, 10, 9)


def test_odd_ratios_are_reported_outside_a_stretch_only(tmp_path):
    pairs = [*PAIRS[:200], (PAIRS[200][0], "Ja."), *PAIRS[201:300]]
    pairs[120] = "Yes.", "Ja."
    findings = found(tmp_path, parallel("train", shifted(pairs, 100, 50, 2)))
    assert [f.code for f in findings] == [CODE, "length-ratio"]
    assert findings[1].line == 201


def test_a_drift_that_grows_is_one_finding(tmp_path):
    targets = [de for _, de in PAIRS[:300]]
    targets = [*targets[:50], PAIRS[900][1], *targets[50:120], PAIRS[901][1], *targets[120:-2]]
    (finding,) = drift_findings(
        tmp_path, list(zip([en for en, _ in PAIRS[:300]], targets, strict=True)), "de"
    )
    assert {line for _, line in finding.covers} - {49, 50} == set(range(51, 301))
    assert finding.message.endswith("1 line below its source. Further on, it stands 2 lines below it.")


@pytest.mark.parametrize("shift", [-10, -1, 1, 7])
def test_a_file_that_is_shifted_throughout(tmp_path, shift):
    pairs = [(en, zh) for en, _, zh in SENTENCES]
    (finding,) = drift_findings(tmp_path, shifted(pairs, 0, len(pairs), shift), "zh")
    assert (finding.line, finding.shift, len(finding.covers)) == (1, shift, len(pairs))


def test_blocks_and_pieces_change_nothing(tmp_path, monkeypatch):
    pairs = shifted(shifted(PAIRS, 170, 300, 3), 740, 50, -2)
    whole = [(f.shift, f.covers) for f in drift_findings(tmp_path, pairs, "de")]
    monkeypatch.setattr(alignment, "_PIECE", 50)
    monkeypatch.setattr(alignment, "_BLOCK", 190)
    assert [(f.shift, f.covers) for f in drift_findings(tmp_path, pairs, "de")] == whole
    assert [shift for shift, _ in whole] == [3, -2]


def test_the_page_and_the_report_show_the_pairs_as_they_would_match(tmp_path):
    pairs = [(en, de.replace("Mantel", "<b>Mantel")) for en, de in DRIFT]
    result = loaders.check(skip(write(tmp_path, parallel("train", pairs))))
    first = shifted_pairs(result.dataset, RowIndex(result.dataset), result.findings[0])[0]
    assert first == (10, "How much does this coat cost?", pairs[9][1], pairs[8][1], 9)
    match = '<td class="bl-matches">Wie viel kostet dieser &lt;b&gt;Mantel? <small>line 9</small>'
    assert match in report_html(result, loaders.Batching(batch_size=4))
    app = open_app("findings", tmp_path)
    assert any(match in each.proto.body for each in app.get("html"))
    assert "every finding is settled" in text(press(app, "Exclude these 10 rows"))


def taking_turns(period):
    """Templates whose sides are as long as the next one's other side: by length, each fits a shift."""
    rng = random.Random(period)
    sizes = [rng.randint(2, 14) for _ in range(period)]
    return [
        (f"{'word ' * sizes[at % period]}s{at % period}x", f"{'Wort ' * sizes[(at - 1) % period]}tx")
        for at in range(600)
    ]


IN_STEP = {
    "sorted by source": sorted(PAIRS, key=lambda pair: len(pair[0])),
    "sorted by target": sorted(PAIRS, key=lambda pair: len(pair[1])),
    "sorted by both": sorted(PAIRS, key=lambda pair: len(pair[0] + pair[1])),
    "sorted by letter": sorted(PAIRS),
    "numbered": [(f"This is sentence {n}.", f"Das ist Satz {n}.") for n in range(900)],
    "slots": [
        (f"Room {a} on floor {b}?", f"Zimmer {a} im {b}. Stock?") for a, b in product(range(40), range(12))
    ],
    "one row": [PAIRS[0]] * 50,
    "no translations": [(a[0], b[1]) for a, b in zip(PAIRS[:480], PAIRS[480:], strict=True)],
    "a dialogue": [(PAIRS[at][0], PAIRS[at + 1][0]) for at in range(300)],
    **{f"{period} templates in turn": taking_turns(period) for period in (2, 3, 7, 11)},
}


@pytest.mark.parametrize("pairs", IN_STEP.values(), ids=IN_STEP)
def test_no_false_alarm(tmp_path, pairs):
    assert not drift_findings(tmp_path, pairs, "de")


@pytest.fixture(scope="module")
def corpora(real_data):
    return drift_corpora(real_data)


@pytest.mark.parametrize("name", ["NTREX en-de", "NTREX en-zh", "Tatoeba en-zh", "WMT en-de"])
def test_real_corpora_are_in_step_until_stretches_are_planted(tmp_path, corpora, name):
    assert not drift_findings(tmp_path, *corpora[name])
    counts = planted_drift(tmp_path, *corpora[name], seed=100)
    assert (counts["found"], counts["false"]) == (5, 0)
    assert counts["missed rows"] <= 2
    assert counts["extra rows"] <= 25
