"""The lines of the Overview page: each says how things stand and what to do, beside a small picture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from itertools import cycle

import streamlit as st

from app import reviewing, state, ui, ways, wording
from app.memo import cached
from app.state import Selection
from app.view import View
from loaders.analysis import blends, coverage, lengths, overview, padding, pinyin
from loaders.analysis.suggestion import suggestion
from loaders.analysis.trials import Trials
from loaders.blended import TRAIN
from loaders.charts.overview import lengths_glance, shares_glance
from loaders.charts.theme import ERROR, GOOD, PADDING, REAL, SERIES, WARNING, Chart
from loaders.checks.result import CheckResult
from loaders.checks.summary import Group
from loaders.core.blend import Blend
from loaders.core.spelling import count_of, listed
from loaders.kinds.registry import kind_of

_NAMED_GROUPS = 8
_LONG_TAIL = 2  # times the 99th percentile
_LOW_COVERAGE = 0.99


class Line:
    """A row that is laid out at once, and filled when its figures are ready."""

    def __init__(self, title: str, page: str, *, picture: bool = True) -> None:
        row = st.container(key=f"bl-glance-{title}", horizontal=True, vertical_alignment="center")
        self._link, self._title, self._page = row.container(width=125).empty(), title, page
        self.words = row.container(gap=None)
        self._picture = row.container(width=250) if picture else self.words
        self.lead_to(None)

    def lead_to(self, view: View | None, split: str | None = None, source: str | None = None) -> None:
        with self._link:
            state.link(
                self._page,
                self._title,
                ":material/arrow_forward:",
                view,
                split,
                source,
                icon_position="right",
            )

    def say(self, sentence: str) -> None:
        self.words.html(f'<p class="bl-line">{escape(sentence)}</p>')

    def draw(self, picture: Chart) -> None:
        self._picture.altair_chart(picture, width="stretch")

    def advise(self, advice: str) -> None:
        with self.words:
            ui.note(advice)


def of_findings(line: Line, result: CheckResult) -> None:
    groups = reviewing.groups_of(result)
    if not groups:
        line.say("No finding is open in any split.")
        line.advise("Nothing to do.")
        return
    line.words.html(_tags(groups))
    first = "Fix or exclude the errors, in red. Then judge" if result.errors else "Judge"
    line.advise(
        f"{first} each warning: exclude its row, or accept it." if result.warnings else "Fix or exclude them."
    )


def of_sources(line: Line, results: Mapping[str, CheckResult]) -> None:
    """The findings of a blend. Each source leads to its own."""
    found = {name: groups for name, result in results.items() if (groups := reviewing.groups_of(result))}
    for name, groups in found.items():
        with line.words.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
            with st.container(width=150):
                state.link("findings", ui.literal(name), to=View(), source=name)
            st.html(_tags(groups))
    if not found:
        line.say("No finding is open in any source.")
        line.advise("Nothing to do.")
        return
    line.lead_to(View(), source=next(iter(found)))
    if clean := [name for name in results if name not in found]:
        line.advise(f"None is open in {listed(clean, 6)}.")


def of_blend(line: Line, chosen: Selection) -> None:
    train, plan = chosen.dataset[TRAIN], replace(chosen, split=TRAIN).ordinary_plan()
    assert isinstance(train, Blend)
    if not len(plan):
        line.say("These settings leave no batch.")
        return
    line.say(cached(blends.shares_sentence, train, plan))
    shares = cached(blends.shares, train, plan)
    amounts = shares["amount"][shares["unit"] == blends.unit_names(train)[train.mix.by]]
    line.draw(shares_glance(dict(zip(train.sources, zip(amounts, cycle(SERIES)), strict=True))))
    most = cached(blends.sources, train, plan).sort_values("passes").to_dict("records")[-1]
    if 1.005 < most["passes"] < 2:
        line.advise(f"{most['passes'] - 1:.0%} of the examples of {most['source']} come twice.")
    elif most["passes"] >= 2:
        line.advise(
            f"It goes through {most['source']} {most['passes']:,.1f} times. Check that this is meant."
        )
    else:
        line.advise("No source is repeated.")


def _tags(groups: Sequence[Group]) -> str:
    tags = [
        f'<span class="bl-tag bl-{each.severity}">{escape(each.title)} <b>{len(each.findings):,}</b></span>'
        for each in groups[:_NAMED_GROUPS]
    ]
    more = [f"and {len(groups) - len(tags):,} more"] * (len(groups) > len(tags))
    return f'<p class="bl-tags">{" ".join(tags + more)}</p>'


def of_lengths(line: Line, chosen: Selection) -> None:
    corpus, plan = chosen.served.corpus, chosen.ordinary_plan()
    field = cached(lengths.deciding_field, corpus, chosen.batching.by)
    tally, unit = cached(lengths.length_counts, corpus, field), lengths.unit_of(corpus, field)
    shortest, median, most, longest = map(tally.quantile, (0, 0.5, 0.99, 1))
    line.say(f"Examples run from {shortest:,} to {longest:,} {unit}, with a median of {median:,}.")
    line.draw(lengths_glance(cached(lengths.histogram, corpus, field, 40), plan.boundaries))
    if dropped := cached(padding.summarise, plan).dropped:
        line.advise(f"{wording.of_batching(padding.dropped_sentence(dropped))} Check that this is meant.")
    elif longest > _LONG_TAIL * most > 0:
        loss = cached(lengths.cap_losses, corpus, field, (most,))["examples"][0]
        line.advise(f"The tail is long. A “Length cap” of {most:,} would drop {count_of(loss, 'example')}.")
    else:
        line.advise(f"A cap would save little: 99% have at most {most:,}.")


def of_coverage(line: Line, chosen: Selection) -> None:
    if not coverage.vocab_fields(chosen.corpus):
        line.say("This data has no vocabulary.")
        line.advise("If it has one, or a column of text, name that under “Reading options”.")
        return
    table = cached(coverage.coverage, chosen.served_splits).sort_values("token_coverage", kind="stable")
    worst = table.to_dict("records")[0]
    unknown, share = worst["unknown_tokens"], worst["token_coverage"]
    if unknown:
        where = worst["split"] + ", its worst split" * (len(chosen.dataset) > 1)
        line.say(f"The vocabulary covers {ui.percent(share)} of the {worst['field']} tokens in {where}.")
        line.lead_to(View(field=worst["field"]), worst["split"])
    else:
        line.say("The vocabulary covers every token of every split.")
    line.draw(shares_glance({"known": (worst["tokens"] - unknown, GOOD), "unknown": (unknown, ERROR)}))
    if share < _LOW_COVERAGE:
        line.advise(
            f"It lacks {count_of(worst['unknown_types'], 'type')}. See which, and what size would cover them."
        )
    else:
        line.advise("Few are unknown. Look through them for typing errors." if unknown else "Nothing to do.")


def of_pinyin(line: Line, chosen: Selection) -> None:
    with line.words, ui.progress("Judging the readings") as progress:
        graded = cached(pinyin.grade_split, chosen.dataset, chosen.split, progress=progress)
    broken, impossible, doubtful, fine = map(graded.rows, pinyin.GRADES)
    misread = impossible + doubtful
    total = count_of(broken + misread + fine, "row")
    faulty = count_of(broken, "is", "are") if broken else "none is"
    line.say(f"Of {total}, {faulty} broken" + (f" and {misread:,} may be misread." if misread else "."))
    line.draw(shares_glance({"fine": (fine, GOOD), "misread": (misread, WARNING), "broken": (broken, ERROR)}))
    steps = ["exclude the broken rows"] * bool(broken) + ["check the readings in doubt"] * bool(misread)
    line.advise(f"{', then '.join(steps) or 'nothing to do'}.".capitalize())


def of_pairs(line: Line, result: CheckResult) -> None:
    sides = kind_of(result.dataset).sides
    if sides is None:
        line.say("This kind of corpus has no two sides that must line up.")
        line.advise("Nothing to do.")
        return
    suspect, total = cached(overview.misaligned_rows, result)
    rows = count_of(total, "row")
    verdict = f"may not match in {suspect:,} of {rows}" if suspect else f"seem to match in all {rows}"
    line.say(f"{sides.capitalize()} {verdict}, over all splits.")
    line.draw(shares_glance({"matching": (total - suspect, GOOD), "suspect": (suspect, WARNING)}))
    line.advise("Compare the two sides, and exclude the wrong pairs." if suspect else "Nothing to do.")
    if groups := [group for group in reviewing.groups_of(result) if group.code in overview.MISALIGNED]:
        line.lead_to(View(group=reviewing.name_of(groups[0])))


def of_padding(line: Line, chosen: Selection) -> None:
    summary = cached(padding.summarise, chosen.ordinary_plan())
    if not summary.steps:
        line.say("These settings leave no batch.")
        line.advise(wording.NO_BATCH_ADVICE)
        return
    real, allocated = sum(summary.real.values()), sum(summary.allocated.values())
    line.say(
        f"{ui.percent(summary.padding)} of the cells are padding, over {count_of(summary.steps, 'step')}."
        + padding.first_epoch_sentence(ways.first_epoch_padding(chosen))
    )
    line.draw(shares_glance({"real": (real, REAL), "padding": (allocated - real, PADDING)}))


def advise_on_padding(line: Line, chosen: Selection) -> None:
    """This plans the split many times, so it comes last."""
    with line.words, ui.progress("Trying other ways to batch") as progress:
        trials = ways.compared(Trials(chosen.corpus, chosen.seed, quick=True), chosen.batching, progress)
    if best := suggestion(trials):
        share = "about " * bool(best.sample) + ui.percent(best.summary.padding)
        line.advise(f"Other settings pad {share}. Compare them, and adopt one.")
    else:
        line.advise("Keep these settings, or compare the other ways to batch.")
