"""Made-up sentences, and the findings of files."""

import json
import random
import re
from itertools import product

import loaders
from tests.corpora.helpers import skip, write

_WHO = [
    ("My older sister", "Meine ältere Schwester", "我的姐姐"),
    ("The tired teacher", "Der müde Lehrer", "那位疲惫的老师"),
    ("Our new neighbour", "Unser neuer Nachbar", "我们的新邻居"),
    ("The young doctor", "Die junge Ärztin", "年轻的医生"),
    ("An old farmer", "Ein alter Bauer", "一位老农民"),
    ("Your best friend", "Dein bester Freund", "你最好的朋友"),
    ("The mayor of this town", "Der Bürgermeister dieser Stadt", "这个城市的市长"),
    ("A polite stranger", "Ein höflicher Fremder", "一个有礼貌的陌生人"),
]
_WHAT = [
    ("reads a thick book", "liest ein dickes Buch", "读一本厚书"),
    ("buys fresh bread", "kauft frisches Brot", "买新鲜的面包"),
    ("writes a long letter", "schreibt einen langen Brief", "写一封长信"),
    ("drinks green tea", "trinkt grünen Tee", "喝绿茶"),
    ("looks for the keys", "sucht die Schlüssel", "找钥匙"),
    ("waits for the train", "wartet auf den Zug", "等火车"),
    ("sings a sad song", "singt ein trauriges Lied", "唱一首悲伤的歌"),
    ("paints a small picture", "malt ein kleines Bild", "画一幅小画"),
    ("cooks a thin soup", "kocht eine dünne Suppe", "煮清汤"),
    ("repairs the broken chair", "repariert den kaputten Stuhl", "修理坏了的椅子"),
]
_WHEN = [
    ("every morning", "jeden Morgen", "每天早上"),
    ("when it rains", "bei Regen", "下雨的时候"),
    ("after work", "nach der Arbeit", "下班以后"),
    ("in the garden", "im Garten", "在花园里"),
    ("with the children", "mit den Kindern", "和孩子们一起"),
    ("during the holidays", "während der Ferien", "在假期里"),
    ("without any hurry", "ohne jede Eile", "不慌不忙地"),
    ("behind the house", "hinter dem Haus", "在房子后面"),
    ("twice a week", "zweimal pro Woche", "每周两次"),
    ("before sunrise", "vor Sonnenaufgang", "日出之前"),
    ("at the market", "auf dem Markt", "在市场上"),
    ("next to the window", "neben dem Fenster", "在窗户旁边"),
]
#: 960 different sentences, each in English, German and Chinese.
SENTENCES = [
    (f"{a[0]} {b[0]} {c[0]}.", f"{a[1]} {b[1]} {c[1]}.", f"{a[2]}{c[2]}{b[2]}。")
    for a, b, c in product(_WHO, _WHAT, _WHEN)
]
random.Random(0).shuffle(SENTENCES)
PAIRS = [row[:2] for row in SENTENCES]
ENGLISH = [row[0] for row in SENTENCES]
FRENCH = "Nous avons passé toute la journée à chercher les clés de la voiture dans le jardin."


def as_lines(rows):
    return "".join(f"{row}\n" for row in rows)


def as_json(rows):
    return as_lines(json.dumps(row, ensure_ascii=False) for row in rows)


def parallel(split, pairs, tags=("en", "de")):
    return {f"{split}.{tag}": as_lines(pair[side] for pair in pairs) for side, tag in enumerate(tags)}


def chats(pairs):
    roles = ("user", "assistant")
    return as_json(
        {"messages": [{"role": r, "content": t} for r, t in zip(roles, pair, strict=True)]} for pair in pairs
    )


def found(folder, files, **options):
    return loaders.check(skip(write(folder, files), **options)).findings


def summary(findings, *codes):
    return [(f.code, f.file, f.line) for f in findings if not codes or f.code in codes]


def prose(rng, count):
    """Made-up words of 3 to 10 letters, so that no run of them comes again by chance."""
    return " ".join(
        "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 10))) for _ in range(count)
    )


def runs_of(text, size):
    words = re.findall(r"[^\W_]+", text.lower())
    return {tuple(words[at : at + size]) for at in range(len(words) - size + 1)}


def chat(*texts, system=None):
    turns = [("system", system)] if system else []
    turns += [("assistant" if at % 2 else "user", text) for at, text in enumerate(texts)]
    return {"messages": [{"role": role, "content": text} for role, text in turns]}
