import unicodedata
from dataclasses import replace

import pytest
from pypinyin.contrib.tone_convert import to_tone

import loaders
from loaders.core import Finding
from loaders.kinds.pinyin.remedies import set_reading
from loaders.kinds.pinyin.style import spell
from loaders.pinyin.readings import syllables
from loaders.pinyin.tones import tone_of
from tests.pinyin.helpers import ALIGNED, check, rows, write


def corrected(pinyin, hanzi, position, reading):
    texts = {"pinyin": pinyin, "hanzi": hanzi}
    finding = Finding("doubtful-reading", "warning", "", position=position, suggested=reading)
    return tuple((texts | set_reading(texts, finding)).values())


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("old", "hanzi", "position", "reading", "new"),
    [
        ("yin1 le4", "音乐", 1, "yue", "yin1 yue4"),
        (" chang2  da4 ", "长 大", 0, "zhang", " zhang3  da4 "),
        ("yin2xing2", "银行", 1, "hang4", "yin2hang4"),
        ("Chángdà le", "长大了。", 0, "zhang", "Zhǎngdà le"),
        (decomposed("yínxíng"), "银行", 1, "hang", decomposed("yínháng")),
        ("YIN XING", "银行", 1, "hang", "YIN HANG"),
        ("xi'an yinxing,hao", "西安银行，好", 3, "hang", "xi'an yinhang,hao"),
        ("di2geyinxing", "第2个银行", 4, "hang", "di2geyinhang"),
        ("di2ge", "的2个", 0, "de", "de2ge"),
        ("wo3 di4 men5", "我的们", 1, "de", "wo3 de5 men5"),
        ("wo3 di4 men", "我的们", 1, "de", "wo3 de men"),
        ("wo3 di4 men0", "我的们", 1, "de", "wo3 de0 men0"),
        ("pao3 dei3 kuai4", "跑得快", 1, "de", "pao3 de5 kuai4"),
        ("dei3 dao4", "得到", 0, "de", "de2 dao4"),
        ("nü3 lu4 se4", "女绿色", 1, "lv", "nü3 lü4 se4"),
        ("nu:3 lu4 se4", "女绿色", 1, "lv", "nu:3 lu:4 se4"),
        ("nyu3 lu4 se4", "女绿色", 1, "lv", "nyu3 lyu4 se4"),
        ("jinyuluse", "金鱼绿色", 2, "lv", "jinyulvse"),
        ("lùsè", "绿色", 0, "lv", "lǜsè"),
        ("nue4 hu1 luo4", "虐忽略", 2, "lve", "nue4 hu1 lue4"),
        ("lei4 dir4 hao3", "累地儿好", 1, "de", "lei4 der5 hao3"),
        ("zher4 zi5", "这儿子", 1, "er", "zhe4 er2 zi5"),
        ("lue4", "略", 0, "lve", "lue4"),
    ],
)
def test_a_reading_is_written_as_its_row_is(old, hanzi, position, reading, new):
    assert corrected(old, hanzi, position, reading) == (new, hanzi)


@pytest.mark.parametrize(
    ("old", "reading", "new"),
    [
        (("yinle。", "音__乐_。"), "yue", ("yinyue。", "音__乐__。")),
        (("Yīnlè", "音__乐_"), "yue", ("Yīnyuè", "音__乐__")),
        (("wo3di4a", "我__的__啊"), "de", ("wo3dea", "我__的_啊")),
        (("nu:luse", "女__绿_色_"), "lv", ("nu:lu:se", "女__绿__色_")),
        (("nu:luse", "女_绿_色_"), "lv", ("nu:lu:se", "女_绿_色_")),
    ],
)
def test_the_underscores_are_laid_again(old, reading, new):
    assert corrected(*old, 1, reading) == new


@pytest.mark.parametrize(
    ("position", "reading", "cause"),
    [
        (1, "mao", "Its readings are: xing, hang"),
        (1, "", "never read"),
        (2, "a", "no hanzi"),
        (7, "a", "no hanzi"),
    ],
)
def test_what_cannot_be_applied_is_refused(position, reading, cause):
    with pytest.raises(ValueError, match=cause):
        corrected("yinxing。", "银行。", position, reading)


def test_tone_marks_stand_where_pypinyin_puts_them():
    own = sorted(
        each for each in syllables() if "v" not in each and "yu" not in each[1:] and each[1:] != "ue"
    )
    assert [spell(each, 3, {"tones": "marks"})[0] for each in own] == [to_tone(f"{each}3") for each in own]


def test_tones_agree_with_the_labels_of_cpp(real_data):
    sentences, labels = (
        (real_data / "pinyin/cpp" / n).read_text("utf-8").split("\n") for n in ("dev.sent", "dev.lb")
    )
    same = [
        tone_of(sentence.replace("▁", ""), sentence.index("▁"), label[:-1].replace("u:", "v"))
        == int(label[-1])
        for sentence, label in zip(sentences[:-1:50], labels[:-1:50], strict=True)
    ]
    assert sum(same) > 0.85 * len(same)


@pytest.mark.parametrize(
    ("other", "new"),
    [("nü3 de0", "lü4 de0 hua4"), ("nu:3 de", "lu:4 de hua4"), ("nv3 de5", "lv4 de5 hua4")],
)
def test_what_a_row_does_not_show_is_taken_from_its_file(tmp_path, other, new):
    path = write(tmp_path, f"a.wav\t{other}\t女的\nb.wav\tlu4 di4 hua4\t绿的画\n", "rows.txt")
    (*_, doubt) = check(path)
    both = [replace(doubt, position=0, suggested="lv"), replace(doubt, position=1, suggested="de")]
    loaders.decide(loaders.load(path), "correct", both)
    assert loaders.load(path).corrections == {("rows.txt", 2): {"pinyin": new}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("zh.tsv", "1\tyinle\t音__乐_\n"),
        ("input.csv", "NUM,PINYIN,EXPECTED\n1,yinle,音乐\n"),
        ("content.txt", "a.wav\t音 yin1 乐 le4\n"),
        ("baker.txt", "000001\t音乐#4\n\tyin1 le4\n"),
    ],
)
def test_a_suggestion_mends_every_layout(tmp_path, name, text):
    path = write(tmp_path, text, name)
    assert loaders.decide(loaders.load(path), "correct", "doubtful-reading") == 1
    assert (rows(loaders.load(path)), check(path)) == ([("yinyue", "音__乐__")], [])
    assert path.read_text("utf-8") == text


@pytest.mark.parametrize(
    ("line", "code", "mended"),
    [
        ("zaijian\t再___见__", "misaligned", ("zaijian", "再__见___")),
        ("Zai4jian4\t再____见___", "misaligned", ("zaijian", "再__见___")),
        ("zaijian\t再_见_", "length-mismatch", ("zaijian", "再__见___")),
        ("haoma？？\t好__吗_？_", "misaligned", ("haoma？", "好__吗_？")),
        ("nihaoma\t你_好____", "misaligned", None),
        ("wohuanni\t我喜欢你_", "length-mismatch", None),
    ],
)
def test_a_broken_row_is_mended_only_where_that_is_certain(tmp_path, line, code, mended):
    path = write(tmp_path, f"{ALIGNED}4\t{line}\n")
    (finding,) = check(path)
    assert (finding.code, finding.suggested) == (code, mended and mended[1])
    if mended:
        loaders.decide(loaders.load(path, on_error="skip"), "correct", code)
        assert (rows(loaders.load(path))[3], check(path)) == (mended, [])
