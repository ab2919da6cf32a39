"""Which characters of a rendered chat carry loss.

Generation tags say so. Without them, an answer reaches from the end of the generation prompt through its end
mark: it is what the model has to write. Either way the result is held against where the row's texts lie:
all that the assistant wrote carries loss, with its end mark, and nothing that it was given does.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from loaders.kinds.chat.marks import Marks, shared_marks
from loaders.kinds.chat.template import TAG
from loaders.kinds.chat.texts import Found, Marked
from loaders.kinds.chat.turns import Chat

Span = tuple[int, int]


class UnsureMask(ValueError):
    """No mask was found that keeps the rules."""


def loss_spans(chat: Chat, tagged: str, marked: Marked, marks: Marks) -> list[Span]:
    """In `marked.text`, which is `tagged` without its tags. An answer with a `weight` of 0 has none."""
    if TAG in tagged:
        spans = _joined(_from_tags(chat, tagged, marked, marks))
        if _fault(chat, marked, spans) is None:
            return spans
    spans = _joined(_from_texts(chat, marked, marks))
    if fault := _fault(chat, marked, spans):
        raise UnsureMask(fault)
    return spans


def has_loss(chat: Chat, turn: int) -> bool:
    return _is_answer(chat, turn) and chat.messages[turn].get("weight") != 0


def _is_answer(chat: Chat, turn: int) -> bool:
    return turn >= 0 and chat.messages[turn]["role"] == "assistant"


def _fault(chat: Chat, marked: Marked, spans: Sequence[Span]) -> str | None:
    starts = [start for start, _ in spans]
    for found in marked.found:
        own = marked.text[found.start : found.stop].rstrip()
        stop = found.start + len(own)
        # A generation prompt may open the thought itself.
        start = stop - len(own.removeprefix("<think>").lstrip())
        if start == stop:
            continue
        # The only span that could hold it, and the last that could touch it.
        holder, last = bisect_right(starts, start) - 1, bisect_right(starts, stop - 1) - 1
        if has_loss(chat, found.turn):
            if holder < 0 or spans[holder][1] < stop:
                return f"a part of turn {found.turn + 1} would carry no loss"
        elif last >= 0 and spans[last][1] > start:
            return f"{f'turn {found.turn + 1}' if found.turn >= 0 else 'the list of tools'} would carry loss"
    return None


def _from_tags(chat: Chat, tagged: str, marked: Marked, marks: Marks) -> Iterator[Span]:
    """Each stretch between tags, unless it is a weightless turn's. An end mark just outside is added."""
    edges, text = list(accumulate(map(len, tagged.split(TAG)))), marked.text
    found = [each for each in marked.found if each.turn >= 0]
    starts, answers = [each.start for each in found], chat.answers
    for start, stop in zip(edges[::2], edges[1::2], strict=False):
        # It belongs to the last text that begins before its end, or else to the next answer after that.
        at = bisect_right(starts, stop - 1) - 1
        turn = found[at].turn if at >= 0 else -1
        turn = next((each for each in answers if each >= turn), turn)
        if start < stop and has_loss(chat, turn):
            ends_bare = at >= 0 and found[at].turn == turn and not text[found[at].stop : stop].strip()
            yield (
                start,
                _past_end_mark(text, stop, marks, turn == len(chat.messages) - 1) if ends_bare else stop,
            )


def _from_texts(chat: Chat, marked: Marked, marks: Marks) -> Iterator[Span]:
    runs = [list(run) for _, run in groupby(marked.found, lambda found: found.turn)]
    done = 0
    for at, run in enumerate(runs):
        if not _is_answer(chat, turn := run[0].turn):
            continue
        before, after = runs[at - 1][-1] if at else None, runs[at + 1][0] if at + 1 < len(runs) else None
        start = max(_start(marked, marks, before, run[0]), done)
        done = _stop(chat, marked, marks, max(run, key=lambda found: found.stop), after)
        if has_loss(chat, turn):
            yield start, done


def _start(marked: Marked, marks: Marks, before: Found | None, first: Found) -> int:
    """Where the generation prompt ends."""
    text, lowest = marked.text, before.stop if before else 0
    if marks.prompt:
        # An answer that the template leaves out may lie between.
        closed = text.rfind(marks.end, lowest, first.start) if marks.end else -1
        if (found := text.find(marks.prompt, max(lowest, closed), first.start)) >= 0:
            return found + len(marks.prompt)
    elif first.part == "content":
        return first.start
    # After a tool's result, or before a call, the prompt may be another. So the template is asked.
    prompt = before and marked.following(before, max(first.turn, before.turn + 1), prompt=True)
    if before is None or prompt is None:
        if first.part != "content":
            raise UnsureMask(f"it does not show where turn {first.turn + 1} begins")
        return first.start
    return max(lowest, before.at + shared_marks(text[before.at : first.start], prompt))


def _stop(chat: Chat, marked: Marked, marks: Marks, last: Found, after: Found | None) -> int:
    """Past the end mark. A call may have one of its own, so the template is asked how it would end there."""
    text, is_last = marked.text, last.turn == len(chat.messages) - 1
    highest = after.start if after else len(text)
    is_said = last.part == "content" and "tool_calls" not in chat.messages[last.turn]
    if is_said and last.stop < (stop := _past_end_mark(text, last.stop, marks, is_last)) <= highest:
        return stop
    ending = text[last.at :] if is_last else marked.following(last, last.turn + 1, prompt=False)
    if ending is None:
        raise UnsureMask(f"it does not show where turn {last.turn + 1} ends")
    stop = last.at + shared_marks(text[last.at : highest], ending)
    for end in filter(None, (marks.last_end, marks.end) if is_last else (marks.end,)):
        if (found := text.find(end, last.stop, min(stop + len(end), highest))) >= 0:
            return found + len(end)
    stop = max(last.stop, len(text[:stop].rstrip()))
    goes_on = after is not None and _is_answer(chat, after.turn)
    if (
        stop == last.stop
        and (marks.last_end if is_last else marks.end)
        and text[stop:highest].strip()
        and not goes_on
    ):
        raise UnsureMask(f"the end mark of turn {last.turn + 1} was not found")
    return stop


def _past_end_mark(text: str, at: int, marks: Marks, is_last: bool) -> int:
    ends = (marks.last_end, marks.end) if is_last else (marks.end,)
    return at + next((len(end) for end in ends if text.startswith(end, at)), 0)


def _joined(spans: Iterator[Span]) -> list[Span]:
    """In order, with those that touch as one."""
    joined: list[Span] = []
    for start, stop in sorted(span for span in spans if span[0] < span[1]):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    return joined
