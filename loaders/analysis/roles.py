"""A dataset's spec in words: what became of each file and each column."""

from __future__ import annotations

from collections import defaultdict

from loaders.blended import BlendedDataset
from loaders.core import Dataset
from loaders.core.spelling import listed, visible
from loaders.demo import demo_name
from loaders.kinds.source import source_of
from loaders.kinds.spec import DOCUMENT, NO_DATA, UNREAD

_COLUMNS = {"field": "The model gets", "label": "Label", "id": "Id", "meta": "Kept as meta"}
_IGNORED = {UNREAD: "Not read", NO_DATA: "Not data", DOCUMENT: "Not data"}
_NAMED = 12


def role_lists(dataset: Dataset) -> dict[str, str]:
    """The columns and then the files, listed under the title of each role. For a blend, its sources."""
    if isinstance(dataset, BlendedDataset):
        return {
            f"Source {name}": visible(f"{demo_name(own.path)} ({own.kind}; {listed(list(own), _NAMED)})")
            for name, own in dataset.sources.items()
        }
    source = source_of(dataset)
    names = defaultdict[str, list[str]](list)
    for role, title in _COLUMNS.items():
        names[title] = [name for name, own in source.spec.columns.items() if own == role]
    for file, role in source.files.items():
        if role in dataset:
            title = f"Split {role}"
        elif role == ", ".join(source.spec.split_names):
            title = f"Splits {role}"
        else:
            title = role.replace("_", " ").capitalize()
        names[title].append(file.name)
    for name, why in source.spec.ignored.items():
        names[_IGNORED.get(why, why.capitalize())].append(name)
    return {visible(title): visible(listed(own, _NAMED)) for title, own in names.items() if own}
