"""Training pairs made from other pairs: with new values, new names, as single words, or joined.

A corpus has too few of each for a network to learn how they work.
"""

import calendar
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path

from cn2an import an2cn
from pypinyin import lazy_pinyin

from enzh.text.augmentation import shared_values
from enzh.text.checks import numbers_in
from enzh.text.dictionary import entries, frequency, word_list
from enzh.text.languages import Pair
from enzh.text.normalize import normalize
from enzh.text.segment import Replacement
from enzh.text.stand_ins import Evidence
from enzh.text.units import units_in
from recipe import spelling

SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭肖田董袁潘于蒋蔡余杜叶程苏魏"
    "吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦方白邹孟熊秦邱江尹薛段雷侯龙史陶黎贺顾毛郝龚邵钱严"
)
TITLES = {
    "先生": "Mr.", "女士": "Ms.", "小姐": "Miss", "太太": "Mrs.", "医生": "Dr.", "博士": "Dr.",
    "教授": "Professor", "老师": "Teacher", "经理": "Manager", "主任": "Director",
    "校长": "Principal", "阿姨": "Aunt", "叔叔": "Uncle", "师傅": "Master", "律师": "Attorney",
    "警官": "Officer", "教练": "Coach", "市长": "Mayor", "总": "President", "奶奶": "Grandma",
}  # fmt: skip
COMMON_PEOPLE = {"Tom": "汤姆", "Mary": "玛丽", "John": "约翰", "Xiao Ming": "小明", "Jack": "杰克"}
COMMON_PLACES = {"Beijing": "北京", "Shanghai": "上海", "Boston": "波士顿", "London": "伦敦"}
COMMON_FIRMS = {"Google": "谷歌", "Microsoft": "微软", "Amazon": "亚马逊", "Huawei": "华为"}
# A firm's own name stays in Latin letters, and only its kind is translated.
FIRM_WORDS = """Oak Cedar Maple Pine Willow River Lake Harbor Bay Valley Hill Stone Iron Silver
    Golden Blue Red Bright North West Crown Eagle Falcon Fox Lion Star Sun Bridge Gate Field Point
    Peak Crest Spring Meadow Anchor Beacon Compass Pioneer Horizon Liberty Union Arrow Granite
    Coral""".split()  # noqa: SIM905
