"""Which of the ways in a comparison to suggest, and why."""

from __future__ import annotations

from collections.abc import Sequence

from loaders.analysis.comparison import LOOSE, PACKED, RANDOM, SEARCHED, title_of
from loaders.analysis.trials import Trial

_WORTHWHILE = 0.005  # the least saving that is suggested, as a share of the cells or of the time
#: What every page and report says where it first gives a recurrence.
RECURRENCE = (
    "Recurrence is the share of batch mates that meet again in the next epoch: "
    "the lower, the more random the batches."
)


def suggestion(trials: Sequence[Trial]) -> Trial | None:
    """With a profile, the quickest way that fits. Without, the one that pads least at about your recurrence.

    A model that expects fixed shapes or packed rows is never steered to anything else.
    """
    yours = trials[0]
    alike = [
        trial
        for trial in trials[1:]
        if trial.batching.fixed_shapes == yours.batching.fixed_shapes
        and (trial.batching.pack or not yours.batching.pack)
        and (trial.batching.by == yours.batching.by or _same_cap(trial, yours))
    ]
    if yours.estimate:
        limit = _seconds(yours) * (1 - _WORTHWHILE) if yours.estimate.fits else float("inf")
        quicker = [each for each in alike if each.estimate and each.estimate.fits and _seconds(each) < limit]
        return min(quicker, key=_seconds, default=None)
    allowed = max(trial.recurrence for trial in trials if trial is yours or trial.name.startswith(LOOSE))
    fair = [
        trial
        for trial in alike
        if trial.name.startswith(PACKED if yours.batching.pack else (LOOSE, SEARCHED))
        and trial.summary.padding <= yours.summary.padding - _WORTHWHILE
        and (yours.batching.fixed_shapes or yours.batching.pack or trial.recurrence <= allowed)
    ]
    return min(fair, key=lambda trial: trial.summary.padding, default=None)


def contrast(trials: Sequence[Trial]) -> Trial:
    """What to show beside settings that get no suggestion: what they save, or else what could be saved."""
    random = next(trial for trial in trials if trial.name == RANDOM)
    if random.summary.padding > trials[0].summary.padding + _WORTHWHILE:
        return random
    return min(trials[1:], key=lambda trial: trial.summary.padding)


def suggestion_sentence(yours: Trial, best: Trial) -> str:
    gain = f"would cut padding from {yours.summary.padding:.1%} to {best.summary.padding:.1%}"
    if yours.estimate:
        theirs = _time(yours) if yours.estimate.fits else "settings, which may run out of memory"
        gain = f"would take about {_time(best)} an epoch against your {theirs}"
    sentence = (
        f"“{title_of(best.name)}” {gain}, in {best.summary.steps:,} steps against {yours.summary.steps:,}, "
        f"with a recurrence of {best.recurrence:.2%} against {yours.recurrence:.2%}."
    )
    if best.batching.pack and not yours.batching.pack:
        sentence += " The model must mask by segment."
    return sentence


def no_suggestion_sentence(yours: Trial) -> str:
    if yours.estimate is None:
        return (
            "Nothing is suggested: other ways save little, need a change to the model, "
            f"or raise your recurrence of {yours.recurrence:.2%}."
        )
    if yours.estimate.fits:
        return "Nothing is suggested: no other way is quicker and fits in memory."
    return "Your settings may run out of memory, and so may the other ways. Make batches smaller."


def _same_cap(trial: Trial, yours: Trial) -> bool:
    """A cap on one field would drop more as a cap on two, and leaving examples out is no saving."""
    return not (trial.batching.max_length and isinstance(yours.batching.by, str))


def _seconds(trial: Trial) -> float:
    return trial.estimate.seconds if trial.estimate else 0


def _time(trial: Trial) -> str:
    seconds = _seconds(trial)
    return f"{seconds:.1f} seconds" if seconds < 60 else f"{seconds / 60:,.1f} minutes"
