"""Values: a rule writes one right or leaves it alone, and the check notices a changed one."""

import calendar
import random
from decimal import Decimal

import cn2an
import pytest
from num2words import num2words

from enzh.text.checks import holds_value, numbers_in
from enzh.text.numbers import write_number
from enzh.text.units import UNITS
from enzh.text.values import digits_before_words, find_values

OTHER = {"en": "zh", "zh": "en"}


def written(text, language):
    return [each.output for each in find_values(text, language)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Phone:555-0142 or 138 0013 8000.", ["555-0142", "138 0013 8000"]),
        ("The balance is -250 dollars, or -$3.", ["-250美元", "-3美元"]),
        ("It costs 50 thousand dollars, $2.5bn or €40k.", ["5万美元", "25亿美元", "4万欧元"]),
        ("twenty minutes, a hundred and five", ["20", "105"]),
        ("Between 5 and 10 million paid $5-10m.", ["500万", "1000万", "500万美元", "10m"]),
        ("45 yuan, £450 and 12.5 per cent", ["45元", "450英镑", "12.5%"]),
        ("On May 3 or 23 November 2031.", ["5月3日", "2031年11月23日"]),
        ("At 6:45 pm, 9 a.m. or 18:30.", ["晚上6点45分", "上午9点", "18:30"]),
        ("You may 3D-print it, and we march on the 101st day.", ["3D", "第101"]),
        ("In May 20 people died.", ["20"]),
        ("Take .5 mg. It fell by –5%. It costs €3,50.", ["0.5毫克", "-5%", "3.50欧元"]),
        ("It is 5 nm, 50 mcg, 4k or NZ$100.", ["5 nm", "50 mcg", "4k", "NZ$100"]),
        ("In 2023 agent 007 approved $12,500.", ["2023", "007", "12,500美元"]),
        (
            "At ten to five, at a quarter past six, at half past one.",
            ["4点50分", "6点15分", "1点30分"],
        ),
        ("A quarter of a million, or half a billion dollars", ["25万", "5亿"]),
        ("Add 1 1/2 cups, 12 3/4 more, 2½ or ¾.", ["1 1/2", "12 3/4", "2½", "¾"]),
        ("In 2019 3/4 of them had 900 sq ft.", ["2019", "900平方英尺"]),
        ("It rose to 25 000, or 1 250 000.50.", ["25 000", "1 250 000.50"]),
        ("It runs 3-5 March 2027.", ["3", "5", "2027"]),
        ("From 2 to 4 p.m., 12th to 14th June", ["2", "4", "第12", "第14"]),
        ("From 9 a.m. to 5 p.m., 9:00-17:00", ["上午9点", "下午5点", "9:00", "17:00"]),
        ("It is 68 degrees F, or 20 degrees C.", ["68华氏度", "20摄氏度"]),
        ("Card 1234567890123456789012, build 2.10.3", ["1234567890123456789012", "2.10.3"]),
    ],
)
def test_english_values(text, expected):
    assert written(text, "en") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("电话:13812345678,请联系我。", ["13812345678"]),
        ("温度是-15度，现在零下5度。", ["-15 degrees", "-5 degrees"]),
        ("适合30岁-60岁，走2公里-5公里。", ["30", "60", "2 km", "5 km"]),
        ("预算800元-2万元。", ["800 yuan", "20,000 yuan"]),
        ("月薪5千-1万元。", ["10,000 yuan"]),
        (
            "温度-5度至-3度，2023年为-300万元。",
            ["-5 degrees", "-3 degrees", "2023", "-3 million yuan"],
        ),
        ("有20多万人和100余万人。", ["more than 200,000", "more than 1 million"]),
        ("卖三百五十万元，有七十亿人。", ["3.5 million yuan", "7 billion"]),
        ("他有12万3456元和两千五。", ["123,456 yuan", "2,500"]),
        ("大约20到30万人", ["200,000", "300,000"]),
        ("他跑了100千米，买了35斤，涨了百分之八。", ["100 km", "35 jin", "8 percent"]),
        ("生于1998年5月3日下午三点半。", ["May 3, 1998", "3:30 p.m."]),
        ("高一万两千米，重一万二千克。", ["12,000 meters", "12,000 grams"]),
        ("他给我打了个六折，她打了九折。", ["40% off", "10% off"]),
        ("打八折，打85折，打7.5折，六五折优惠。", ["20% off", "15% off", "25% off", "35% off"]),
        ("他十七八岁，走了11个半小时。", ["17 or 18", "11.5 hours"]),
        ("重十八点五公斤，长零点二五米，卖三点五万元。", ["18.5 kg", "0.25 meters", "35,000 yuan"]),
        ("加2 1/2杯水和½勺盐。", ["2 1/2", "½"]),
        ("他一米八，烧到39度5。", ["1.8 meters", "39.5 degrees"]),
        ("我两点到四点有空，他九点半至11点。", ["2:00", "4:00", "9:30", "11:00"]),
        ("两千多人花了300余元。", ["more than 2,000", "more than 300 yuan"]),
        ("用了300度电，花了人民币150元。", ["300 kWh", "150 yuan"]),
        ("50万难民，20万年前，2018年底", ["500,000", "200,000", "2018"]),
    ],
)
def test_chinese_values(text, expected):
    assert written(text, "zh") == expected


