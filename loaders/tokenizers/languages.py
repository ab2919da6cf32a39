"""The language codes that the tokenizers of NLLB, mBART and SeamlessM4T put around a sentence.

A tokenizer.json holds one code only. Transformers sets each side's from `src_lang` and `tgt_lang`.
"""

from __future__ import annotations

from collections.abc import Sequence

from loaders.tokenizers.config import Config

#: The tokens before a text, and those after it.
Marks = tuple[Sequence[str], Sequence[str]]

#: By class, the source's language where the configuration names none.
_DEFAULTS = {
    "NllbTokenizer": "eng_Latn",
    "MBartTokenizer": "en_XX",
    "MBart50Tokenizer": "en_XX",
    "SeamlessM4TTokenizer": "__eng__",
}


def language_marks(config: Config, own: Marks, is_target: bool) -> Marks:
    """The marks of one side, given the `own` ones of the tokenizer.json."""
    kind, eos = config.tokenizer_class, config.tokens.get("eos_token", "</s>")
    source, target = (str(config.settings.get(name, "")) for name in ("src_lang", "tgt_lang"))
    code = target if is_target and target else source
    if not source and not target:
        return own
    if kind not in _DEFAULTS:
        before, after = ([code if token == source else token for token in marks] for marks in own)
        return before, after
    code = code or _DEFAULTS[kind]
    if kind == "SeamlessM4TTokenizer":
        code = f"__{code.strip('_')}__"
        return [eos, code] if is_target else [code], [eos]
    if kind == "MBartTokenizer" or config.settings.get("legacy_behaviour"):
        return [], [eos, code]
    return [code], [eos]


def lacks_target_language(config: Config) -> bool:
    return config.tokenizer_class in _DEFAULTS and not config.settings.get("tgt_lang")
