"""Every corpus kind, by name."""

from loaders.corpora.kind import Kind
from loaders.corpora.lm.kind import KIND as LM

KINDS: dict[str, Kind] = {kind.name: kind for kind in (LM,)}