@pytest.mark.parametrize(
    "text",
    [
        "a thirty-second video", "Two third graders won.", "It is put at five to ten.",
        "They bet at ten to one.", "Open from ten to five.", "one and half a million",
        "It stands at five to zero.",
        "in nineteen eighty-four", "twenty past eleven",
        "two and a half million", "twelve point five", "It is -5 to 10 degrees.",
        "房租三千一个月。", "酒店三百一晚。", "苹果五百一斤。", "早上一点东西都没吃。",
        "我吃了三块五花肉。", "三元一次方程。", "零下五到十度。", "零下5到10度。",
        "星期三十点开会。",
        "十几万人来了。", "三成的人同意。", "一波三折。", "十一二月", "第二个半小时", "三个半决赛",
        "2024万圣节快乐，千万别去。", "这一点十分重要。", "90年代", "年薪$40，000",
        "新台币六十万元", "新台币一点八八元", "三点五", "他是80后。",
        "新加坡币20元", "澳币五十元", "一百兆个细胞",
    ],
)  # fmt: skip
def test_what_has_two_readings_is_left_to_the_network(text):
    assert written(text, "en" if text.isascii() else "zh") == []


@pytest.mark.parametrize("seed", range(10))
def test_numbers_in_words_as_other_libraries_spell_them(seed):
    rng = random.Random(seed)
    for _ in range(100):
        number = rng.randrange(11, 10 ** rng.randint(2, 6)) * 10 ** rng.randint(0, 6)
        english, chinese = num2words(number).replace(",", ""), cn2an.an2cn(number)
        for text, language in [(f"We saw {english} cats.", "en"), (f"猫的数目是{chinese}。", "zh")]:
            assert written(text, language) == [write_number(Decimal(number), OTHER[language])], text
            assert number in numbers_in(text, language), text


@pytest.mark.parametrize("seed", range(5))
def test_beside_a_misleading_neighbour_a_rule_is_right_or_silent(seed):
    rng = random.Random(seed)
    frames = [
        "房间{}一晚。", "这个{}一斤。", "{}一个月太贵了。", "{}两个人。", "有{}千克。",
        "周三{}人来了。",
        "他花了{}块钱。", "山高{}米。", "一共{}万圣节面具。", "他们{}点头了。", "第一批{}人。",
    ]  # fmt: skip
    for _ in range(300):
        number = rng.choice([rng.randint(2, 9), rng.randint(11, 99)]) * 10 ** rng.randint(2, 3)
        frame = rng.choice(frames)
        text = frame.format(rng.choice([cn2an.an2cn(number), number]))
        if "万圣节" in text or ("千克" in text and text[text.index("千克") - 1] == "万"):
            assert all(numbers_in(x, "en") != {number * 10_000} for x in written(text, "zh")), text
        else:
            assert all(numbers_in(x, "en") == {number} for x in written(text, "zh")), text


