"""Values: find one in either language, whatever its spelling, and write it in the other.

三百五十万元  ->  Value("amount", 3500000, yuan)  ->  3.5 million yuan
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from enzh.text.languages import HAN
from enzh.text.numbers import (
    BELOW_100,
    DIGITS,
    HAN_DIGIT,
    HAN_DIGITS,
    MULTIPLIERS,
    NUMBER,
    ONE,
    TEENS,
    TEN,
    read_digits,
    read_number,
)
from enzh.text.units import SYMBOL, UNIT, UNITS, Unit
from enzh.text.wordlist import words_across

MONTHS = """January February March April May June July August September October November
    December""".split()  # noqa: SIM905
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Value:
    kind: str  # number, amount (with a unit), ordinal, fraction, digits, date or time
    number: Decimal = Decimal()
    unit: Unit | None = None
    parts: tuple[int, ...] = ()  # year, month, day (0 if not given); hour, minute; 2 and 3 of 2/3
    text: str = ""  # a string of digits; or, for a time, "a.m." or "p.m."
    is_over: bool = False  # 20多万 is more than 200,000
    to: "Value | None" = None  # the other end of a range
    spelling: str = field(default="", compare=False)  # as it stood, if both languages write it so


class Found(NamedTuple):
    start: int
    end: int
    value: Value


# Reading. Each reader makes a Value of a match, or None if that only looks like one.


def read_amount(match: re.Match[str], language: str) -> Value | None:
    groups, units = match.groupdict(""), UNITS[language]
    unit = units.get(groups["unit"].lower()) or units.get(groups["symbol"].lower().strip() + "#")
    if groups["symbol"] and groups["unit"].lower().startswith("dollar"):  # HK$5 dollars
        unit = units[groups["symbol"].lower().strip() + "#"]
    number = read_number(groups["number"]) * MULTIPLIERS.get(groups.get("short", "").lower(), 1)
    if groups.get("tenths"):  # 三块五, 一米八
        number += Decimal(f"0.{read_digits(re.sub('[毛角分]', '', groups['tenths']))}")
    if groups["unit"] == "度" and groups["number"] in "一二两三" and not groups["sign"]:  # "once"
        return None
    if language == "zh" and is_part_of_a_word(match.string, match.start(), match.end()):
        return None
    if groups["sign"] or groups["late_sign"] or groups.get("below"):
        number = -number
    is_over = bool(re.search("[多余几]", match[0]))
    value = Value("amount" if unit else "number", number, unit, is_over=is_over)
    if lower := groups.get("lower"):  # 三四十万 is 300,000 to 400,000
        return replace(value, number=read_number(lower + groups["number"][1:]), to=value)
    return value


def is_part_of_a_word(text: str, start: int, end: int) -> bool:
    """As in 2024万圣节 and 三十而立. A word that is itself a numeral or a time does not count."""
    if not re.match(f"[{HAN}]{{2}}", text[end - 1 : end + 1]):
        return False
    return any(
        len(word) > 2 and tag[0] not in "mqt" and (tag in "il" or text[end] not in CLASSIFIERS)
        for word, _, tag in words_across(text, end)
    )


def read_ordinal(text: str) -> int:
    text = text.lower()
    tens, _, last = text.replace("-", " ").rpartition(" ")
    if last in ORDINALS:
        return int(read_number(tens)) + ORDINALS.index(last) + 1
    return int(read_number(re.sub(r"(?<=\d)(st|nd|rd|th)", "", text).replace("ieth", "y")))


def read_date(match: re.Match[str], language: str) -> Value | None:
    year, name, day = (match.groupdict("").get(part, "") for part in ("year", "month", "day"))
    if language == "en":
        is_verb = name in ("may", "march", "mar") and not (year or re.match(r"\d+[a-z]", day))
        before = match.string[max(0, match.start() - 8) : match.start()].lower()
        if is_verb and not before.endswith((" on ", " by ", " until ")):
            return None
        month = [each[:3] for each in MONTHS].index(name[:3].title()) + 1
    else:
        month = int(read_number(name))
    parts = int(read_digits(year) or 0), month, read_ordinal(day)
    return Value("date", parts=parts) if 1 <= month <= 12 and parts[2] <= 31 else None


def read_time(match: re.Match[str], language: str) -> Value | None:
    hour, minute, half = (
        match.groupdict("").get(x, "").lower() for x in ("hour", "minute", "half")
    )
    half = half or "".join(
        re.findall("[早晚]$", match.string[match.start() - 1 : match.start()])
    )  # 今晚
    hours, minutes = int(read_number(hour)), QUARTERS.get(minute) or int(read_number(minute))
    if hours > 24 or minutes > 59:
        return None
    if hours > 12 or hours == 0 or not half:
        return Value("time", parts=(hours, minutes))
    is_late = bool(re.search("^p|after|even|night|下|晚|夜", half))
    if half == "中午":
        is_late = hours in (12, 1, 2)
    elif re.search("night|晚|夜", half) and hours % 12 < 5:  # the small hours
        is_late = False
    return Value("time", parts=(hours, minutes), text="p.m." if is_late else "a.m.")


def read_fraction(match: re.Match[str], language: str) -> Value:
    below = match["below"].lower().removesuffix("s").replace("quarter", "fourth")
    return Value("fraction", parts=(int(read_number(match["above"])), read_ordinal(below)))


def read_nth(match: re.Match[str], language: str) -> Value:
    return Value("ordinal", Decimal(read_ordinal(match["number"])))


def read_spoken_year(match: re.Match[str], language: str) -> Value:
    return Value("number", 100 * read_number(match[1]) + read_number(match[2]))


def read_spelled(match: re.Match[str], language: str) -> Value:
    digits = read_digits(match[0])
    is_year = len(digits) == 4 and digits[0] != "0"
    return Value("number", Decimal(digits)) if is_year else Value("digits", text=digits)


def read_bare(match: re.Match[str], language: str) -> Value:
    return Value("number", read_number(match[0]))


def copy_digits(match: re.Match[str], language: str) -> Value:
    return Value("digits", text=match[0])


CLASSIFIERS = "个人位名岁年天次件本条张家只辆台份层页种分秒小周"
QUARTERS = {"半": 30, "一刻": 15, "三刻": 45, "half": 30, "quarter": 15, "a quarter": 15}
START = r"(?<![A-Za-z\d_])(?<!\d[.,:])"  # not in the middle of a word or a number
END = r"(?![A-Za-z\d]|[.,:]\d)"
MINUS = r"(?<![A-Za-z\d%°)\]-])(?<!\d )[-−]"  # and not a dash between two things
NTH = rf"(?:\d{{1,9}}(?:st|nd|rd|th)|(?:(?:{TEN})[ -])?(?:{'|'.join(ORDINALS)})|[a-z]{{3,6}}tieth)"
MONTH = rf"(?P<month>{'|'.join(MONTHS)}|(?:{'|'.join(m[:3] for m in MONTHS)}|Sept)\b)"
DAY = rf"(?P<day>{NTH}|\d\d?)"
YEAR = rf"(?:\.?,? (?P<year>[12]\d{{3}}){END})"
# A final dot may also end the sentence, so it stays in the text unless more follows.
HALF = r" ?(?P<half>[ap]\.m(?:\.(?= ?[^ ]))?|[ap]m\b|in the (?:morning|afternoon|evening)|at night)"
HAN_SMALL = rf"(?:\d\d?|[二三四五]?十{HAN_DIGIT}?|零?{HAN_DIGIT}|零)"
HAN_START = (  # the 三 of 星期三 begins no number, and what follows it may
    rf"{START}(?<!星期)(?<!礼拜)(?<![统唯])"
    rf"(?:(?<![{HAN_DIGITS}两十百千万亿几数])|(?<=[期拜周][一二三四五六]))"
    rf"(?!(?<=周)[一二三四五六]十.?[点时])"
)
HAN_HALF = "(?P<half>凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|晚间|夜里|深夜|半夜)"
DIGIT_STRING = (
    r"(?:\+\d{1,3}[ -]?)?\(\d{2,4}\) ?\d{3,4}[ -]?\d{3,4}"  # (020) 7946 0958
    r"|\+\d+(?:[ -]\d+){1,6}|\d{3,4}(?: \d{3,8}){1,5}(?![.,]\d)"
    r"|\d+(?:[-/:.]\d+){2,12}|\d+/\d+|\d{19,}+"
)

Reader = Callable[[re.Match[str], str], Value | None]
# Of those that start at one place, the longest counts; of equals, the first.
PATTERNS: dict[str, list[tuple[Reader, str]]] = {
    "en": [
        (read_date, rf"{MONTH}\.? (?:the )?{DAY}{END}(?!%| percent|\ ?[ap]\.?m\b){YEAR}?"),
        (read_date, rf"(?:the )?{DAY} (?:of )?{MONTH}\b(?! \d\d?\b){YEAR}?"),
        (read_date, rf"{MONTH}(?: of)?{YEAR}"),
        (read_time, rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?:{HALF}|{END})"),
        (
            read_time,
            rf"(?P<hour>\d\d?|{BELOW_100})(?:[. ](?P<minute>\d\d|{BELOW_100}))?(?: o'clock)?{HALF}",
        ),
        (
            read_time,
            rf"(?P<minute>half|(?:a )?quarter|{BELOW_100})"
            rf" past (?P<hour>\d\d?\b|{BELOW_100})(?:{HALF})?",
        ),
        (
            read_time,
            rf"(?<=at )(?P<hour>{ONE}|ten|eleven|twelve)"
            rf"[ -](?P<minute>(?:fifteen|(?:{TEN})(?:-(?:{ONE}))?))\b",
        ),
        (
            read_fraction,
            rf"(?P<above>{ONE})[ -](?P<below>(?:quarter|{'|'.join(ORDINALS[2:10])})s?)\b",
        ),
        (read_nth, rf"(?P<number>{NTH})\b"),
        (read_spoken_year, rf"(eighteen|nineteen|twenty) ((?={TEN}|{'|'.join(TEENS)}){BELOW_100})"),
        (read_spelled, rf"(?:{ONE})(?:[ -](?:{ONE})){{3,20}}\b"),
        (
            read_amount,
            rf"(?P<sign>{MINUS}|(?<!\d )minus |negative )?"
            rf"(?P<symbol>(?:{SYMBOL['en']}) ?)?(?P<late_sign>(?(symbol)-|(?!)))?"
            rf"(?P<number>{NUMBER['en']})(?(symbol)(?P<short>[kmb]\b)?)"
            rf"(?:[ -]?(?P<unit>{UNIT['en']})(?![A-Za-z\d'])|(?![A-Za-z\d]))"
            r"(?P<below> below zero)?",
        ),
        (copy_digits, rf"{DIGIT_STRING}|\d+(?:\.\d+)?(?!s\b)[A-Za-z]{{1,2}}\b"),  # 100m, 64GB
    ],
    "zh": [
        (
            read_date,
            rf"(?:(?P<year>\d{{4}}|[〇{HAN_DIGITS}]{{4}})年)?{HAN_START}(?P<month>{HAN_SMALL})月份?"
            rf"(?:(?P<day>{HAN_SMALL})(?:[日号]|(?![{HAN}\d.:])|(?=[到至])))?",
        ),
        (read_time, rf"{HAN_HALF}?(?P<hour>\d\d?)[:：](?P<minute>\d\d)(?![\d:])分?"),
        (
            read_time,
            rf"{HAN_HALF}?{HAN_START}(?P<hour>{HAN_SMALL})(?:点|时(?=\d|.{{1,3}}分)|(?(half)时|(?!)))(?![儿点也都])"
            rf"(?:(?P<minute>半|[一三]刻|{HAN_SMALL}(?=分)|\d\d(?!\d)|[二三四五]?十{HAN_DIGIT}?)分?|(?(half)[钟整]?|(?!)))",
        ),
        (read_fraction, rf"{HAN_START}(?P<below>{HAN_SMALL})分之(?P<above>{HAN_SMALL})"),
        (read_nth, rf"第(?P<number>{NUMBER['zh']})"),
        (read_spelled, rf"[〇幺{HAN_DIGITS}]{{5,30}}|[〇幺{HAN_DIGITS}]{{3,4}}(?=[年号房室路])"),
        (
            read_amount,
            rf"(?P<sign>{MINUS}|零下|(?<![胜欺担背抱辜])负)?(?P<symbol>{SYMBOL['zh']})?(?P<late_sign>(?(symbol)[-负]|(?!)))?"
            rf"{HAN_START}(?P<lower>{HAN_DIGIT}(?={HAN_DIGIT}[十百千万亿]))?"
            rf"(?P<number>{NUMBER['zh']})(?![{HAN_DIGITS}十]|[A-Za-z]{{3}})"
            r"(?:[多余几](?![少久亏么]))? ?"
            rf"(?:(?!块(?![钱多一]|{HAN_DIGIT})[{HAN}])(?P<unit>{UNIT['zh']})(?![A-Za-z])"
            rf"(?P<tenths>(?<=[块元米])"
            rf"(?:\d|{HAN_DIGIT})(?:[毛角](?:(?:\d|{HAN_DIGIT})分)?"
            rf"|(?:\d|{HAN_DIGIT})?(?![{HAN}\d.])))?)?(?<! )",
        ),
        (read_bare, DIGITS),
        (copy_digits, DIGIT_STRING),
    ],
}


@cache
def readers(language: str) -> list[tuple[Reader, re.Pattern[str]]]:
    """Compiling takes a while, and much text has no value."""
    return [(read, re.compile(pattern, re.IGNORECASE)) for read, pattern in PATTERNS[language]]


# Where one may start. Trying every pattern at every word would be slow.
FIRST_WORDS = (
    rf"{ONE}|{TEN}|{'|'.join(TEENS + ORDINALS + [month[:3] for month in MONTHS])}|[a-z]+tieth"
    rf"|a (?:[hq]|thou|[mbt]r?ill)|half|quarter|minus|negative|the {NTH}|the \d"
)
STARTS = {
    "en": re.compile(rf"{START}(?:[-−+(\d]|{SYMBOL['en']}|{FIRST_WORDS})", re.IGNORECASE),
    "zh": re.compile(rf"{START}[-−+(\d]|{SYMBOL['zh']}|{HAN_HALF}|[〇幺两十第负{HAN_DIGITS}]"),
}
NEUTRAL = re.compile(r"[-–\d.,:/ ]+")
RANGE_WORDS = re.compile(r" ?(?:[-–—~～到至]|to|through|(and)) ?", re.IGNORECASE)


def single_values(text: str, language: str) -> Iterator[Found]:
    position = 0
    while start := STARTS[language].search(text, position):
        matches = (
            (read, pattern.match(text, start.start())) for read, pattern in readers(language)
        )
        values = [(m.end(), v) for read, m in matches if m and (v := read(m, language))]
        position = start.start() + 1
        if values:
            position, value = max(values, key=lambda each: each[0])
            yield Found(start.start(), position, value)


def join_range(low: Value, high: Value, high_text: str) -> Value | None:
    """One end takes from the other what it leaves out: 20到30万, $5-10, May 3-5, 9-11 a.m."""
    if low.kind == high.kind == "time" and not high.text and high.parts[0] <= 12:
        is_later = high.parts[0] % 12 >= low.parts[0] % 12
        high = replace(high, text=low.text if is_later else "")
    if low.unit and re.fullmatch(rf"{DIGITS}[kmb]", high_text, re.IGNORECASE):  # $5-10m
        high = Value("number", read_number(high_text))
    if {low.kind, high.kind} <= {"number", "amount"}:
        scale = re.search(
            r"thousand|[mb]illion|trillion|(?<=\d)(?:[kmb]|[bmt]n)\b|[百千]?[万亿]+",
            high_text.lower(),
        )
        factor = read_number(scale[0]) if scale else 1
        if low.number < 1000 and low.number * factor <= high.number and not low.is_over:
            low = replace(low, number=low.number * factor)
        unit, kind = low.unit or high.unit, "amount" if low.unit or high.unit else "number"
        low, high = (replace(end, kind=kind, unit=end.unit or unit) for end in (low, high))
    elif "number" in (low.kind, high.kind) or "ordinal" in (low.kind, high.kind):
        whole, bare = (low, high) if low.kind in ("date", "time") else (high, low)
        if whole.kind not in ("date", "time") or bare.number not in range(1, 32):
            return None
        last = 0 if whole.kind == "time" else 2 if whole.parts[2] else 1
        if bare.number > (24, 12, 31)[last]:
            return None
        parts = (*whole.parts[:last], int(bare.number), 0, 0)[: len(whole.parts)]
        is_same_half = (bare is low) == (parts[0] % 12 < whole.parts[0] % 12)
        other = replace(whole, parts=parts, text=whole.text * is_same_half)
        low, high = (whole, other) if whole is low else (other, whole)
    return replace(low, to=high) if low.kind == high.kind != "digits" and not low.to else None


def find_values(text: str, language: str) -> list[Found]:
    found = list[Found]()
    for each in single_values(text, language):
        if found and (word := RANGE_WORDS.fullmatch(text, found[-1].end, each.start)):
            start, _, low = found[-1]
            between = text[max(0, start - 8) : start].lower() == "between "
            value = join_range(low, each.value, text[each.start : each.end])
            if value and (between or not word[1]):
                rest = value.kind in ("date", "time") and text[each.end : each.end + 1] in list(
                    "日号点"
                )
                found[-1] = Found(start - 8 * between, each.end + rest, value)
                continue
        found.append(each)
    return [
        Found(start, end, replace(value, spelling=text[start:end]))
        if value.kind != "amount" and NEUTRAL.fullmatch(text, start, end)
        else Found(start, end, value)
        for start, end, value in found
    ]
