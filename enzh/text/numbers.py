"""Reading a number in digits or words, and writing it as the other language counts."""

import re
from decimal import Decimal

ONES = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
HAN_DIGITS = "零一二三四五六七八九"
SMALL = {
    **{word: n for n, word in enumerate(ONES + TEENS)},
    **{word: 10 * n for n, word in enumerate(TENS, 2)},
    **{digit: n for n, digit in enumerate(HAN_DIGITS)},
    **{"〇": 0, "幺": 1, "两": 2},
}
SCALES = {
    "en": {"trillion": 10**12, "billion": 10**9, "million": 10**6},
    "zh": {"万亿": 10**12, "亿": 10**8, "万": 10**4},
}
MULTIPLIERS = {
    **SCALES["en"]
    | SCALES["zh"]
    | {"hundred": 100, "thousand": 1000, "十": 10, "百": 100, "千": 1000},
    **{"k": 1000, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12},
}

DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,12})?(?!\d)"
ONE, TEN = "|".join(ONES), "|".join(TENS)
BELOW_100 = rf"(?:(?:{TEN})(?:[ -](?:{ONE}))?|{'|'.join(TEENS)}|{ONE})\b"
BELOW_1000 = (
    rf"(?:(?:{BELOW_100}|a|\d\d?)[ -]hundred\b(?: (?:and )?{BELOW_100}(?![ -]hundred))?"
    rf"|{BELOW_100})(?: point(?: (?:{ONE})\b){{1,6}}| and a half)?"
)
SCALE = r"[ -]?(?:thousand|[mb]illion|trillion)\b"
HAN_DIGIT = "[一二两三四五六七八九]"
# 千 belongs to the unit in 千米, and 百 in 百分点.
HAN_SCALE = "(?:[十万亿]|百(?!分[点之比])|千(?![米克瓦卡赫]))"
NUMBER = {
    "en": (
        rf"(?:(?:{BELOW_1000}|{DIGITS}|half a|a)(?:{SCALE}){{1,2}}(?: {BELOW_1000}{SCALE}){{0,3}}"
        rf"(?: (?:and )?(?>{BELOW_1000})(?!{SCALE}))?"
        rf"|{BELOW_1000}|{DIGITS}(?: ?(?:[bmt]n)\b|(?-i:k)\b)?)"
    ),
    "zh": (
        rf"(?:(?:(?:{DIGITS}|{HAN_DIGIT}(?:点[{HAN_DIGITS}]{{1,6}})?|(?=十))"
        rf"(?:[多余几](?=[万亿]))?(?:{HAN_SCALE}(?:[多余几](?=[万亿]))?){{1,3}}零?){{1,8}}"
        rf"(?:\d{{1,4}}(?![\d.])|{HAN_DIGIT})?|{DIGITS}|{HAN_DIGIT}|零)(?:点[{HAN_DIGITS}]{{1,6}}(?![十分刻]))?"
    ),
}


def read_digits(text: str) -> str:
    """Digits that are spelled one by one: 一九九八, "five five five"."""
    return "".join(str(SMALL.get(word, word)) for word in re.findall(r"[a-z]+|\w", text.lower()))


def read_number(text: str) -> Decimal:
    """In both languages a multiplier applies to all before it that is smaller: 三百五十|万."""
    text = re.sub(r"\b(?:and a|half a)\b", lambda m: "" if "and" in m[0] else "half", text.lower())
    terms, is_bare = list[Decimal](), False
    if short := re.search(rf"([百千万亿])(?:\d|{HAN_DIGIT})$", text):  # 两千五 is 2,500
        return read_number(text[:-1]) + int(read_digits(text[-1])) * MULTIPLIERS[short[1]] // 10
    point = rf"点([{HAN_DIGITS}]+)|point((?: (?:{ONE})\b)+)"
    for token in re.finditer(rf"{point}|{DIGITS}|[a-z]+|\w", text):
        word = token[0]
        if multiplier := MULTIPLIERS.get(word):
            factor = terms.pop() if is_bare else Decimal()
            while terms and terms[-1] < multiplier:
                factor += terms.pop()
            terms.append((factor or 1) * Decimal(multiplier))
        elif token.lastindex:
            terms.append(Decimal(f"0.{read_digits(token[token.lastindex])}"))
        elif word[0].isdecimal() or word in SMALL or word == "half":
            terms.append(
                Decimal(SMALL.get(word, "0.5" if word == "half" else word.replace(",", "")))
            )
        is_bare = bool(terms) and not multiplier and word not in "多余几"
    return sum(terms, Decimal())


def write_number(number: Decimal, language: str) -> str:
    """English counts in thousands and Chinese in ten thousands: 100 million is 1亿."""
    for name, scale in SCALES[language].items():
        if abs(number) >= scale and (100 * number / scale) % 1 == 0:
            return f"{(number / scale).normalize():f}{' ' * (language == 'en')}{name}"
    number = number.normalize() if abs(number) >= 1000 and number % 1 == 0 else number
    return f"{number:,f}" if abs(number) >= 10_000 else f"{number:f}"
