import json
import subprocess
import sys

import pytest

from tests.prepare.helpers import contents, errors_in, lines_of, run_command, write_chapter, write_lines


@pytest.fixture
def translate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"a.en": "ab", "b.en": "c", "a.de": "xy", "b.de": "z"}.items():
        write_lines(tmp_path / "raw" / name, lines)
    return lambda flags: run_command("prepare", "translation", *flags.split())


def test_original_and_conventional_flags_give_the_same_files(translate, tmp_path):
    assert (
        translate(
            "--tmp_dir raw --data_dir=one_ --source_train_files a.en,b.en --target_train_files a.de,b.de "
            "--source_dev_files b.en --target_dev_files b.de --source_vocab_size 9 --target_vocab_size 9 "
            "--num_shards 2 --subword False --token True --onevocab True"
        )
        == 0
    )
    assert (
        translate(
            "--source raw/a.en --source raw/b.en --target raw/a.de,raw/b.de --dev-source raw/b.en "
            "--dev-target raw/b.de --token --vocab-size 9 --num-shards 2 -o two --shared-vocab"
        )
        == 0
    )
    assert contents(tmp_path / "one_") == contents(tmp_path / "two")
    assert lines_of(tmp_path / "two/vocab.target.9") == ["<pad>", "<EOS>", *"abcxyz", "UNK"]
    assert lines_of(tmp_path / "two/translate-dev-00000-of-shuffle") == ["4 1\t7 1"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target a.de --subword True --token True", "exactly one"),
        ("--target a.de --subword False --token False", "exactly one"),
        ("--target a.de --token maybe", "maybe"),
        ("--target a.de,b.de", "1 source file but 2 target files"),
        ("--target b.de", "a.en has 2 lines but b.de has 1"),
        ("--target missing.de", "missing.de: There is no such file"),
        ("--target a.de --num_shards 0", "num_shards must be from 1"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_writes_nothing(translate, tmp_path, capsys, flags, cause):
    assert translate(f"--folder raw --source a.en --out out {flags}") == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_closing_account_names_what_was_left_out_as_literal_text(tmp_path, capsys):
    transcript = write_chapter(tmp_path / "raw/dev/1/2", [0.2])
    write_lines(transcript, [*lines_of(transcript), *(f"[red]\x1b{n} A" for n in range(5))])
    assert run_command("prepare", "speech", tmp_path / "raw", "--out", tmp_path / "out") == 0
    out = capsys.readouterr().out
    total, title, *places, more, _ = out.splitlines()[1:]
    assert (total, title) == ("6 rows in, 1 out, 5 left out (missing audio: 5).", "Left out, missing audio:")
    assert [place.partition("⟩")[0] for place in places] == [
        f'  dev/1/2/1-2.trans.txt:{line}: "[red]⟨U+001B' for line in (2, 3, 4)
    ]
    assert (more, "\x1b" in out) == ("  and 2 more; --json lists up to 1,000", False)


def test_the_account_as_json(tmp_path, capsys):
    source = write_lines(tmp_path / "train.txt", ["a", ""])
    assert run_command("prepare", "lm", source, "--out", tmp_path / "out", "--json") == 0
    account = json.loads(capsys.readouterr().out)
    assert account["splits"] == {"train": {"in": 2, "out": 1, "left_out": {"blank line": 1}}}
    assert account["places"] == [{"reason": "blank line", "file": "train.txt", "line": 2, "detail": ""}]


@pytest.mark.skipif(sys.platform == "win32", reason="sets a limit on file size")
def test_a_write_that_the_system_refuses_leaves_the_earlier_output(tmp_path):
    source = write_lines(tmp_path / "train.txt", ["a b"])
    run_command("prepare", "lm", source, "--out", tmp_path / "out")
    before = sorted(tmp_path.rglob("*")), contents(tmp_path / "out")
    write_lines(source, ["c d"] * 5000)
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))\n"
    code = limited + "from loaders.cli import main; main()"
    command = [sys.executable, "-B", "-c", code, "prepare", "lm", source, "--out", tmp_path / "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, "File too large" in run.stderr) == (2, True)
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path / "out")) == before


def test_chinese_sentences_go_through_prepare_and_check(tmp_path, capsys):
    source = write_lines(tmp_path / "sentences.txt", ["他在银行工作。", "我有3本书。"])
    assert run_command("prepare", "pinyin", source, "--out", tmp_path / "out") == 0
    assert "2 rows in, 1 out, 1 left out" in capsys.readouterr().out
    assert lines_of(tmp_path / "out/zh.tsv") == ["1\ttazaiyinhanggongzuo。\t他_在__银__行___工___作__。"]
    assert errors_in(tmp_path / "out") == []
