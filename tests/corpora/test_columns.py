"""Headers, delimiters, quotes and sides: read rightly, or with a question that is said, or asked about."""

import pytest

import loaders
from tests.corpora.helpers import asked, clean, lines, only, refusal, skip, texts, write

PAIRS = [
    ("The kettle is on the stove.", "Der Kessel steht auf dem Herd."),
    ("We walked home after dark.", "Wir gingen im Dunkeln heim."),
    ("Please close the gate.", "Bitte schließ das Tor."),
]
WORDS = [("dog", "Hund"), ("cat", "Katze"), ("tree", "Baum"), ("go", "gehen")]


def table(rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def file(folder, name, rows, delimiter="\t"):
    return write(folder, {name: table(rows, delimiter)}) / name


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("header", ["article,highlights", "Frage;Antwort", "问题|答案"])
def test_a_header_is_no_example(tmp_path, name, header):
    mark = next(mark for mark in ",;|" if mark in header)
    corpus = only(clean(file(tmp_path, name, [header.split(mark), *PAIRS], mark)))
    assert (list(corpus.fields), texts(corpus)) == (header.split(mark), PAIRS)


def test_a_header_of_unknown_words_shows_by_contrast(tmp_path):
    assert texts(only(clean(file(tmp_path, "a.csv", [("Kysymys", "Vastaus"), *PAIRS * 2], ",")))) == PAIRS * 2


@pytest.mark.parametrize(("name", "mark", "first"), [("a.csv", ",", []), ("a.tsv", "\t", [("Yes", "Ja")])])
def test_a_short_first_row_is_a_question_either_way(tmp_path, name, mark, first):
    path = file(tmp_path, name, [("Yes", "Ja"), *PAIRS], mark)
    dataset, question = asked(path)
    assert (texts(only(dataset)), question.line) == ([*first, *PAIRS], 1)
    assert [len(only(clean(path, header=header))) for header in (True, False)] == [3, 4]


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_a_question_is_never_passed_over(tmp_path, on_error):
    path = file(tmp_path, "a.csv", [("Yes", "Ja"), *PAIRS], ",")
    with pytest.raises(loaders.DataError, match=r"a.csv:1: .* Set header=true or header=false") as raised:
        loaders.load(path, on_error=on_error)
    assert raised.value.choices == {"header": ["true", "false"]}


def test_speakers_and_topics_are_meta_beside_texts(tmp_path):
    rows = [
        ("Speaker", "Topic", "Customer message", "Agent reply"),
        *((n, t, *p) for n, t, p in zip("ABC", "xyz", PAIRS, strict=True)),
    ]
    path = file(tmp_path, "a.csv", rows, ",")
    assert (texts(only(clean(path))), list(only(clean(path)).meta)) == (PAIRS, ["Speaker", "Topic"])
    dataset = clean(path, source="Customer message", target="Agent reply")
    assert (dataset.kind, texts(only(dataset))) == ("translation", PAIRS)


def test_a_word_list_keeps_its_first_row_or_says_so(tmp_path):
    assert texts(only(clean(file(tmp_path, "a.tsv", [("to", "zu"), *WORDS])))) == [("to", "zu"), *WORDS]
    path = file(tmp_path, "b.tsv", [("it", "es"), *WORDS])
    assert texts(only(clean(path, **asked(path)[1].answers[1]))) == [("it", "es"), *WORDS]
    assert texts(only(clean(file(tmp_path, "c.tsv", [("en", "de"), *WORDS])))) == WORDS


@pytest.mark.parametrize(
    "extra",
    [("0.93", "1.07", "0.5"), ("s001", "s002", "s003"), [f"http://a.org/{n}" for n in "abc"], ("news",) * 3],
)
@pytest.mark.parametrize("at", [0, 1, 2])
def test_the_sides_are_the_columns_of_text(tmp_path, extra, at):
    rows = [(*pair[:at], cell, *pair[at:]) for cell, pair in zip(extra, PAIRS, strict=True)]
    assert texts(only(clean(file(tmp_path, "a.tsv", rows)))) == PAIRS


def test_three_columns_of_text_are_a_question(tmp_path):
    path = file(tmp_path, "a.tsv", [(a, b, a.upper()) for a, b in PAIRS])
    dataset, question = asked(path)
    assert texts(only(dataset)) == PAIRS
    assert texts(only(clean(path, **question.answers[2]))) == [(b, a.upper()) for a, b in PAIRS]


def test_a_table_without_a_header_asks_for_numbers(tmp_path):
    rows = [
        ("ab01", 1, "", "The cat sat."),
        ("ab01", 0, "*", "Cat the sat."),
        ("ab02", 1, "", "We left."),
        ("ab02", 0, "*", "Left we."),
    ]
    path = file(tmp_path, "train.tsv", rows)
    assert (refusal(path).code, "4" in refusal(path).choices["columns"]) == ("choose-columns", True)
    for options in ({"header": False, "columns": 4}, {"columns": "4"}):
        assert texts(only(clean(path, **options))) == [row[3:] for row in rows]


@pytest.mark.parametrize(
    "labels", ["pos neg pos neg pos neg", "0 1 2 3 4 5", "a.png b.png c.png d.png e.png f.png"]
)
def test_labels_scores_and_paths_are_no_translation(tmp_path, labels):
    rows = zip([text for pair in PAIRS for text in pair], labels.split(), strict=True)
    assert refusal(file(tmp_path, "a.tsv", rows)).code == "choose-columns"


def test_single_words_beside_sentences_are_a_question(tmp_path):
    _, question = asked(
        file(tmp_path, "a.tsv", zip([a for a, _ in PAIRS], ["joy", "fear", "anger"], strict=True))
    )
    assert "column 2 looks like labels" in question.text


def test_all_files_run_in_one_direction(tmp_path):
    file(tmp_path, "train.csv", [("en", "de"), *PAIRS], ",")
    file(tmp_path, "test.csv", [("de", "en"), *(pair[::-1] for pair in PAIRS)], ",")
    assert [texts(corpus) for corpus in clean(tmp_path).values()] == [PAIRS, PAIRS]
    assert texts(clean(tmp_path, source="de")["test"]) == [pair[::-1] for pair in PAIRS]


def test_the_sides_of_any_table_can_be_named(tmp_path):
    write(tmp_path, {"a.jsonl": '{"translation": {"de": "Ja.", "en": "Yes."}}\n'})
    assert texts(only(clean(tmp_path, source="en", target="translation.de"))) == [("Yes.", "Ja.")]


@pytest.mark.parametrize("mark", ["|", " ||| ", ";"])
def test_other_delimiters(tmp_path, mark):
    assert texts(only(clean(file(tmp_path, "train.txt", PAIRS, mark)))) == PAIRS


def test_any_delimiter_can_be_named(tmp_path):
    assert texts(only(clean(file(tmp_path, "a.txt", PAIRS, "§"), delimiter="§"))) == PAIRS
    assert texts(only(clean(file(tmp_path, "b.txt", PAIRS), delimiter="tab"))) == PAIRS
    with pytest.raises(ValueError, match="within a line"):
        skip(tmp_path, delimiter=":\n")


@pytest.mark.parametrize(
    "content",
    [
        'client_id\tpath\tsentence\tvotes\ns0\tc0.mp3\t"""Stop,"" he said."\t2\ns1\tc1.mp3\t"Come in.\t2\n'
        's2\tc2.mp3\tIt rained.\t2\ns3\tc3.mp3\tThe end."\t2\ns4\tc4.mp3\tWe left.\t2\n',
        'id,text\n0,Stop.\n1,"Come in.\n2,It rained.\n3,The end."\n4,We left.\n',
    ],
    ids=["tsv", "csv"],
)
def test_stray_quotes_swallow_no_rows_in_silence(tmp_path, content):
    dataset = skip(write(tmp_path, {"train.csv" if content.startswith("id") else "train.tsv": content}))
    # The CSV is valid. Between TABs, such quotes show that quotes are text.
    doubted, rows = ([3], [2, 3, 6]) if content.startswith("id") else ([], [2, 3, 4, 5, 6])
    assert lines(dataset.findings, "malformed-row") == doubted
    assert only(dataset).origin.lines.tolist() == rows


def test_a_cell_may_still_hold_lines_with_commas(tmp_path):
    write(tmp_path, {"a.csv": 'id,text\n1,"Dear Mira,\nwell, hello"\n2,Bye\n'})
    assert texts(only(clean(tmp_path))) == [("Dear Mira, well, hello",), ("Bye",)]


@pytest.mark.parametrize("inner", ["\t", ";", "|"])
@pytest.mark.parametrize("quote", ['"', ""])
def test_a_csv_is_split_at_commas_whatever_its_cells_hold(tmp_path, inner, quote):
    rows = [("id", "text"), *((at, f"{quote}one{inner}two{quote}") for at in range(20))]
    assert (
        texts(only(clean(file(tmp_path, "a.csv", rows, ","))))
        == [(f"one{inner}two".replace("\t", " "),)] * 20
    )


@pytest.mark.parametrize(
    ("mark", "cell"), [(",", '"93,680"'), (";", "93.680"), (";", "93 680"), (",", "93680.0")]
)
def test_thousands_in_a_count(tmp_path, mark, cell):
    rows = [("id", "num_samples"), ("a", cell), ("b", 93680)]
    assert only(clean(file(tmp_path, "m.csv", rows, mark))).lengths().tolist() == [584, 584]


def test_a_comma_in_seconds_is_decimal_and_in_an_unknown_unit_is_refused(tmp_path):
    path = file(
        tmp_path, "m.csv", [("id", "duration", "size"), ("a", "2,345", "2,345"), ("b", 1, "1,5")], ";"
    )
    assert only(clean(path)).lengths().tolist() == [235, 100]
    assert lines(skip(path, length="size").findings, "malformed-row") == [2]


def test_files_that_were_joined_repeat_their_header(tmp_path):
    corpus = only(clean(file(tmp_path, "a.csv", [("en", "de"), *PAIRS] * 2, ",")))
    assert (texts(corpus), corpus.ledger.dropped) == (PAIRS * 2, {"title or header": 2})


@pytest.mark.parametrize(
    "options", [{"tokenizer": "character"}, {"tokenizer": "whitespace"}, {"kind": "table"}]
)
def test_an_option_never_changes_how_lines_are_read(tmp_path, options):
    assert (
        texts(only(clean(file(tmp_path, "train.txt", [["Hello there"], ["We left"]]), **options)))[0][-1]
        == "Hello there"
    )


def test_pinyin_in_the_wrong_encoding_is_no_translation(tmp_path):
    path = file(tmp_path, "zh.tsv", [("ni3 hao3", "你好"), ("zai4 jian4", "再见"), ("zhong1 guo2", "中国")])
    assert "hanzi" in str(refusal(path, encoding="gbk"))


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("12 7 431\n5 88\n", "few of its tokens"),
        ("wavs/a.wav\nwavs/b.wav\n", "paths"),
        ("1272-1-0001 COME IN\n1272-1-0002 SIT DOWN\n", "begin with"),
        ("__label__a Good film\n__label__b Bad film\n", "labels"),
        ('<doc id="1">\nSome words.\n</doc>\n', "markup"),
        ("L1 +++$+++ u0 +++$+++ Hi\nL2 +++$+++ u2 +++$+++ Bye\n", "separator"),
        ("name: Mira\nage: ten\n", "keys and values"),
        ("the 90\nof 41\n", "another word and a number"),
        ("The/dt cat/nn\nIt/prp sat/vbd\n", "few of its tokens"),
        ("HUM:ind Who won ?\nLOC:city Where is it ?\n", "markers"),
        ("Hi . __eou__ Hello . __eou__\nBye . __eou__ Bye . __eou__\n", "separator"),
        ("Good morning.\n早上好。\n" * 2, "two scripts"),
        ("It is fine.@neutral\nIt is good.@positive\n", "end in labels"),
        ("".join(f"dog{c} Hund{c}\n" for c in "abcdefghijkl"), "list of words"),
    ],
)
def test_lines_that_are_unlike_prose_are_a_question(tmp_path, content, why):
    dataset, question = asked(write(tmp_path, {"train.txt": content}))
    assert (dataset.kind, why in question.text) == ("lm", True)


