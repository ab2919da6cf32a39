"""Lines above a table with a word in each row change nothing of what is read."""

import pytest

import loaders
from loaders.detect.resolving import resolve

SENTENCES = [[(f"Name{n}", "B-PER"), ("walks", "O"), ("home", "O"), (".", "O")] for n in "abcdefghijkl"]
TITLES = {
    "title": "Tagged report,,\n,,\n",
    "bare title": "Tagged report\n",
    "comments": "# Exported: 2017-10-10\n# Source: the archive, room 2\n",
    "many comments": "# One more line on where the words came from\n" * 7,
    "sep": "sep=,\n",
    "blank": "\n",
}
OF_HEADER = {
    "groups": "Values,,\n",
    "named groups": "Sentence,Text,Tags\n",
    "metadata": "Exported,2017-10-10\nSource,Archive\n\n",
}


def words(header: bool, numbered: bool) -> str:
    if numbered:
        rows = (f"{at},{word},{tag}\n" for at, own in enumerate(SENTENCES) for word, tag in own)
        return ("sentence_id,words,labels\n" if header else "") + "".join(rows)
    sentences = ("".join(f"{word},X,{tag}\n" for word, tag in own) for own in SENTENCES)
    return ("words,pos,labels\n" if header else "") + "\n".join(sentences)


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("above", "header"),
    [*((name, True) for name in TITLES | OF_HEADER), *((name, False) for name in TITLES)],
)
def test_titles_are_passed_over(tmp_path, above, header, numbered, mark):
    file = tmp_path / ("train.csv" if mark == "," else "train.tsv")
    file.write_text(((TITLES | OF_HEADER)[above] + words(header, numbered)).replace(",", mark))
    spec, questions = resolve(file)
    assert not questions
    (table,) = spec.formats
    (chunk,) = table.chunks()
    rows = table.parse(chunk)
    assert rows.columns["tokens"].to_pylist() == [[word for word, _ in own] for own in SENTENCES]
    assert rows.columns["tags"].to_pylist() == [[tag for _, tag in own] for own in SENTENCES]


def test_a_clean_copy_keeps_the_titles(tmp_path):
    (file := tmp_path / "train.csv").write_text(TITLES["title"] + words(True, True))
    loaders.decide(loaders.load(file), "exclude", [("train.csv", 4)])
    copy = loaders.export(loaders.load(file), tmp_path / "copy")
    kept = [line for line in file.read_text().splitlines() if not line.startswith("0,")]
    assert (copy.folder / "train.csv").read_text().splitlines() == kept


def test_each_split_has_its_own_titles(tmp_path):
    for split, above in [("train", TITLES["title"]), ("dev", ""), ("test", TITLES["many comments"])]:
        (tmp_path / f"{split}.csv").write_text(above + words(True, True))
    dataset = loaders.load(tmp_path)
    assert [len(dataset[split]) for split in ("train", "dev", "test")] == [12, 12, 12]
