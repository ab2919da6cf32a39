"""The report and the CSV file say what the pages say."""

import csv
import io
import re

import loaders
from loaders.report.as_csv import findings_csv
from loaders.report.as_html import report_html
from tests.app.helpers import open_app, text
from tests.corpora.helpers import skip, write
from tests.review.test_deciding import deliver


def report_of(folder):
    return report_html(loaders.check(skip(folder)), loaders.Batching(batch_size=2))


def test_rejected_pinyin_rows_count_as_on_the_page(tmp_path):
    rows = ["1\tbeijing\t北__京___", "2\tbeifang\t北__方___", "3\tnihao\t你_好__", "4\tbeijing"]
    write(tmp_path, {"zh.tsv": "\n".join(rows) + "\n"})
    assert sum(next(iter(skip(tmp_path).values())).ledger.rejected.values()) == 1
    (sentence,) = re.findall("Of 4 rows in .*, 1 is broken.*", text(open_app("pinyin", tmp_path)))
    assert sentence.strip() in report_of(tmp_path)


def test_an_excluded_row_is_listed_under_the_reason_for_which_it_was_excluded(tmp_path):
    deliver(tmp_path, train="garbled cat garbled copied")
    loaders.decide(skip(tmp_path), "exclude", "duplicate", "Twice")
    loaders.decide(skip(tmp_path), "exclude", [("train.tsv", 4)])
    rows = csv.DictReader(io.StringIO(findings_csv(loaders.check(skip(tmp_path))).decode("utf-8-sig")))
    assert [
        (row["line"], row["code"], row["also found"]) for row in rows if row["decision"] == "excluded"
    ] == [
        ("3", "duplicate", "mojibake"),
        ("4", "", "untranslated"),
    ]


def test_the_report_lists_accepted_rows(tmp_path):
    deliver(tmp_path, train="cat dog copied")
    loaders.decide(skip(tmp_path), "accept", "untranslated", "A <motto>")
    (listed,) = re.findall("<summary>1 finding accepted</summary>(.*?)</details>", report_of(tmp_path))
    for cell in ("train.tsv:3", "untranslated", "Nobody translated this one.", "A &lt;motto&gt;"):
        assert f"<td>{cell}" in listed