FIRM_KINDS = {
    "Holdings": "控股公司", "Group": "集团", "Capital": "资本", "Bank": "银行", "Ltd": "有限公司",
    "Technologies": "科技公司", "Airlines": "航空公司", "Logistics": "物流公司",
    "Foods": "食品公司", "Insurance": "保险公司", "Energy": "能源公司", "Motors": "汽车公司",
    "Corporation": "公司",
}  # fmt: skip
FIRST_NAMES = {
    "Anna": "安娜", "David": "大卫", "Emma": "艾玛", "Peter": "彼得", "Laura": "劳拉",
    "Mark": "马克", "Grace": "格蕾丝", "Bill": "比尔", "Rose": "罗丝", "Frank": "弗兰克",
    "Lily": "莉莉", "James": "詹姆斯", "Sarah": "莎拉", "Kevin": "凯文", "Helen": "海伦",
    "Paul": "保罗",
}  # fmt: skip
# Each of these is an ordinary word too.
LAST_NAMES = {
    "Green": "格林", "White": "怀特", "Brown": "布朗", "Black": "布莱克", "Gray": "格雷",
    "King": "金", "Baker": "贝克", "Cook": "库克", "Hill": "希尔", "Wood": "伍德", "Stone": "斯通",
    "Bell": "贝尔", "Young": "扬", "Hall": "霍尔", "Price": "普赖斯", "Fox": "福克斯", "Long": "朗",
    "Hunter": "亨特", "Fisher": "费舍尔", "Walker": "沃克", "West": "韦斯特", "Bush": "布什",
    "Rice": "赖斯",
}  # fmt: skip
CHINESE_TOWN = re.compile(r"/([A-Z][a-z']+),? (?:(?:sub-?provincial|\w+[ -]level) city|[Cc]ounty)")
HABITS = {
    "eat {} sugar": "吃{}糖", "eat {} meat": "吃{}肉", "drink {} coffee": "喝{}咖啡",
    "drink {} cola": "喝{}可乐", "smoke {}": "抽{}烟", "talk {}": "说{}话",
    "spend {} money": "花{}钱",
    "watch {} TV": "看{}电视", "add {} oil": "放{}油", "use {} water": "用{}水", "wear {}": "穿{}",
    "buy {} snacks": "买{}零食", "play games {}": "玩{}游戏", "bring {} luggage": "带{}行李",
    "worry {}": "操{}心", "add {} pepper": "加{}辣椒", "eat {} fruit": "吃{}水果",
}  # fmt: skip
WORDS = {
    "want": {"want to go": "想去", "know": "知道", "care about you": "关心你", "agree": "同意",
             "believe it": "相信", "understand": "明白", "love them": "爱他们", "try": "努力"},
    "state": {"busy": "忙", "nervous": "紧张", "angry": "生气", "sleepy": "困", "weak": "虚弱",
              "excited": "激动", "hungry": "饿", "scared": "害怕", "sad": "难过"},
    "act": {"speak": "说话", "work": "工作", "think": "思考", "drive": "开车", "go on": "继续",
            "answer": "回答", "walk": "走路", "study": "学习", "go out": "出门"},
    "grade": dict(zip(["first", "second", "third", "fourth", "fifth", "sixth"], "一二三四五六",
                      strict=True)),
    "period": {"the first quarter": "第一季度", "the second quarter": "二季度",
               "the third quarter": "第三季度", "the fourth quarter": "四季度",
               "the first three quarters": "前三季度", "the first half": "上半年",
               "the second half": "下半年", "the first two months": "前两个月"},
    "resolution": {"4K": "4K", "8K": "8K", "2k": "2K", "4k": "4K", "8k": "8K", "5k": "5K"},
    "month": {calendar.month_name[month]: f"{month}月" for month in range(1, 13)},
}  # fmt: skip
ABBREVIATIONS = {
    r"\b[Pp]rofessor(?= [A-Z])": "Prof.", r"\bDoctor(?= [A-Z])": "Dr.",
    r"(?<=, )(?:such as|for example,?)": "e.g.", r"(?<=, )(?:that is,|namely)": "i.e.",
    r"\bapproximately(?= \d)": "approx.", r"\bversus\b": "vs.", r"\b[Nn]umber(?= \d)": "No.",
    r"(?<=[a-z] )Street\b": "St.", r"(?<=[a-z] )Road\b": "Rd.", r"(?<=[a-z] )Avenue\b": "Ave.",
    r"\bMount(?= [A-Z])": "Mt.", r"\bas soon as possible\b": "ASAP", r"\b[Ff]igure(?= \d)": "Fig.",
}  # fmt: skip
YEAR = r"(?:1[5-9]|20)\d\d"
DURATION = Pair(
    r"(?<= )(?:\d+|two|three|four|five|six|ten) (?:hours|months|years|days)\b(?! old)",
    r"(?<![\d十百第几])(?:\d\d?|[两三四五六十])(?:个?小时|个月|年|天)",
)
FRACTION = Pair(
    r"(?i)\b(?:a|one|two|three|four)[ -](?:third|quarter|fourth|fifth|sixth|tenth)s?(?= of )",
    r"(?<![一二三四五六七八九十])[三四五六十]分之[一二三四](?![十百千点])",
)


def tidy(pair: Pair) -> Pair:
    english = re.sub(r"\.m\.\.", ".m.", pair.en)
    return Pair(english[0].upper() + english[1:], normalize(pair.zh, "zh"))


def replaced(pair: Pair, old: Pair, new: Pair) -> Pair:
    return tidy(Pair(pair.en.replace(old.en, new.en), pair.zh.replace(old.zh, new.zh)))


def holds_once(pair: Pair, part: Pair) -> bool:
    return pair.en.count(part.en) == 1 and pair.zh.count(part.zh) == 1


# Values


def value_like(value: Replacement, rng: random.Random) -> Pair | None:
    """Return a random value of the same kind as this one, which was found in English."""
    if value.kind == "date":
        return spelling.date("年" in value.output, "日" in value.output, rng)
    if value.kind == "time":
        return spelling.time_of_day(rng)
    if value.kind == "digits" or value.output[0] in "第-":
        return None
    if re.fullmatch(YEAR, value.output):
        return spelling.year(rng)
    number = max(numbers_in(value.output, "zh"))
    unit = next(iter(units_in(value.output, "zh")), None)
    if not 2 < number < 10**13:
        return None
    return spelling.amount(number, unit, rng) if unit else spelling.number(number, rng)