@pytest.mark.parametrize(
    "content",
    [
        "I came; I saw.\nYes; no.\n",
        "Well, yes.\nNo, thanks.\nSo, what?\n",
        "床前明月光,疑是地上霜。\n举头望明月,低头思故乡。\n",
        "\tAn indented line.\n\tAnd another.\n",
        " = Title = \n\n The <unk> is 3 @.@ 5 m long . \n <unk> came .\n",
        "<s> one two </s>\n<s> three </s>\n",
    ],
)
def test_prose_is_read_without_a_word(tmp_path, content):
    assert clean(write(tmp_path, {"train.txt": content})).kind == "lm"


def test_a_manifest_as_a_spreadsheet_has_it(tmp_path):
    corpus = only(
        clean(file(tmp_path, "m.csv", [("ID", "Num Samples"), ("a1", 93680), ("Total", 93680)], ","))
    )
    assert (corpus.lengths("frames").tolist(), corpus.ledger.dropped["row of totals"]) == ([584], 1)


def test_a_duration_does_not_make_a_manifest(tmp_path):
    path = file(tmp_path, "films.csv", [("plot", "duration"), *((a, 90 + len(b)) for a, b in PAIRS)], ",")
    assert texts(only(clean(path, **asked(path)[1].answers[1])))[0][-1] == PAIRS[0][0]


