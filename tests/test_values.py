"""Values: each spelling is read, written in the other language, and read back the same."""

import calendar
import random
from decimal import Decimal

import cn2an
import pytest
from num2words import num2words

from enzh.text.units import UNITS
from enzh.text.values import Value, find_values
from enzh.text.write_values import write_value

OTHER = {"en": "zh", "zh": "en"}


def written(text, language):
    return [write_value(each.value, OTHER[language]) for each in find_values(text, language)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Phone:555-0142 or 138 0013 8000.", ["555-0142", "138 0013 8000"]),
        ("The balance is -250 dollars, or -$3.", ["-250美元", "-3美元"]),
        ("It costs 50 thousand dollars, $2.5bn or €40k.", ["5万美元", "25亿美元", "4万欧元"]),
        ("twenty minutes, a hundred and five, two point five", ["20", "105", "2.5"]),
        ("Between 5 and 10 million paid $5-10m.", ["500万到1000万", "500万到1000万美元"]),
        ("45 yuan, £450 and 12.5 per cent", ["45元", "450英镑", "12.5%"]),
        ("On May 3 or 23 November 2031.", ["5月3日", "2031年11月23日"]),
        ("At 6:45 pm, 9 a.m. or 18:30.", ["晚上6点45分", "上午9点", "18:30"]),
        ("It is 5 degrees below zero on the 101st day.", ["-5度", "第101"]),
        ("You may 3D-print it, and we march on.", ["3D"]),
    ],
)
def test_english_values(text, expected):
    assert written(text, "en") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("电话:13812345678,请联系我。", ["13812345678"]),
        ("温度是-15度，现在零下5度。", ["-15 degrees", "-5 degrees"]),
        ("有20多万人和100余万人。", ["more than 200,000", "more than 1 million"]),
        ("卖三百五十万元，有七十亿人。", ["3.5 million yuan", "7 billion"]),
        ("他有12万3456元和两千五。", ["123,456 yuan", "2500"]),
        ("大约20到30万人", ["200,000 to 300,000"]),
        ("他跑了100千米，买了35斤，涨了百分之八。", ["100 km", "35 jin", "8 percent"]),
        ("生于1998年5月3日下午三点半。", ["May 3, 1998", "3:30 p.m."]),
        ("2024万圣节快乐，千万别去。", ["2024"]),
    ],
)
def test_chinese_values(text, expected):
    assert written(text, "zh") == expected


@pytest.mark.parametrize("seed", range(10))
def test_numbers_in_words_as_other_libraries_spell_them(seed):
    rng = random.Random(seed)
    for _ in range(100):
        number = rng.randrange(1, 10 ** rng.randint(1, 6)) * 10 ** rng.randint(0, 6)
        english, chinese = num2words(number).replace(",", ""), cn2an.an2cn(number)
        for text, language in [(f"We saw {english} cats.", "en"), (f"共有{chinese}只猫。", "zh")]:
            assert [each.value.number for each in find_values(text, language)] == [number], text


def random_value(rng):
    number = Decimal(rng.randrange(11, 10 ** rng.randint(2, 5))).scaleb(rng.randint(-2, 7))
    unit = rng.choice(sorted(set(UNITS["en"].values()), key=lambda unit: unit.en))
    year, month = rng.randint(1800, 2100), rng.randint(1, 12)
    day = rng.randint(1, calendar.monthrange(year, month)[1])
    return rng.choice(
        [
            Value("number", number * rng.choice([1, -1])),
            Value("amount", number * rng.choice([1, -1]), unit),
            Value("amount", number, unit, to=Value("amount", number * 2, unit)),
            Value("date", parts=(rng.choice([0, year]), month, day)),
            Value("time", parts=(month, rng.randrange(60)), text=rng.choice(["a.m.", "p.m."])),
            Value("ordinal", Decimal(year)),
        ]
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_written_value_reads_back_the_same(seed):
    rng = random.Random(seed)
    for value in (random_value(rng) for _ in range(200)):
        for language, frame in [("en", "It was {} then."), ("zh", "那是{}吧。")]:
            text = frame.format(write_value(value, language))
            assert [each.value for each in find_values(text, language)] == [value], text
