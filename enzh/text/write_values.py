"""Writing a value as English or Chinese does."""

from dataclasses import replace
from decimal import Decimal

from enzh.text.numbers import HAN_DIGITS, ONES, write_number
from enzh.text.values import MONTHS, ORDINALS, Value


def write_date(language: str, year: int, month: int, day: int) -> str:
    if language == "zh":
        return f"{year}年" * bool(year) + f"{month}月" + f"{day}日" * bool(day)
    return MONTHS[month - 1] + f" {day}" * bool(day) + f"{',' * bool(day)} {year}" * bool(year)


def write_time(hour: int, minute: int, half: str, language: str) -> str:
    if language == "en":
        return f"{hour}{f':{minute:02}' * bool(minute or not half)} {half}".strip()
    if not half:
        return f"{hour}:{minute:02}"
    late = "中午" if hour == 12 else "下午" if hour < 6 else "晚上"
    name = late if half == "p.m." else "凌晨" if hour % 12 < 6 else "上午"
    return f"{name}{hour}点" + f"{minute}分" * bool(minute)


def write_fraction(above: int, below: int, language: str) -> str:
    if not 0 < above < below <= 10 or below == 2:
        return f"{above}/{below}"
    if language == "en":
        return f"{ONES[above]}-{ORDINALS[below - 1]}" + "s" * (above > 1)
    return f"{(HAN_DIGITS + '十')[below]}分之{HAN_DIGITS[above]}"


def write_value(value: Value, language: str) -> str:
    is_english = language == "en"
    if value.spelling:
        return value.spelling
    if value.to:
        low, high = write_value(replace(value, to=None), language), write_value(value.to, language)
        if (
            value.unit
            and value.unit == value.to.unit
            and value.unit.write("0", language)[-1].isalpha()
        ):
            low = write_number(value.number, language)
        return f"{low} to {high}" if is_english else f"{low}到{high}"
    if value.kind == "digits":
        return value.text
    if value.kind == "date":
        return write_date(language, *value.parts)
    if value.kind == "time":
        return write_time(value.parts[0], value.parts[1], value.text, language)
    if value.kind == "fraction":
        return write_fraction(value.parts[0], value.parts[1], language)
    text = write_number(value.number, language)
    if is_english and value.unit and 1000 <= abs(value.number) < 10_000:  # a year has no comma
        text = f"{Decimal(text):,f}"
    if value.kind == "ordinal":
        last = 0 if value.number % 100 in (11, 12, 13) else int(value.number % 10)
        return text + {1: "st", 2: "nd", 3: "rd"}.get(last, "th") if is_english else f"第{text}"
    text = value.unit.write(text, language) if value.unit else text
    return ("more than " if is_english else "超过") * value.is_over + text
