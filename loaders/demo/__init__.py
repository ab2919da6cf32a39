"""Small made-up corpora, one of each kind, in their real file formats. Each has a few planted faults."""

from __future__ import annotations

from pathlib import Path

from loaders.io.addresses import as_path

#: Before a kind, this names its demo wherever a path is taken.
DEMO = "demo:"
#: What each demo is, by kind.
DEMOS = {
    "translation": "Made-up English sentences and their German translations.",
    "speech": "Made-up English sentences in synthesised voices, as MFCC TFRecords.",
    "pinyin": "Made-up Chinese sentences, aligned with their pinyin.",
    "kbqa": "Questions about made-up films, with their knowledge base.",
    "lm": "A made-up island guide and everyday sentences, for word language modelling.",
    "chat": "Made-up questions at an island's visitors' desk, and requests to translate.",
    "preference": "Made-up questions at the same desk, each with a better and a worse answer.",
}
DEMO_TITLES = {
    "translation": "Translation",
    "speech": "Speech",
    "pinyin": "Pinyin to hanzi",
    "kbqa": "Knowledge-base questions",
    "lm": "Language modelling",
    "chat": "Chat",
    "preference": "Preference pairs",
}
#: The one to show first, and one that has running text.
FIRST_DEMO, TEXT_DEMO = "translation", "lm"
#: The recipe of a blend, and the demos that are its sources.
BLEND_DEMO = DEMO + "blend"
_SOURCES = ("blend/log", "blend/postcards", "blend/stories")
_DATA = Path(__file__).resolve().parent / "data"


def demo_path(kind: str) -> Path:
    """The folder of one demo, or the recipe of the blend."""
    if DEMO + kind == BLEND_DEMO:
        return _DATA / kind / "recipe.toml"
    if kind not in (*DEMOS, *_SOURCES):
        raise ValueError(f"There is no demo {kind!r}. The demos are: {', '.join(DEMOS)}, blend.")
    return _DATA / kind


def is_demo_folder(folder: Path) -> bool:
    return folder in map(demo_path, (*DEMOS, *_SOURCES))


def data_path(path: str) -> Path:
    """The folder of a demo such as "demo:pinyin", or any other path as it is."""
    return demo_path(path.removeprefix(DEMO)) if path.startswith(DEMO) else as_path(path)


def demo_name(path: Path) -> str:
    """The reverse of `data_path`."""
    return next((DEMO + kind for kind in (*DEMOS, *_SOURCES) if demo_path(kind) == path), str(path))
