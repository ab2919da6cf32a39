"""Rules for the polyphones of everyday speech, whose reading follows from grammar and not from a word.

A rule is a reading and a pattern, in which `·` stands for the character. The first that matches wins.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

Words = Sequence[tuple[str, str]]
Rules = dict[str, tuple[tuple[str, str], ...]]

_END = r"[了吧吗呢啊呀啦的]*(?:\W|$)"
_PERSON = "(?:[我你您他她它咱]们?|大家|自己)"
_DEGREE = "(?:[很太真最更挺多较越极好么样够不超]|非常|特别|相当|有点儿?|十分|比.{1,6})"
_NUMBER = "[0-9一二两三四五六七八九十百千几半]"
_MEASURE = "(?:米|公里|公分|厘米|英[尺里寸]|[尺寸丈里])"

#: These hold even where a dictionary word covers the character, as 都会 (metropolis) does in 我们都会去.
_ALWAYS: Rules = {
    "都": (
        ("du", "(?:大|国际|国际性)·会(?:区|博物馆|艺术|歌剧)|·会区"),
        ("dou", "(?<![首成京古国建定迁])·会"),
    ),
    "的": (
        (
            "de",
            "(?<![一破])中·|(?<!格力)美·(?!集团|电器|空调)|(?<![目标])·(?:当[时地然天年]|确[定认切实][^。]|士[兵气])",
        ),
    ),
    "得": (
        ("de", "·(?:到|知|以|罪|分|意|不到)"),
        (
            "dei",
            f"(?:{_PERSON}|[还也都就总可])·(?:[去走离回做说想找买在把给先要跟和为用出]|了?解|当心|小心|多[^了，。！？])",
        ),
    ),
    "了": (
        ("le", rf"(?:^|\W)不·{_END}|(?:[为除到]|(?<![不得想要很更能去来地]))·(?:解决|解释|结果|结婚|结束)"),
        ("liao", r"\w不·|(?:[受做吃去来治帮办忘走跑活用管过干搬装]|应付|解决|承受|负担)得·"),
    ),
    "觉": (("jiao", "睡.{0,7}(?<![感发知察直自错视听嗅味幻])·(?![得察悟])|[午懒]·(?!得)|一·[睡醒]"),),
    "着": (("zhao", "(?:[睡找猜够用犯管][不得没]|[睡找猜])·|·(?:火[了啦]|凉|急)"),),
    "长": (
        ("zhang", "(?<![很太么延拉])·得(?!多)|(?<![最很])·大(?![衣街桥道])"),
        ("chang", "[多很么太]·时间|·(?:椅|凳|裙|裤|沙发)"),
    ),
    "还": (("huan", rf"·给(?:{_PERSON}|\w{{2,3}}){_END}|[把将借].{{1,12}}·(?:给|回)"),),
    "行": (
        ("hang", f"(?:[第这那每哪]|最后|[写读空]了?){_NUMBER}+·(?![人为动程李星])|{_NUMBER}·(?:字|诗|代码)"),
    ),
    "地": (("de", r"(?:(.)\1(.)\2|[很更]\w\w|\w(\w)\3|不[停断住])·(?:[下上说走看]|道[歉谢别]|点[了点头])"),),
    "角": (("jue", "·色"), ("jiao", "[屋墙嘴眼街拐桌]·")),
    "重": (("zhong", f"多·{_END}"),),
    "似": (("shi", "(?<![类相近酷疑貌])·的"),),
    "弹": (("tan", "·.{0,4}(?:琴|吉他|琵琶|古筝|曲子)"),),
    "系": (("ji", "(?<![关联体])·[上好紧着了]?.{0,4}(?:鞋带|领带|安全带|围裙|腰带|皮带|围巾|扣子)"),),
}

#: These hold for a character that is a word by itself.
_ALONE: Rules = {
    "还": (
        (
            "huan",
            rf"·{_END}|·(?:{_PERSON}|的)?(?:钱|书|债|车|贷款?|人情)|·(?:清|回[去来]|了(?!解)|上[了的]|欠|不[起上了]|不清(?!楚))",
        ),
        ("huan", rf"·{_PERSON}(?:{_END}|{_NUMBER}|的)"),
        ("huan", f"(?:[要得能会该没]|怎么|慢慢)·(?:{_NUMBER}|多少|多久|完)"),
        ("hai", "·"),
    ),
    "长": (
        (
            "zhang",
            "·(?:[高胖出满成到在大]|[着了](?![一点些]*(?:\\W|$))\\w|不[大高出]|这么|那么|什么|[啥牙草毛痘])|[新里上]·",
        ),
        (
            "chang",
            rf"(?:{_DEGREE}|{_MEASURE}|[变加拉留延伸]得?|[倍又])·|·(?:[约达的]|{_NUMBER}|头?发|裤|裙|时间|一?点)",
        ),
        ("chang", r"(?:天|夜|路|腿|时间|头发|脖子|日子)·(?:\W|$)"),
    ),
    "着": (("zhao", rf"(?:点|[不没])·{_END}|·了?[火凉迷魔]"), ("zhe", r"\w·(?!(?:眼于|装|陆|色|重|力))")),
    "行": (
        ("hang", rf"(?:{_NUMBER}|[这那每哪各本该我])·(?!{_END})(?![人吗不])|{_NUMBER}·"),
        ("xing", f"[不就才也还都真可]·|·{_END}"),
    ),
    "重": (
        ("zhong", rf"(?:{_DEGREE}|[斤吨克磅])·(?![写做来试启装])|·(?:{_END}|{_NUMBER}|[约达])"),
        ("chong", "·[写做来试启装考读拍画说打发放播算开回修建选填看买]"),
    ),
    "调": (("tiao", "·(?:[低高小大亮暗快慢好成准]|一下|.{0,3}(?:音量|闹钟|温度|酒|音))"),),
    "弹": (("tan", f"(?:[会在想要能来爱]|{_PERSON}|喜欢)·|·(?:[得了过起一]|给)"),),
    "藏": (("cang", f"·[在着了起到好进有什]|(?:{_PERSON}|[所想要别能]|地方)·"),),
    "降": (("jiang", "·[了到至低息准价幅温为下再]|[又再下会一]·"),),
    "率": (("lv", r"·(?:[提环同为是达的高低下上仅已将超也都]|\W|$)"),),
    "削": (("xiao", "·(?:[了好个皮]|一[下个]|.{0,2}(?:笔|果|皮|梨|土豆))"),),
    "落": (("la", "把.{1,8}·[在下]|[包匙机伞书西]·[在下].{0,5}(?:车上|家里?|里)了"),),
    "嚼": (("jiao", "·"),),
    "弄": (("nong", f"(?<!{_NUMBER})·(?!堂)"),),
    "假": (("jia", "·"),),
    "盛": (("cheng", "·[了一碗饭汤水满些点]"),),
    "都": (("dou", r"(?<![建迁国古故之帝])(?<!(?<![一肯必注])定)·(?![督统察城尉司护御于]|指挥使)\w"),),
    "差": (("cha", f"{_DEGREE}·|·(?:{_END}|{_NUMBER}|[得了])"),),
    "便": (("bian", "·(?!宜)"),),
    "曾": (("ceng", f"(?:{_PERSON}|[不未也还都])·|·[在是被经有]"),),
    "朝": (("chao", f"·(?:{_PERSON}|[东南西北这那着向上下前后左右里外])"),),
    "吓": (("xia", "·[了到坏死得着一我你他她人]"),),
    "省": (("sheng", "·"),),
    "的": (("de", "·"),),
    "了": (("le", r"\w·"),),
    "没": (("mei", "·(?![入于收落])"),),
    "会": (("hui", "·(?![计稽])"),),
    "说": (("shuo", "·"),),
    "给": (("gei", "·(?!予)"),),
    "和": (("he", "·(?![面泥了])"),),
    "乐": (("le", "·(?:[了坏疯得死]|起来)"),),
    "呢": (("ne", "·(?![子绒料喃]|大衣)"),),
}

# Tags as jieba gives them: r pronoun, n noun, t time, d adverb, c conjunction, p preposition, v verb,
# a adjective, z and b other modifiers, i and l set phrases, m numeral, q measure word, x punctuation.
_BEFORE_MUST = re.compile(
    f"(?:{_PERSON}|[还也都就总可又才先真非那这]|可能|必须|一定|恐怕|是不是|不是|觉得|说|知道)$"
)
_NOT_MUST = re.compile(r"[了到过着奖病分]|[很太真挺]|非常|厉害|要[命死]|不(?!要)|多|(?:\W|$)")
_BEFORE_LAND = re.compile(f"(?:[块片的在等之该此各某两三多异扫拖种耕满遍这那亩于着落倒跪]|{_NUMBER})$")


def by_grammar(text: str, at: int, words: Words, index: int, *, in_word: bool) -> str | None:
    """The reading that a rule gives to `text[at]`, which is in `words[index]`; None if no rule applies."""
    character = text[at]
    before, after = text[max(0, at - 14) : at], text[at + 1 : at + 10]
    for reading, pattern in _compiled(character, in_word):
        if pattern.search(f"{before}\0{after}"):
            return reading
    if character == "得" and not in_word:
        return _must_or_particle(before, after, words, index)
    if character == "地" and not in_word:
        return _land_or_particle(before, after, words, index)
    return None


@cache
def _compiled(character: str, in_word: bool) -> tuple[tuple[str, re.Pattern[str]], ...]:
    rules = _ALWAYS.get(character, ()) + (() if in_word else _ALONE.get(character, ()))
    return tuple((reading, re.compile(pattern.replace("·", "\0"))) for reading, pattern in rules)


def _tag(words: Words, index: int) -> str:
    return words[index][1][0] if 0 <= index < len(words) else "x"


def _must_or_particle(before: str, after: str, words: Words, index: int) -> str | None:
    """得 is `dei` (must) between a subject and a verb, and `de` after a verb or an adjective."""
    previous = _tag(words, index - 1)
    if _NOT_MUST.match(after) or words[index][0][0] != "得":
        return "de"
    if re.search("(?<![听小传])[说想]$", before) or re.match("比|像|[得不]了", after):
        return "de"
    if _BEFORE_MUST.search(before):
        return "dei"
    if previous in "va":
        return "de"
    is_subject = previous in "rtdcx" or (previous in "nfsm" and len(words[index - 1][0]) > 1)
    return "dei" if is_subject and _tag(words, index + 1) not in "xuym" else None


def _land_or_particle(before: str, after: str, words: Words, index: int) -> str | None:
    """地 is `de` between a modifier and its verb, and `di` (ground) where it is a noun."""
    word, following = words[index][0], _tag(words, index + 1)
    if word[-1] != "地":
        return None
    if word != "地":
        # jieba lists some adverbs whole, and calls them nouns.
        adverb = len(word) > 2 and words[index][1] != "ns" and following in "vpd"
        return "de" if adverb or _tag(words, index) in "zd" else None
    modifier = words[index - 1][0] if index else ""
    if len(modifier) > 1 and _tag(words, index - 1) in "adilz" and not after.startswith("的"):
        return "de"
    if following in "xuy":
        return "di"
    if len(modifier) < 2 and not re.search(r"(?:[很太更最么不好].|(.)\1|[般快早])$", before):
        return "di" if not modifier or _BEFORE_LAND.search(before) else None
    is_noun = _tag(words, index - 1) in "nr" and (following not in "vpad" or after[:1] in "上下里")
    return None if is_noun else "de"
