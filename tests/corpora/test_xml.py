"""XML with a repeated element opens as the same data would in JSON."""

import gzip
import json
import random
from xml.etree import ElementTree as ET

import pytest

import loaders
from loaders.detect import xml_outline
from loaders.formats import elements
from loaders.io import text as io_text
from loaders.kinds.source_rows import source_rows
from tests.corpora.helpers import asked, clean, only, refusal, skip, write

WORDS = ["river", "stone", "grün", "a<b", "R&D", '"so"', "it's", "]]>", "山", "under"]


def line(at):
    return f"The river number {at} runs under a stone."


def document(row, count=12, root="data", before="", after=""):
    return f"<{root}>{before}\n" + "".join(f"{row(at)}\n" for at in range(count)) + f"{after}</{root}>\n"


def review(at):
    return f'<review id="r{at}" label="{"ab"[at % 2]}"><text>{line(at)}</text></review>'


def records(dataset):
    """Every row with all its keys."""
    rows = source_rows(dataset)
    files = [form.file.name for form in dataset.source.spec.formats]
    return [row for file in files for _, part in rows.records(file) for row in part]


def texts(dataset, field="text"):
    corpus = only(dataset)
    return [corpus.text(row, field) for row in range(len(corpus))]


def random_tree(rng):
    def phrase():
        return " ".join(rng.choices(WORDS, k=rng.randint(3, 6)))

    root = ET.Element("corpus")
    rows = ET.SubElement(root, "rows")
    for at in range(rng.randint(12, 40)):
        row = ET.SubElement(rows, "row", id=str(at), note=phrase() + rng.choice(["", "\n\t."]))
        body = ET.SubElement(row, "body")
        body.text = phrase() + " "
        for _ in range(rng.randint(at == 0, 2)):
            inline = ET.SubElement(body, rng.choice("bi") if at else "b")
            inline.text, inline.tail = phrase(), f" {phrase()} "
        for _ in range(rng.randint(0, 3)):
            ET.SubElement(row, "ref").text = phrase()
        if rng.random() < 0.7:
            ET.SubElement(row, "title", rng.choice([{}, {"lang": "en"}])).text = phrase()
        spans = ET.SubElement(row, "spans")
        for _ in range(2 if at == 0 else rng.randint(0, 3)):
            ET.SubElement(spans, "span", type=rng.choice("xy")).text = phrase()
    return root


def expected_row(row):
    def some(values):
        return values if len(values) > 1 else values[0]

    cells = {**row.attrib, "body": "".join(row.find("body").itertext()).strip(), "spans": {}}
    if refs := [ref.text for ref in row.findall("ref")]:
        cells["ref"] = some(refs)
    if (title := row.find("title")) is not None:
        cells |= {"title": title.text} | {f"title.{key}": value for key, value in title.items()}
    if spans := [{**span.attrib, "text": span.text} for span in row.iter("span")]:
        cells["spans"] = {"span": some(spans)}
    return cells