def values_of(pair: Pair) -> list[tuple[Replacement, Pair]]:
    """Return each value that stands once on both sides, with its two spellings."""
    found = [
        (english, Pair(pair.en[english.start : english.end], pair.zh[chinese.start : chinese.end]))
        for english, chinese in shared_values(pair)
        if not pair.en.startswith("-", english.end)
    ]
    for year in re.finditer(rf"(?<= ){YEAR}\b", pair.en):
        found.append((Replacement(*year.span(), "number", year[0]), Pair(year[0], year[0])))
    return [(value, spellings) for value, spellings in found if holds_once(pair, spellings)]


def with_new_values(pairs: list[Pair], rng: random.Random) -> Iterator[Pair]:
    """Large numbers and times are the hardest, so their pairs get the most copies."""
    for pair in pairs:
        if len(pair.en) > 200 or not re.search(r"\d|teen|ty\b|hundred|thousand|illion", pair.en):
            continue
        values = values_of(pair)
        copies = 3 if any(value.kind == "amount" for value, _ in values) else 1
        if any(v.kind == "time" or re.search(r"[万亿]|\d\d,\d", v.output) for v, _ in values):
            copies = 8
        for _ in range(copies):
            new = pair
            for value, old in values:
                if holds_once(new, old) and (spelled := value_like(value, rng)):
                    new = replaced(new, old, spelled)
            if new != pair:
                yield new


def respelled(
    pairs: list[Pair], patterns: Pair, spell: Callable[[], Pair], copies: int = 1
) -> Iterator[Pair]:
    """Where each side has one match of its pattern, put a new value there."""
    for pair in pairs:
        english = re.findall(patterns.en, pair.en)
        if len(english) == 1 and len(chinese := re.findall(patterns.zh, pair.zh)) == 1:
            old = Pair(english[0], chinese[0])
            if holds_once(pair, old):
                yield from (replaced(pair, old, spell()) for _ in range(copies))


def slots(rng: random.Random) -> dict[str, Callable[[], Pair]]:
    """Return what fills each slot of frames.tsv."""

    def numeral(number: int) -> Pair:
        return Pair(f"{number:,}", spelling.in_characters(number, rng))

    def price() -> Pair:
        number = rng.choice([rng.randint(2, 9), rng.randint(11, 99)]) * 10 ** rng.randint(1, 3)
        return numeral(number) if rng.random() < 0.55 else Pair(f"{number:,}", str(number))

    def large() -> Pair:
        number = rng.randint(2, 39) * 1000
        return Pair(f"{number:,}", an2cn(number).replace("二千", rng.choice(["两千", "二千"])))

    def word_or_digits(number: int) -> Pair:
        english = rng.choice([spelling.in_words(number), str(number)])
        return Pair(english, rng.choice([numeral(number).zh, str(number)]))

    def weekday() -> Pair:
        day = rng.randrange(7)
        return Pair(calendar.day_name[day], rng.choice(["星期", "周"]) + "一二三四五六日"[day])

    def less() -> Pair:
        english, chinese = rng.choice(list(HABITS.items()))
        word, character = rng.choice([("less", "少"), ("less", "少"), ("more", "多")])
        some = rng.choice(["点", "点", "一点", "些", "点儿", ""])
        return Pair(english.format(word), character + chinese.format(some))

    fillers: dict[str, Callable[[], Pair]] = {
        "price": price,
        "large": large,
        "weekday": weekday,
        "less": less,
        "hour": lambda: word_or_digits(rng.choice([10, *range(1, 13)])),
        "count": lambda: word_or_digits(rng.randint(2, 31)),
        "tens": lambda: word_or_digits(rng.randrange(10, 100, 10)),
        "discount": lambda: spelling.discount(rng),
        "percentage": lambda: spelling.percentage(rng),
        "fraction": lambda: spelling.fraction(rng),
        "mixed": lambda: spelling.mixed_number(rng),
        "and_a_half": lambda: spelling.and_a_half(rng),
        "height": lambda: spelling.height(rng),
        "area": lambda: spelling.area(rng),
        "ratio": lambda: spelling.ratio(":", rng),
        "score": lambda: spelling.ratio("-", rng),
        "age": lambda: spelling.decade_of_life(rng),
        "generation": lambda: spelling.generation(rng),
        "time": lambda: spelling.time_of_day(rng),
        "hours": lambda: spelling.range_of_hours(rng),
        "days": lambda: spelling.range_of_days(rng),
        "room": lambda: Pair(*[f"{rng.randint(1, 19)}{rng.randint(1, 24):02}"] * 2),
        "duration": lambda: spelling.duration(rng),
        "temperature": lambda: spelling.temperature(rng),
        "rough": lambda: spelling.rough_number(Decimal(20), rng),
        "crowd": lambda: spelling.rough_number(Decimal(10**5), rng),
        "foreign": lambda: spelling.foreign_amount(Decimal(rng.randint(2, 300)), False, rng),
        "foreign_money": lambda: spelling.foreign_amount(Decimal(rng.randint(2, 300)), True, rng),
        "code": lambda: spelling.digit_string(rng),
        "year": lambda: spelling.year(rng),
        "spoken_year": lambda: spelling.spoken_year(rng),
        "spoken_number": lambda: spelling.spoken_number(rng),
        "named_money": lambda: spelling.named_money(rng),
    }
    for name, words in WORDS.items():
        fillers[name] = lambda words=words: Pair(*rng.choice(list(words.items())))  # type: ignore[misc]
    return fillers


