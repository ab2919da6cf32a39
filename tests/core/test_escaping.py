"""What the data holds cannot act on the terminal that shows a warning or an exception."""

import traceback

import pytest

import loaders
from loaders import Batching, DataError, Finding
from tests.corpora.helpers import skip, write

ESC, SHOWN = "\x1b[2J", "⟨U+001B⟩[2J"


def test_a_finding_and_an_error_write_out_control_characters_but_keep_the_files_name():
    error = DataError(f"The row has no a{ESC}\r\x9b.", f"b{ESC}.csv", 3)
    assert str(error) == f"b{SHOWN}.csv:3: The row has no a{SHOWN}⟨U+000D⟩⟨U+009B⟩."
    assert error.file == f"b{ESC}.csv"
    assert str(Finding("duplicate", "warning", f"你好{ESC}")) == f"你好{SHOWN}"


def test_the_warning_of_a_lost_decision_escapes_its_row_and_file(tmp_path):
    write(tmp_path, {f"a{ESC}.txt": f"one two\nthree {ESC} four\n"})
    loaders.decide(skip(tmp_path), "exclude", [(f"a{ESC}.txt", 2)])
    write(tmp_path, {f"a{ESC}.txt": "one two\n"})
    with pytest.warns(UserWarning, match="U.001B") as caught:
        loaders.load(tmp_path)
    assert "\x1b" not in str(caught[0].message)


def test_a_traceback_escapes_a_file_and_a_column(tmp_path):
    write(tmp_path, {f"a{ESC}.jsonl": '{"t\\u001b[2J": "one two three"}\n' * 3 + "{}\n"})
    with pytest.raises(DataError) as raised:
        loaders.load(tmp_path, "table")
    assert str(raised.value).startswith(f"a{SHOWN}.jsonl:4: The row has no t{SHOWN}.")
    assert "\x1b" not in "".join(traceback.format_exception(raised.value))


def test_a_list_of_fields_is_escaped():
    with pytest.raises(ValueError, match=r"The fields are: a⟨U\+001B⟩"):
        loaders.plan({f"a{ESC}": [1]}, Batching(batch_size=1, by="b"))