@pytest.mark.parametrize("seed", range(8))
def test_every_cell_and_every_edit_is_as_etree_has_it(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    root, encoding = random_tree(rng), ["utf-8", "latin-1", "utf-16", "ascii"][seed % 4]
    if seed % 3:
        ET.indent(root)
    data = ET.tostring(root, encoding, xml_declaration=True)
    path = write(tmp_path / "data", {"train.xml": data})
    rows = list(ET.fromstring(data).iter("row"))
    monkeypatch.setattr(io_text, "CHUNK_BYTES", 8000)
    dataset = clean(path, columns="body,note")
    assert records(dataset) == list(map(expected_row, rows))

    gone, changed = rng.sample(range(1, len(rows)), 2)
    new = " ".join(WORDS) + " '\r\t."
    loaders.decide(dataset, "exclude", [only(dataset).place(gone)])
    loaders.decide(dataset, "correct", [only(dataset).place(changed)], text={"note": new})
    copy = loaders.export(skip(path, columns="body,note"), tmp_path / "copy")
    rows[changed].set("note", new)
    del rows[gone]
    assert list(map(expected_row, ET.parse(copy.folder / "train.xml").iter("row"))) == list(
        map(expected_row, rows)
    )


def test_attributes_and_children_are_columns_and_a_row_is_at_its_line(tmp_path):
    dataset = clean(write(tmp_path, {"train.xml.gz": gzip.compress(document(review).encode())}))
    assert dataset.source.spec.columns == {"id": "id", "label": "label", "text": "field"}
    assert texts(dataset) == list(map(line, range(12)))
    assert only(dataset).place(3) == ("train.xml.gz", 5)
    assert dataset.source.spec.notes == ("Each element review is a row.",)


def test_rows_on_one_line_are_counted(tmp_path):
    content = '<?xml version="1.0"?>\n' + document(review).replace("\n", "")
    assert only(clean(write(tmp_path, {"train.xml": content}))).place(3) == ("train.xml", 4)


@pytest.mark.parametrize(
    ("inner", "words"),
    [
        ("Water is H<sub>2</sub>O, <b>they <i>all</i></b> say.", "Water is H2O, they all say."),
        ("<b>All</b> <i>of it</i>", "All of it"),
        ("One<br/>two\n  <w>three</w><w>four</w>", "One two three four"),
        ("<![CDATA[a <b> c]]> &amp; <!-- no -->d", "a <b> c & d"),
    ],
)
def test_a_text_keeps_all_its_words_in_order(tmp_path, inner, words):
    content = document(lambda at: f"<row><text>{inner if at == 11 else line(at)}</text></row>")
    assert records(clean(write(tmp_path, {"train.xml": content})))[11] == {"text": words}


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(io_text, "CHUNK_BYTES", 8000)
    monkeypatch.setattr(xml_outline, "_JUDGED_CHARACTERS", 2000)


def test_what_only_rows_beyond_the_sample_have_is_not_lost(tmp_path, small_sample):
    last = '<row><text lang="en">One <b>more</b> text.</text><text>And a second.</text></row>'
    content = document(lambda at: f"<row><text>{line(at)}</text></row>", 300, after=last)
    dataset = skip(write(tmp_path, {"train.xml": content}))
    assert records(dataset)[-1] == {"text": ["One more text.", "And a second."], "text.lang": "en"}
    assert texts(dataset)[-1].split() == ["One", "more", "text.", "And", "a", "second."]


def aspects(at):
    terms = "".join(
        f'<term word="{w}" polarity="{("positive", "negative")[at % 2]}"/>'
        for w in [f"number {at}", f"{at} runs"][: at % 3]
    )
    return f'<sentence id="s{at}">\n<text>{line(at)}</text>\n<terms>{terms}</terms></sentence>'


def test_the_items_of_a_list_inside_a_wrapper_are_offered_as_rows(tmp_path):
    offer = refusal(write(tmp_path, {"train.xml": document(aspects, 30)})).question.offers[0]
    assert offer == {"rows": "sentence.terms.term", "columns": "text,word", "label": "polarity"}
    dataset = clean(tmp_path, **offer)
    assert records(dataset)[1] == {"id": "s2", "text": line(2), "word": "number 2", "polarity": "positive"}
    assert (len(only(dataset)), only(dataset).ledger.dropped) == (30, {"empty list": 10})
    assert records(clean(tmp_path, **offer | {"rows": "term"})) == records(dataset)
    assert 'no "word"' in str(refusal(tmp_path, rows="word"))


def test_elements_that_only_group_the_rows_give_their_attributes(tmp_path):
    content = document(lambda at: document(review, 6, "topic").replace("<topic>", f'<topic name="t{at}">'), 2)
    rows = records(clean(write(tmp_path, {"train.xml": content})))
    assert [row["topic.name"] for row in rows] == ["t0"] * 6 + ["t1"] * 6


def test_pairs_and_a_split_of_one_row(tmp_path):
    def pair(at):
        return f"<pair><en>{line(at)}</en><de>Der Fluss {at} ist hier.</de></pair>"

    dataset = clean(write(tmp_path, {"train.xml": document(pair), "test.xml": document(pair, 1)}))
    assert (dataset.kind, len(dataset["train"]), len(dataset["test"])) == ("translation", 12, 1)


def test_turns_are_a_chat(tmp_path):
    def talk(at):
        return f'<talk><turn role="user">{line(at)}</turn><turn role="assistant">It does.</turn></talk>'

    dataset = clean(write(tmp_path, {"train.xml": document(talk)}))
    assert (dataset.kind, len(only(dataset))) == ("chat", 12)


def test_a_file_is_a_row_and_a_broken_one_costs_only_itself(tmp_path):
    files = {f"{split}/{at}.xml": review(at) for split in ("train", "test") for at in range(10, 22)}
    path = write(tmp_path / "data", files | {"test/21.xml": "<review>\n<text>"})
    dataset = skip(path)
    assert {split: len(corpus) for split, corpus in dataset.items()} == {"train": 12, "test": 11}
    assert [(each.file, each.code) for each in dataset.findings] == [("test/21.xml", "malformed-row")]
    loaders.decide(dataset, "exclude", [("test/21.xml", 1), ("train/10.xml", 1)])
    copy = loaders.export(skip(path), tmp_path / "copy")
    assert set(files) - set(copy.files) == {"test/21.xml", "train/10.xml"}


def test_a_tree_of_tables_is_split_by_its_folders(tmp_path):
    names = [f"{split}/{size}/{topic}.xml" for split in ("train", "dev") for size in "12" for topic in "abc"]
    dataset = clean(write(tmp_path, {name: document(review, 1 + at % 3) for at, name in enumerate(names)}))
    assert {split: len(corpus) for split, corpus in dataset.items()} == {"train": 12, "dev": 12}


def test_a_header_is_named_and_other_rows_are_asked_about(tmp_path):
    header = write(tmp_path / "a", {"train.xml": document(review, before="<about>By us all.</about>")})
    assert clean(header).source.spec.notes == ("Each element review is a row. Not read: about.",)
    both = f"<data>{document(review, 40, 'old')}{document(review, 2, 'new')}</data>"
    dataset, question = asked(write(tmp_path / "b", {"all.xml": both}))
    assert [offer["rows"] for offer in question.offers] == ["old.review", "new.review"]
    assert (len(only(dataset)), len(only(skip(tmp_path / "b", rows="new.review")))) == (40, 2)


def test_rows_elsewhere_beyond_the_sample_stop_the_reading(tmp_path, small_sample):
    both = f"<data>{document(review, 300, 'old')}{document(review, 2, 'new')}</data>"
    error = refusal(write(tmp_path, {"all.xml": both}))
    assert (error.line, "new.review.text lies outside the rows" in error.cause) == (304, True)
    assert [len(only(skip(tmp_path, rows=rows))) for rows in ("old.review", "new.review")] == [300, 2]


@pytest.mark.parametrize("name", ["strings.xml", "res/strings.xml", "index.html"])
@pytest.mark.parametrize("corpus", ["reviews.jsonl", "book.txt"])
def test_settings_and_pages_beside_a_corpus_raise_no_question(tmp_path, name, corpus):
    spell = (lambda at: json.dumps({"text": line(at)})) if corpus.endswith("l") else line
    other = document(lambda at: f'<entry key="size{at}">{at}</entry>', root="properties")
    if name.endswith("html"):
        other = document(lambda at: f"<p>{line(at)}</p>", root="html")
    dataset = clean(write(tmp_path, {corpus: "".join(f"{spell(at)}\n" for at in range(99)), name: other}))
    assert [form.file.name for form in dataset.source.spec.formats] == [corpus]


def test_rows_of_sentences_beside_a_corpus_are_asked_about(tmp_path):
    rows = "".join(json.dumps({"text": line(at)}) + "\n" for at in range(100, 199))
    error = refusal(write(tmp_path, {"reviews.jsonl": rows, "more.xml": document(review)}))
    assert error.choices["files"] == ["reviews.jsonl", "more.xml"]


def test_text_that_begins_with_a_tag_stays_text(tmp_path):
    dataset = clean(write(tmp_path, {"train.txt": "".join(f"<unk> {line(at)} <unk>\n" for at in range(20))}))
    assert (dataset.kind, len(only(dataset))) == ("lm", 20)


@pytest.mark.parametrize(
    ("content", "at", "cause"),
    [
        (document(review, after="<review>a & b</review>"), 14, "not well-formed"),
        (document(review)[:-9], 13, "not well-formed"),
        ("<data>\n<a>&</a></data>", 2, "not well-formed"),
        ('<!DOCTYPE d [<!ENTITY e "x">]>' + document(review), None, "declares entities"),
        (document(review, after="<a>" * 70), 14, "nested deeper"),
        ('<?xml version="1.0" encoding="none"?>' + document(review), 1, "encoding none"),
    ],
)
def test_broken_xml_is_refused_with_its_line(tmp_path, content, at, cause):
    error = refusal(write(tmp_path, {"train.xml": content}))
    assert (error.file, error.line, cause in str(error)) == ("train.xml", at, True)


def test_a_row_past_the_limit_is_refused(tmp_path, monkeypatch, small_sample):
    monkeypatch.setattr(elements, "MAX_LINE_BYTES", 3000)
    content = document(review, 40, after=f"<review><text>{'long ' * 2000}</text></review>")
    assert refusal(write(tmp_path, {"train.xml": content})).code == "too-large"


@pytest.mark.parametrize(
    ("row", "rows", "new", "cause"),
    [
        (lambda at: f"<row><text>A <b>bold</b> {line(at)}</text></row>", None, "New.", "inline tags"),
        (review, None, "A \x01.", "U\\+0001"),
        (aspects, "term", "New.", "around the row"),
    ],
)
def test_a_correction_that_xml_cannot_hold_is_refused(tmp_path, row, rows, new, cause):
    dataset = skip(write(tmp_path, {"train.xml": document(row)}), columns="text", rows=rows)
    with pytest.raises(loaders.DataError, match=cause):
        loaders.decide(dataset, "correct", [only(dataset).place(0)], text={"text": new})


def test_a_class_that_hardly_any_row_has_is_no_label(tmp_path):
    content = document(lambda at: f"<row><text>{line(at)}</text></row>", 40).replace(
        "<row>", '<row class="odd">', 1
    )
    dataset, _ = asked(write(tmp_path, {"train.xml": content}))
    assert dataset.source.spec.columns == {"text": "field", "class": "meta"}
