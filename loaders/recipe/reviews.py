"""Which review a recipe obeys, and the copy that it holds of one that would be left behind.

A review of read-only data lies in its reviewer's own folder, and a named one may lie anywhere. Neither moves
to a cluster with the data. The copy stands in only where the review itself is not to be had, so that later
decisions are seen wherever they can be.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loaders.core import Dataset
from loaders.core.dataset import Review
from loaders.io.access import folder_of
from loaders.io.addresses import Address
from loaders.recipe.paths import relative_path
from loaders.review.places import NAME, find_reviews, is_copy, is_private, laid_out, private_mark
from loaders.review.storage import Contents, read_review, review_text


@dataclass(frozen=True)
class ObeyedReview:
    #: True for the data's own reviews, or the file of one of them, which must then exist. Any other file
    #: takes their place, and False is none.
    review: Path | bool = True
    #: The copy. Beside False, it is all that is obeyed.
    text: str | None = None
    #: For a copy of what lies in a reviewer's own folder: the `private_mark` of that place.
    origin: str | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> ObeyedReview:
        own = dataset.root / NAME
        if dataset.ignores_review:
            return cls(False)
        if dataset.named_review and (named := dataset.review) and not _same(named, own):
            return cls(False if is_copy(named) else named, _copy_of(dataset, dataset.reviews))
        if isinstance(dataset.root, Address) and (only := _only_private(dataset)):
            return cls(only, _copy_of(dataset, dataset.reviews))
        review = own if any(_same(each.path, own) for each in dataset.reviews) else True
        if not (away := [each for each in dataset.reviews if is_private(each.path) or is_copy(each.path)]):
            return cls(review)
        origin = private_mark(dataset.path) if all(is_private(each.path) for each in away) else None
        return cls(review, _copy_of(dataset, away), origin)

    def for_load(self, data: Path) -> Path | bool:
        """The argument `review` that loads the data at `data` as the recipe says."""
        if isinstance(self.review, Path) and self.review.is_file() and not self._is_own(data):
            return self.review
        if not self._is_own(data):
            return self.review if self.text is None else laid_out(self.text, joins_own=False)
        if isinstance(self.review, Path) and not self.review.is_file():
            return self.review  # `load` says that it is missing.
        if self.text is None or self._is_at_origin(data):
            return True
        return laid_out(self.text, joins_own=True)

    def keys(self, data: Path, folder: Path) -> dict[str, Any]:
        """Its keys in [[source]], for a recipe in `folder`."""
        if not isinstance(self.review, Path):
            return {"review": self.review, "review_origin": self.origin, "review_text": self.text}
        keys = {"review": relative_path(self.review, folder)}
        travels = self.review.parent.resolve() == folder or self.review.is_relative_to(folder_of(data))
        if travels and not self._is_own(data):
            return keys
        return keys | {"review_origin": self.origin, "review_text": self.text}

    def _is_own(self, data: Path) -> bool:
        return self.review if isinstance(self.review, bool) else _same(self.review, folder_of(data) / NAME)

    def _is_at_origin(self, data: Path) -> bool:
        return self.origin == private_mark(data) and any(is_private(e.path) for e in find_reviews(data, True))


def _only_private(dataset: Dataset) -> Path | None:
    """The data's own review in the user's folder, if no other applies."""
    if len(dataset.reviews) != 1:
        return None
    (review,) = dataset.reviews
    return review.path if review.is_own and is_private(review.path) else None


def _copy_of(dataset: Dataset, reviews: Iterable[Review]) -> str:
    """Without first words and reviewers' names: a recipe is often kept where its data may not be."""
    reviews = list(reviews)
    held = {decision for review in reviews for decision in review.read()}
    decisions = [d._replace(text="", reviewer="") for d, _ in dataset.decisions if d in held]
    rules = [rule for review in reviews for rule in review.rules() if rule in dataset.rules]
    tokens = {name: own for review in reviews for name, own in read_review(review.path).tokens.items()}
    return review_text(Contents(decisions, rules=rules, tokens=tokens))


def _same(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()