def filled_frames(times: int, rng: random.Random) -> Iterator[Pair]:
    rows = Path(__file__).with_name("frames.tsv").read_text("utf-8").splitlines()[1:]
    fillers = slots(rng)
    for row in rows * times:
        frame = Pair(*row.split("\t"))
        for slot in re.findall(r"\{(\w+)\}", frame.en):
            filler = fillers[slot.removeprefix("other_")]()
            frame = replaced(frame, Pair(f"{{{slot}}}", f"{{{slot}}}"), filler)
        yield frame


# Names


def pinyin(word: str) -> str:
    syllables = " ".join(lazy_pinyin(word)).replace("v", "u")
    return re.sub(" (?=[aoe])", "'", syllables).replace(" ", "").capitalize()


def people(count: int, rng: random.Random) -> list[Pair]:
    """Return Chinese names. The given names are those of jieba's word list, cut and mixed."""
    rows = (line.split(" ") for line in word_list())
    given = [w[1:] for w, _, tag in rows if tag == "nr" and len(w) == 3 and w[0] in SURNAMES[:12]]
    names = []
    for surname in rng.choices(SURNAMES, [1 / (10 + i) for i in range(len(SURNAMES))], k=count):
        title, prefix = rng.choice(list(TITLES)), rng.choice("小老")
        name = rng.choice(given)[rng.choice([0, 0, 1]) :]
        forms = [
            Pair(f"{pinyin(surname)} {pinyin(name)}", surname + name),
            Pair(f"{TITLES[title]} {pinyin(surname)}", surname + title),
            Pair(f"{pinyin(prefix)} {pinyin(surname)}", prefix + surname),
        ]
        names += rng.choices(forms, [15, 4, 1])
    return names


def foreigners(count: int, rng: random.Random) -> list[Pair]:
    firsts = rng.choices(list(FIRST_NAMES), k=count)
    lasts = rng.choices(list(LAST_NAMES), k=count)
    return [
        Pair(f"{first} {last}", f"{FIRST_NAMES[first]}·{LAST_NAMES[last]}")
        for first, last in zip(firsts, lasts, strict=True)
    ]


def firms(count: int, rng: random.Random) -> Iterator[Pair]:
    for kind in rng.choices(list(FIRM_KINDS), k=count):
        name = " ".join(rng.sample(FIRM_WORDS, rng.choice([1, 2, 2])))
        yield Pair(f"{name} {kind}", name + FIRM_KINDS[kind])


def places(count: int, rng: random.Random) -> list[Pair]:
    towns = []
    for word, senses in entries().items():
        is_only_a_name = all(reading[0].isupper() for reading in senses.splitlines())
        town = CHINESE_TOWN.search(senses)
        if town and is_only_a_name and len(word) == 2 and word[1] not in "市县":
            towns.append(Pair(town[1], word))
    return rng.choices(towns, [frequency(town.zh) ** 0.6 for town in towns], k=count)


def with_new_names(
    pairs: list[Pair], common: dict[str, str], names: Iterable[Pair], rng: random.Random
) -> Iterator[Pair]:
    frames = [
        (pair, old)
        for old in (Pair(*name) for name in common.items())
        for pair in pairs
        if holds_once(pair, old) and len(pair.en) < 120
        if not re.search(rf"{old.en}(?: [A-Z]|\w)|\w [A-Z]\w+\.? {old.en}", pair.en)
    ]
    for name in names:
        yield replaced(*rng.choice(frames), name)


