"""Documents, windows and the prefix in the app."""

from tests.app.helpers import go, listed, open_app, run, table, text
from tests.diff.helpers import lines


def test_long_texts_are_pointed_to_lm_and_cut_into_windows_by_a_button(tmp_path):
    words = [[f"w{row}x{at}" for at in range(50 + row)] for row in range(3)]
    path = lines(tmp_path / "train.jsonl", [{"id": at, "text": " ".join(w)} for at, w in enumerate(words)])
    assert "To train a language model on these texts, set “Kind”" in text(open_app("overview", path))

    app = open_app("lengths", path, set_window=40)
    run(app.number_input(key="lengths.cap").set_value(26))
    assert list(table(app, "Windows")["Windows"]) == ["0", "0", "0", "0", "7"]
    run(app.button(key="lengths.truncate").click())
    assert (app.query_params["kind"], "set.window" in app.query_params) == ("lm", False)
    run(app.button(key="lengths.window").click())
    assert (app.query_params["set.window"], "set.truncate" in app.query_params) == ("26", False)
    assert listed(go(app, "examples"), "targets")["targets"][1].startswith("w0x26 w0x27")


def test_the_prefix_keeps_its_last_space_and_the_overview_counts_its_tokens():
    app = open_app("overview", max_length=12)
    run(app.text_input(key="set.translation.prefix").set_value("to German: "))
    assert app.query_params["set.prefix"] == "to German: "
    book = table(app, "truncated").iloc[0]
    assert book["added"] == 2 * table(app, "rejected").iloc[0]["used"]
    assert book["read"] + book["added"] == book["used"] + book["dropped"] > book["used"]
