"""Each finding code in plain words: what it is, and what it would do to training."""

from __future__ import annotations

from typing import NamedTuple

from loaders.core.phrases import option


class Meaning(NamedTuple):
    title: str
    effect: str


_STOPS = "Unless the row was rejected, training stops at the first batch that needs it."
_LEFT_OUT = "The row cannot be read, so it is left out."

MEANINGS = {
    "unmatched-rows": Meaning(
        "Rows that a file lacks", "A row is made from several files, and one of them has nothing for it."
    ),
    "malformed-row": Meaning("Malformed rows", _LEFT_OUT),
    "bad-encoding": Meaning("Rows that are not valid text", _LEFT_OUT),
    "corrupt-record": Meaning("Damaged records", "The record is left out. Most readers would stop at it."),
    "length-mismatch": Meaning(
        "Lengths that disagree", "Masks and labels would cover the wrong steps, so the row is left out."
    ),
    "non-finite": Meaning(
        "NaN or infinite features", "One such batch makes every weight NaN, so the row is left out."
    ),
    "ctc-infeasible": Meaning(
        "Labels that CTC cannot emit", "The loss is infinite, or the row is silently ignored."
    ),
    "too-long-for-model": Meaning(
        "Utterances too long for the model",
        "The trainer refuses them, unless " + option("max_length") + " leaves them out.",
    ),
    "speech-rate": Meaning(
        "Implausible speaking rate", "A transcript of other audio gives large, wrong gradients."
    ),
    "missing-audio": Meaning("Missing audio", _STOPS),
    "bad-audio": Meaning("Cut or undecodable audio", _STOPS),
    "missing-offset": Meaning("Segments without a start", "Read from second 0, they would hold other words."),
    "duration-mismatch": Meaning(
        "Durations that disagree",
        "The transcript has words that the model does not hear. If much audio is lacking, training stops.",
    ),
    "mixed-sample-rates": Meaning(
        "Mixed sample rates", "All is resampled to one rate, but audio from a lower one lacks its high tones."
    ),
    "silent-audio": Meaning("Silent audio", "The model learns to invent words from silence."),
    "clipped-audio": Meaning("Clipped audio", "The model hears distortion that clean recordings lack."),
    "partial-transcript": Meaning(
        "Cuts that are transcribed in part", "The model learns to skip speech, or to write it out of order."
    ),
    "other-alphabet": Meaning("Another alphabet", "The model needs more than the recipe's 29 classes."),
    "line-count-mismatch": Meaning(
        "Unequal line counts", "Every pair after the drift would be wrong, so these files are not paired."
    ),
    "empty-side": Meaning("Empty sides", "The model would learn to say nothing, or to invent from nothing."),
    "empty-example": Meaning(
        "Empty examples", "There is nothing to learn from, and a mean over no steps is NaN."
    ),
    "empty-split": Meaning(
        "Empty splits", "There is nothing to train or score on. An export may have failed."
    ),
    "length-ratio": Meaning(
        "Odd length ratios", "A pair that is no translation teaches the model to omit or invent."
    ),
    "shifted-lines": Meaning(
        "Shifted lines", "Each source in the stretch is trained toward another sentence's translation."
    ),
    "untranslated": Meaning("Untranslated copies", "The model learns to copy its input."),
    "missing-eos": Meaning("Missing EOS", "The model does not learn where to stop."),
    "reserved-token": Meaning(
        "Reserved tokens in the text", "The model sees an end, padding or an unknown token in mid-sentence."
    ),
    "doubled-special-token": Meaning(
        "Special tokens in the text", "The model sees a start or an end twice, or in the middle of a text."
    ),
    "no-loss-tokens": Meaning(
        "Rows without loss",
        "The row costs time and teaches nothing. A batch of only such rows has a NaN loss.",
    ),
    "empty-answer": Meaning("Empty answers", "The model learns to end its turn without a word."),
    "empty-prompt": Meaning("Empty prompts", "The model learns to answer a question that nobody asked."),
    "role-order": Meaning(
        "Roles out of order", "The model learns an order of turns that it will never meet."
    ),
    "template-error": Meaning("Chats that the template refuses", _LEFT_OUT),
    "bad-arguments": Meaning("Broken tool calls", "The model learns to write calls that no tool can read."),
    "unsure-mask": Meaning("Chats whose loss cannot be placed", _LEFT_OUT),
    "unrendered-reasoning": Meaning(
        "Reasoning that the template leaves out", "The model learns the answer without the way to it."
    ),
    "end-mark-not-eos": Meaning(
        "An end mark that does not stop the model", "The model goes on writing after its answer."
    ),
    "unrendered-turn": Meaning(
        "Turns that the template leaves out", "An answer rests on text that the model never sees."
    ),
    "unrendered-tools": Meaning(
        "Tools that the template leaves out", "The model learns to call tools that it was never shown."
    ),
    "dated-template": Meaning("A template that writes the date", "Another machine may train on other ids."),
    "identical-answers": Meaning("Identical answers", "The pair prefers nothing, so it teaches nothing."),
    "flipped-pair": Meaning(
        "Pairs that come again flipped", "Each of the two undoes what the other teaches."
    ),
    "length-bias": Meaning(
        "Chosen answers that are nearly always longer", "The model can learn to write more, and not better."
    ),
    "different-prompts": Meaning(
        "Pairs with different prompts", "The two answers are compared though they answer different things."
    ),
    "misaligned": Meaning(
        "Broken alignments", "From the break on, letters are trained against the wrong characters."
    ),
    "impossible-reading": Meaning(
        "Impossible readings", "The model learns a spelling that nobody types for this character."
    ),
    "doubtful-reading": Meaning(
        "Doubtful readings", "The model learns a reading that is wrong in this context."
    ),
    "mixed-umlaut": Meaning(
        "Two spellings of ü", "The model has to learn both lv and lyu, and sees each of them less often."
    ),
    "unknown-entity": Meaning(
        "Unknown entities", "The name is no entity of the knowledge base, so the row is left out."
    ),
    "split-answer": Meaning(
        "Answers cut at a comma", "Two wrong answers are trained in place of the right one."
    ),
    "unreachable-answer": Meaning(
        "Unreachable answers", "A model that reasons over the triples cannot get these right."
    ),
    "no-topic": Meaning("Questions without a topic", "The model has no entity to start from."),
    "partial-kb": Meaning(
        "A partial knowledge base", "Many answers cannot be reached, which caps the accuracy."
    ),
    "missing-label": Meaning(
        "Rows without a label", "There is nothing to learn from, so the row is left out."
    ),
    "unseen-class": Meaning(
        "Classes that training lacks", "The model cannot predict them, so its score is too low."
    ),
    "bad-label": Meaning("Labels that cannot be read", _LEFT_OUT),
    "conflicting-labels": Meaning("Conflicting labels", "One input is trained toward different answers."),
    "duplicate": Meaning("Duplicates", "A repeated row weighs more in training, and in a score."),
    "split-overlap": Meaning(
        "Overlap between splits", "A score on rows that the model has seen is too good."
    ),
    "near-duplicate": Meaning(
        "Near duplicates", "The row weighs more in training and in a score, as an exact copy would."
    ),
    "near-overlap": Meaning(
        "Near overlap between splits", "The model has seen much of the row, so a score on it is too good."
    ),
    "similar-text": Meaning(
        "Similar texts", "A near copy weighs more in training. Across splits, it makes a score too good."
    ),
    "contaminated": Meaning(
        "Passages of a benchmark", "The model has seen a part of the benchmark, so its score is too good."
    ),
    "missing-benchmark": Meaning(
        "Benchmarks that cannot be read", "Their items may be in the data, and would not be found."
    ),
    "speaker-overlap": Meaning(
        "Speakers in two splits", "A score on voices that the model has heard is too good for new voices."
    ),
    "recurring-lines": Meaning(
        "Short lines that recur",
        "They are easy to predict, and lower the perplexity. Mostly that is intended.",
    ),
    "repeated-id": Meaning(
        "Repeated ids", "Tools that look rows up by id get the wrong one, or refuse the manifest."
    ),
    "wrong-language": Meaning("Wrong language", "The model learns to read or to write the wrong language."),
    "mojibake": Meaning("Garbled characters", "The model learns to write the garbling, and not the letter."),
    "missing-answer": Meaning("Missing answers", "A right answer is trained against, and scored as wrong."),
    "invisible-character": Meaning("Invisible characters", "Text that looks the same gets different tokens."),
    "length-outlier": Meaning(
        "Length outliers", "One such row pads its whole batch, and can exhaust memory."
    ),
    "length-shift": Meaning(
        "Lengths that shift between splits", "Scores measure lengths that training rarely showed."
    ),
    "unknown-shift": Meaning(
        "Many unknown tokens", "The model cannot tell these tokens apart, and scores suffer."
    ),
    "unseen-tag": Meaning(
        "Tags that training lacks", "The model never learns such a tag, so it cannot get these rows right."
    ),
    "unknown-token": Meaning("Tokens outside the vocabulary", "The token has no id, so the row is left out."),
    "id-out-of-range": Meaning(
        "Ids outside the vocabulary",
        "The embedding look-up would fail or read zeros, so the row is left out.",
    ),
    "bad-vocab": Meaning("Faults in the vocabulary", "Some ids are never used, or mean two things."),
    "stale-review": Meaning(
        "Decisions that match no row", "If the row was only edited, it would be trained on as it is."
    ),
    "uncorrected-copy": Meaning(
        "Copies of a corrected text", "The text that you replaced would be trained on, or be in a clean copy."
    ),
    "bad-rule": Meaning("Rules that cannot judge", "Rows that the rule is meant for may be trained on."),
}


def meaning(code: str) -> Meaning:
    """Any other code is that of a review's rule."""
    own = Meaning(
        code.replace("-", " ").capitalize(), "The row breaks a rule, and is trained on until it is excluded."
    )
    return MEANINGS.get(code, own if code else Meaning("", ""))