@pytest.mark.parametrize(
    "word",
    ["克拉", "克朗", "元旦", "元宵节", "元组", "元件", "升序", "吨位", "度假", "米兰", "万科",
     "万豪", "百度", "千禧"],
)  # fmt: skip
def test_the_start_of_a_word_is_no_unit_or_scale(word):
    rng = random.Random(word)
    for frame in ["{}", "{}的消息。", "这是{}，对吗？"]:
        text = frame.format(f"{(year := rng.randint(1990, 2040))}{word}")
        assert written(text, "zh") == []
        assert [each.output for each in digits_before_words(text)] == [str(year)]


def test_a_month_is_not_taken_for_an_hour():
    assert holds_value("on February 18 at 2:30 p.m.", "time", "2:30 p.m.", "en")
    assert not holds_value("on February 18:30 p.m.", "time", "2:30 p.m.", "en")


def random_value(rng):
    """In English, with its kind."""
    number = Decimal(rng.randrange(11, 10 ** rng.randint(2, 5))).scaleb(rng.randint(-2, 7))
    digits = rng.choice(["", "-"]) + write_number(number, "en")
    unit = rng.choice(sorted(set(UNITS["en"].values()), key=lambda unit: unit.en))
    month, day = rng.randint(1, 12), rng.randint(1, 28)
    return rng.choice(
        [
            ("number", digits),
            ("amount", unit.write(digits, "en")),
            ("date", f"{calendar.month_name[month]} {day}, {rng.randint(1800, 2100)}"),
            ("time", f"{rng.randint(1, 11)}:{rng.randint(1, 59):02} {rng.choice('ap')}.m."),
        ]
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_value_goes_into_chinese_and_comes_back_the_same(seed):
    rng = random.Random(seed)
    for kind, english in (random_value(rng) for _ in range(200)):
        [there] = find_values(f"It was {english} then.", "en")
        [back] = find_values(f"那是{there.output}吧。", "zh")
        assert (there.kind, back.kind, back.output) == (kind, kind, english)
        assert holds_value(f"那是{there.output}吧。", kind, there.output, "zh")
        assert holds_value(f"It was {english} then.", kind, english, "en")


@pytest.mark.parametrize(
    ("kind", "value", "right", "wrong"),
    [
        ("number", "350万", "三百五十万人", "35万人"),
        ("number", "20", "the twentieth day", "the 200th day"),
        ("number", "40", "in her forties", "in her fifties"),
        ("amount", "5 ft", "He is 5'4\" tall.", "He is 5.4 meters tall."),
        ("amount", "-5度", "零下五度", "五度"),
        ("amount", "5米", "五米长", "5千米长"),
        ("amount", "30%", "三成的人", "30个人"),
        ("amount", "12,500美元", "12500美元", "1.25万美元"),
        ("amount", "80 yuan", "eighty yuan", "80 dollars"),
        ("date", "May 3", "on the third of May", "on March 3"),
        ("time", "下午3点30分", "下午三点半", "上午三点半"),
        ("time", "15:45", "at 3:45 p.m.", "at 3:15 p.m."),
        ("digits", "25 000", "25,000台", "25个000"),
        ("number", "2024", "Halloween 2024", "2024,000 Halloween"),
        ("number", "more than 2,000", "Over 2,000 came.", "2,000 came."),
        ("date", "November 11", "on 11 Nov.", "on November 1 day"),
        ("date", "5月5日", "五月五号", "五月一日"),
        ("time", "上午8点", "早上8点", "凌晨8点"),
        ("time", "晚上9点45分", "9点45分", "下午9点45分"),
        ("time", "12:00", "from 9:00 to 12:00", "at 9:12"),
        ("time", "3 a.m.", "at three in the morning", "at 3PM"),
        ("digits", "5 nm", "宽5nm", "宽5米"),
    ],
)
def test_the_check_takes_any_spelling_and_no_other_value(kind, value, right, wrong):
    language = "en" if right.isascii() else "zh"
    assert holds_value(right, kind, value, language)
    assert not holds_value(wrong, kind, value, language)
