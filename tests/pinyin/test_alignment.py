import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loaders.pinyin.alignment import Break, align, cells_of, columns_of, find_break
from loaders.pinyin.readings import plain, readings


@pytest.mark.parametrize("written", ["lv", "lü", "lu:", "LÜ", "lǜ", unicodedata.normalize("NFD", "lǜ")])
def test_every_spelling_of_u_umlaut_is_v(written):
    assert plain(written) == "lv"


@pytest.mark.parametrize(
    ("pinyin", "sentence", "letters"),
    [
        ("zher4 ne5", "这儿呢", "zhe r ne"),
        ("zhe4 r5 ne", "这儿呢", "zhe r ne"),
        ("er2 zi5", "儿子", "er zi"),
        ("xian", "西安", "xi an"),
        ("xi'an", "西安", "xi an"),
        ("fangan", "方案", "fang an"),
        ("fangan", "反感", "fan gan"),
        ("nuer", "女儿", "nu er"),
        ("yinmao", "银行", "yin mao"),
        ("nihoama", "你好吗", "ni hoa ma"),
        ("2024nian2", "2024年", "2 0 2 4 nian"),
        ("hao,ma?", "好，吗？", "hao , ma ?"),
    ],
)
def test_letters_are_shared_out(pinyin, sentence, letters):
    assert align(pinyin, sentence) == list(zip(sentence, letters.split(), strict=True))


@pytest.mark.parametrize(
    ("pinyin", "sentence", "position"),
    [
        ("wohuanni", "我喜欢你", 1),
        ("woxihuanni", "我喜你", 2),
        ("nihao", "你好。", 2),
        ("womenqutianqihenhao", "我们去图书馆吧", 3),
    ],
)
def test_a_lost_or_extra_syllable_is_a_break_at_its_place(pinyin, sentence, position):
    assert align(pinyin, sentence).position == position


@pytest.mark.parametrize(
    ("pinyin", "grid", "position"),
    [
        ("nihao", "你_好__", None),
        ("yinmao", "银__行__", None),
        ("nihoa", "你_好__", None),
        ("nihao", "你__好_", 0),
        ("xinfangan", "新__方__案__", 1),
        ("zaibeijing", "在__北______", 1),
        ("haoma？！", "好__吗_？_", 2),
        ("anihao", "_你_好__", 0),
    ],
)
def test_breaks_in_a_ready_grid(pinyin, grid, position):
    found = find_break(cells_of(pinyin, grid))
    assert (found and found.position) == position


@given(st.data(), st.text("我们银行长大西安方案女儿绿略乾淨着了嗯。，", min_size=1, max_size=25))
def test_any_true_readings_align_without_a_fault(data, sentence):
    pinyin = "".join(data.draw(st.sampled_from(readings(character) or character)) for character in sentence)
    cells = align(pinyin, sentence)
    assert find_break(cells) is None
    assert cells_of(*columns_of(cells)) == cells
    assert columns_of(cells)[0] == pinyin


@given(st.text("aeinghzr3 '。_", max_size=30), st.text("我你儿行a3。", max_size=10))
def test_noise_aligns_or_breaks_inside_the_sentence(pinyin, sentence):
    found = align(pinyin, sentence)
    if isinstance(found, Break):
        assert 0 <= found.position < max(len(sentence), 1)
    else:
        assert "".join(character for character, _ in found) == sentence


def test_a_long_row_of_nonsense_is_given_up():
    assert align("wo" + "xian" * 500, "我" + "猫" * 500).position == 1