def test_labelled_pairs_in_one_language_are_a_question(tmp_path):
    rows = [(at % 2, PAIRS[at][0], PAIRS[at - 1][0]) for at in range(3)]
    assert "one language" in asked(file(tmp_path, "a.tsv", rows))[1].text


def test_a_word_list_under_unknown_headings_is_a_question(tmp_path):
    path = file(tmp_path, "a.csv", [("Stichwort", "Bedeutung"), *WORDS], ",")
    assert texts(only(clean(path, **asked(path)[1].answers[1]))) == WORDS


def test_a_column_number_past_the_last_is_named(tmp_path):
    assert 'no column "9"' in str(refusal(file(tmp_path, "a.tsv", PAIRS), source=9))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.jsonl", '{"num_frames": 312.625}\n{"num_frames": 7}\n'),
        ("m.csv", "id,num_frames\na,312.625\nb,6.5\n"),
    ],
)
def test_a_fraction_in_a_count_is_no_thousands(tmp_path, name, content):
    assert only(clean(write(tmp_path, {name: content}))).lengths().tolist() == [313, 7]


def test_each_file_without_a_header_shows_where_its_texts_are(tmp_path):
    file(tmp_path, "train.tsv", [(at, *pair) for at, pair in enumerate(PAIRS)])
    file(tmp_path, "dev.tsv", [(*pair, at) for at, pair in enumerate(PAIRS)])
    assert [texts(corpus) for corpus in clean(tmp_path).values()] == [PAIRS, PAIRS]