def with_new_products(pairs: list[Pair], count: int, rng: random.Random) -> Iterator[Pair]:
    """Where Chinese copies a name, put in an ordinary word with a capital, to be copied too."""
    counts = Counter(word for pair in pairs for word in re.findall(" ([a-z]{4,9}) ", pair.en))
    words = [word for word, _ in counts.most_common(12_000)[500:] if not word.endswith("ed")]
    frames = []
    for pair in pairs:
        copied = re.findall(r"(?<![!-~ ])[A-Z][a-z]{3,}(?:[A-Z][a-z]+)?(?![!-~ ])", pair.zh)
        if len(copied) != 1 or len(pair.en) >= 120:
            continue
        name = Pair(copied[0], copied[0])
        if holds_once(pair, name) and re.search(rf"\b[a-z]+ {name.en}(?! [A-Z])\b", pair.en):
            frames.append((pair, name))
    for pair, old in rng.choices(frames, k=count):
        product = "".join(map(str.title, rng.choices(words, k=rng.choice([1, 1, 1, 2]))))
        yield replaced(pair, old, Pair(product, product))


# Words, labels and paragraphs


def single_words(evidence: Evidence) -> list[Pair]:
    """Return each word with the dictionary's sense that most often stood in its translation."""
    words = []
    for word, seen in evidence.seen.items():
        sense = evidence.best(word, evidence.senses[word])
        if evidence.hits[word][sense] >= max(2, min(seen, 1200) / 6):
            words.append(Pair(word, sense) if word.isascii() else Pair(sense, word))
    return words


def labels_among(words: list[Pair], evidence: Evidence) -> list[Pair]:
    """Return the common words whose translation holds both ways."""
    both_ways = (word for word, count in Counter(words).items() if count == 2)
    return [word for word in both_ways if evidence.seen[word.en] > 150]


def with_labels(pairs: list[Pair], labels: list[Pair], rng: random.Random) -> Iterator[Pair]:
    for pair, label in zip(pairs, rng.choices(labels, k=len(pairs)), strict=True):
        english = rng.choice([label.en.title(), label.en.title(), label.en.upper()])
        if rng.random() < 0.5:
            yield Pair(f"{english}: {pair.en}", f"{label.zh}：{pair.zh}")
        else:
            yield Pair(f"[{english}] {pair.en}", f"【{label.zh}】{pair.zh}")


def abbreviated(pairs: list[Pair], count: int) -> Iterator[Pair]:
    for pattern, short in ABBREVIATIONS.items():
        long = re.compile(pattern)
        for pair in islice((pair for pair in pairs if long.search(pair.en)), count):
            english = long.sub(short, pair.en)
            yield Pair(re.sub(r"(?<=[a-z])\.\.$", ".", english), pair.zh)


def joined(firsts: list[Pair], seconds: list[Pair]) -> Iterator[Pair]:
    """Two sentences as one text, so that the network does not stop after the first."""
    for first, second in zip(firsts, seconds, strict=True):
        yield Pair(f"{first.en} {second.en}", first.zh + second.zh)


def generate(
    pairs: list[Pair], words: list[Pair], labels: list[Pair], part: int, parts: int
) -> list[Pair]:
    """Return the generated pairs of one part of the text, whose real pairs these are."""
    rng = random.Random(part)

    def share(count: int) -> int:
        return count // parts

    def some(pairs: list[Pair], count: int) -> list[Pair]:
        return rng.choices(pairs, k=share(count))

    whole = [pair for pair in pairs if pair.en[-1] in ".?!" and pair.zh[-1] in "。？！"]
    short = [pair for pair in whole if len(pair.en) < 80]
    words, frames = words[part::parts], list(filled_frames(share(300), rng))
    return [
        *with_new_values(pairs, rng),
        *respelled(short, DURATION, lambda: spelling.duration(rng)),
        *respelled(whole, FRACTION, lambda: spelling.fraction(rng), copies=8),
        *dict.fromkeys(frames),
        *joined(some(short, 12_000), some(frames, 12_000)),
        *with_new_names(pairs, COMMON_PEOPLE, people(share(45_000), rng), rng),
        *with_new_names(pairs, COMMON_PEOPLE, foreigners(share(10_000), rng), rng),
        *with_new_names(pairs, COMMON_PLACES, places(share(15_000), rng), rng),
        *with_new_names(pairs, COMMON_FIRMS, firms(share(8000), rng), rng),
        *with_new_products(pairs, share(15_000), rng),
        *words,
        *(Pair(word.en[0].upper() + word.en[1:], word.zh) for word in words[::2]),
        *with_labels(some(short, 8000), labels, rng),
        *abbreviated(some(whole, 600_000), share(400)),
        *joined(some(whole, 35_000), some(whole, 35_000)),
    ]
