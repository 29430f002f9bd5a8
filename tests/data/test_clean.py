import random

import pytest

from enzh.data.cleaning import clean, clean_pairs, is_mismatched
from enzh.text.languages import Pair, language_of
from enzh.text.normalize import normalize

STAGE_DIRECTIONS = [
    "（鼓掌）",
    "（鼓掌声）",
    "（众人鼓掌）",
    "（热烈鼓掌）",
    "（观众鼓掌）",
    "（观众掌声）",
    "（众笑+鼓掌）",
    "（众人笑）",
    "(笑声）",
    "（笑声):",
    "(Applause)",
    "(Laughter)",
    "[观众笑声]",
    "【掌聲】",
    "（音乐）",
]


@pytest.mark.parametrize("mark", STAGE_DIRECTIONS)
def test_stage_directions_go_wherever_they_stand(mark):
    assert clean(f"{mark}谢谢。{mark} 再见。 {mark}", "zh") == "谢谢。再见。"


def test_english_stage_directions_go():
    assert clean("(Music) Thanks. (Laughter and applause) Bye. [Applause]", "en") == "Thanks. Bye."
    assert clean("Music (a kind of music) is art.", "en") == "Music (a kind of music) is art."


@pytest.mark.parametrize(
    "text",
    ["（表观遗传学）", "（注：911事件）", "观众开始鼓掌。", "（一个关于音乐的笑话）", "测试，和,"],
)
def test_content_stays(text):
    assert clean(text, "zh") == text


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("我們", "zh", "我们"),
        ("海洋 是 一个", "zh", "海洋是一个"),
        ("我用 Visual Studio 写", "zh", "我用Visual Studio写"),
        ("我想了很久  还是决定留下", "zh", "我想了很久 还是决定留下"),
        ("好的， 我有２０元", "zh", "好的，我有20元"),
        (" I’m\xa0\u200b “busy”\u2028now\r", "en", 'I\'m "busy" now'),
    ],
)
def test_normalize(text, language, expected):
    assert normalize(text, language) == expected


def test_a_segmented_file_loses_the_spaces_of_its_short_lines_too():
    pairs = [Pair("The sea is wide.", "海洋 是 很 宽广 的 。"), Pair("Thank you.", "谢谢 你")]
    assert [pair.zh for pair in clean_pairs(pairs)] == ["海洋是很宽广的。", "谢谢你"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_cleaning_is_idempotent(language):
    parts = [*"  \t\u200b\u0301()（）:，。e１“我們是的", "掌声", "Applause", "图书馆里", "Visual"]
    generator = random.Random(0)
    for _ in range(3000):
        once = clean("".join(generator.choices(parts, k=generator.randrange(14))), language)
        assert clean(once, language) == once


def test_only_badly_mismatched_pairs_fail():
    assert not is_mismatched(Pair("A", "甲"))
    assert not is_mismatched(Pair("It is no use crying over spilt milk.", "覆水难收。"))
    assert is_mismatched(Pair("Yes.", "这是一句很长很长的话，和英文完全对不上。"))
    assert is_mismatched(Pair("This line was never translated.", "This line was never translated."))


def test_language_of_mixed_text():
    assert language_of("我用Visual Studio写") == "zh"
    assert language_of("The character 好 means good in Chinese.") == "en"