@pytest.mark.parametrize(
    ("name", "rows", "count"),
    [
        ("a.tsv", [("Thanks", "Danke"), *((a.lower(), b.lower()) for a, b in PAIRS * 4)], 13),
        ("a.csv", [("Text in English", "Text in German"), *PAIRS], 3),
        (
            "a.csv",
            [
                ("singular", "plural"),
                *((w, w + "s") for w in ["cat", "dog", "hat", "cup", "pen", "map", "bag"]),
            ],
            8,
        ),
        ("a.tsv", [(f"Genesis 1:{at}", a) for at, (a, _) in enumerate(PAIRS)], 3),
        ("a.tsv", [(1, "one"), (2, "two"), (14, "fourteen"), (7, "seven")], 4),
    ],
)
def test_more_that_could_be_otherwise(tmp_path, name, rows, count):
    assert len(only(asked(file(tmp_path, name, rows, "," if "csv" in name else "\t"))[0])) == count


def test_a_pronouncing_dictionary_is_pairs(tmp_path):
    rows = [("cat", "K AE T"), ("dog", "D AO G"), ("house", "HH AW S"), ("bird", "B ER D")]
    assert texts(only(clean(file(tmp_path, "a.tsv", rows)))) == rows


def test_files_of_other_languages_or_directions_are_not_mixed_in_silence(tmp_path):
    file(tmp_path / "a", "train.csv", [("en", "de"), *PAIRS], ",")
    file(tmp_path / "a", "test.csv", [("en", "fr"), *PAIRS], ",")
    assert "holds en and fr" in str(refusal(tmp_path / "a"))
    file(tmp_path / "b", "train.de-en.tsv", [pair[::-1] for pair in PAIRS])
    file(tmp_path / "b", "test.en-de.tsv", PAIRS)
    assert "de-en and en-de" in asked(tmp_path / "b")[1].text


def test_lists_as_pandas_saves_them(tmp_path):
    write(tmp_path, {"a.csv": """tokens,ner_tags\n"['Anna', ""'s"", 'a b']","[1, 0, 0]"\n['Go'],[0]\n"""})
    assert only(clean(tmp_path)).fields["tokens"].spell(0) == ["Anna", "'s", "a b"]


def test_a_split_of_pairs_beside_prose_is_a_question(tmp_path):
    file(tmp_path, "train.txt", [pair[:1] for pair in PAIRS])
    assert asked(file(tmp_path, "test.txt", PAIRS).parent)[1].file == "test.txt"
