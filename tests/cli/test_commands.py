import csv
import hashlib
import io
import json
import os
import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest
import typer

from loaders.cli import cli, main
from loaders.demo import DEMOS
from tests.corpora.helpers import write

HOSTILE = "=1+1 <img src=x onerror=alert(1)> [red]好[/red] \x1b[2J"


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return stopped.value.code, captured.out + captured.err

    return run


@pytest.mark.parametrize(
    ("rows", "flags", "status"),
    [
        ("a\tx\n", ["--fail-on", "warning"], 0),
        ("a\tx\na\tx\n", [], 0),
        ("a\tx\na\tx\n", ["--fail-on", "warning"], 1),
        ("a\tx\nb\t\n", [], 1),
        ("a\tx\n", ["--set", "colour=red"], 2),
        ("a\tx\n", ["--set", "on_error=raise"], 2),
        ("a\tx\n", ["--kind", "kbqa"], 2),
        ("a\tx\n", ["--fail-on", "never"], 2),
    ],
)
def test_exit_status(run, tmp_path, rows, flags, status):
    code, output = run("check", write(tmp_path, {"p.tsv": rows}), *flags)
    assert (code, "Traceback" in output) == (status, False)


def test_json_is_all_that_is_printed(run, tmp_path):
    document = json.loads(run("check", write(tmp_path, {"zh.tsv": "a\tx\nb\ty\nbroken\n"}), "--json")[1])
    assert (document["format"], document["kind"], document["splits"]) == (
        1,
        "translation",
        {"zh": {"examples": 2}},
    )
    expected = {"code": "malformed-row", "severity": "error", "split": "zh", "file": "zh.tsv", "line": 3}
    assert [expected.items() <= finding.items() for finding in document["findings"]] == [True]


def test_a_baseline_shows_what_is_new_and_fixed_but_not_what_moved(run, tmp_path):
    data = write(tmp_path / "data", {"p.tsv": "a\tx\na\tx\nb\t\n"})
    write(tmp_path, {"before.json": run("check", data, "--json")[1]})
    write(data, {"p.tsv": "c\t\nb\ty\na\tx\na\tx\n"})
    document = json.loads(run("check", data, "--json", "--baseline", tmp_path / "before.json")[1])
    assert [[(f["code"], f["line"]) for f in document[key]] for key in ("new", "fixed")] == [
        [("empty-side", 1)],
        [("empty-side", 3)],
    ]
    assert "1 new since" in run("check", data, "--baseline", tmp_path / "before.json")[1]
    assert run("check", data, "--baseline", data / "p.tsv")[0] == 2


def test_corpus_text_stays_text_in_the_terminal_the_csv_and_the_report(run, tmp_path):
    data = write(tmp_path / "data", {"=<b>.tsv": f"{HOSTILE}\t{HOSTILE}\n" * 2})
    output = run("check", data, "--csv", tmp_path / "f.csv")[1]
    assert ("[red]好[/red]" in output, "\x1b" in output) == (True, False)

    content = (tmp_path / "f.csv").read_bytes()
    cells = [cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row]
    assert content.startswith(b"\xef\xbb\xbf")
    assert any(cell.startswith("'=1+1") and "好" in cell for cell in cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)

    assert run("report", data, "-o", tmp_path / "r.html")[0] == 0
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed(page := (tmp_path / "r.html").read_text("utf-8"))
    assert not tags & {"img", "script", "b", "link", "a"}
    assert "&lt;img src=x" in page


@pytest.mark.parametrize("kind", DEMOS)
def test_the_report_holds_every_view_and_needs_no_network(run, tmp_path, kind):
    assert run("report", f"demo:{kind}", "-o", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    sections = {section.split("<")[0]: section for section in page.split("<h2>")}
    views = ["Findings", "Length buckets", "Vocabulary coverage", "Padding efficiency"]
    assert all("<svg" in sections[view] for view in views + ["Pinyin alignment"] * (kind == "pinyin"))
    assert not re.search(r'(src|href)="(?!#|data:)', page)


def test_outputs_name_their_sources_and_never_replace_them(run, tmp_path):
    source = write(tmp_path, {"p.tsv": "a\tx\n"}) / "p.tsv"
    assert (run("report", source, "-o", source)[0], run("check", source, "--csv", source)[0]) == (2, 2)
    run("report", source, "-o", tmp_path / "r.html")
    assert hashlib.sha256(b"a\tx\n").hexdigest() in (tmp_path / "r.html").read_text("utf-8")


def test_the_cache_can_be_listed_and_cleared(run, tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    run("check", "demo:lm")
    assert "1 entry" in run("cache", "list")[1]
    assert "Removed 1 entry" in run("cache", "clear")[1]
    assert "0 entries" in run("cache", "list")[1]


def test_the_app_is_not_shared_without_a_data_folder(run):
    code, output = run("app", "--host", "127.0.0.2")
    assert (code, "--data-root" in output) == (2, True)


def test_hanzi_in_paths_and_rows_on_an_ascii_locale(tmp_path):
    data = write(tmp_path / "语 料", {"对.tsv": "hello\t你好\u200b\n"})
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [sys.executable, "-m", "loaders.cli", "check", data]
    assert b"1 warning" in subprocess.check_output(command, env=ascii_locale)
    (finding,) = json.loads(subprocess.check_output([*command, "--json"], env=ascii_locale))["findings"]
    assert ("你好" in finding["message"], finding["file"], finding["split"]) == (True, "对.tsv", "对")


def command_paths(command, *above):
    yield above
    for name, each in getattr(command, "commands", {}).items():
        yield from command_paths(each, *above, name)


@pytest.mark.parametrize("words", list(command_paths(typer.main.get_command(cli))), ids=" ".join)
def test_the_help_shows_no_type_after_a_flag(run, words):
    code, output = run(*words, "--help")
    assert (code, "bool" in output.lower()) == (0, False)
    assert re.search(r"--help +Show this message", output)
