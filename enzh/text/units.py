"""The currencies and measures that a translation must not change."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# A unit's English forms, then its Chinese ones. The first of each is the one that is written, and
# # stands for the number if that does not come first. (s) is the plural's.
# The units of a group measure like things.
TABLE = """
$#, US$#, USD#, dollar(s), US dollar(s), U.S. dollar(s), USD, buck(s) | 美元, 美金, $#, US$#
yuan, RMB#, CNY#, RMB, CNY, renminbi, Chinese yuan, kuai | 元, 元人民币, 人民币, 块钱, 块
€#, EUR#, euro(s), EUR, € | 欧元, €#
£#, GBP#, pound(s) sterling, British pound(s), GBP, quid | 英镑, £#
¥#, ￥# | ¥#, ￥#
yen, JPY#, JPY, Japanese yen | 日元, 日圆
HK$#, Hong Kong dollar(s), HKD | 港元, 港币
NT$#, Taiwan dollar(s), TWD | 新台币, 台币
A$#, AU$#, Australian dollar(s), AUD | 澳元
C$#, CA$#, Canadian dollar(s), CAD | 加元
S$#, Singapore dollar(s), SGD | 新加坡元
Korean won, ₩#, KRW | 韩元
rupee(s), ₹# | 卢比
ruble(s), rouble(s), ₽# | 卢布
Swiss franc(s), CHF | 瑞士法郎
franc(s) | 法郎
baht | 泰铢
cent(s) | 美分

mile(s) | 英里
km, kilometer(s), kilometre(s) | 公里, 千米, km
meter(s), metre(s) | 米, 公尺
cm, centimeter(s), centimetre(s) | 厘米, 公分, cm
mm, millimeter(s), millimetre(s) | 毫米, mm
ft, feet, foot | 英尺
inches, inch | 英寸
nautical mile(s) | 海里
km/h, kph, kilometers per hour, kilometres per hour | 公里/小时, 千米/小时, 公里每小时, km/h
mph, miles per hour | 英里/小时, 英里每小时
square meter(s), square metre(s), sq m, m² | 平方米, 平米, m²
square kilometer(s), square kilometre(s), sq km, km² | 平方公里, 平方千米, km²
square mile(s) | 平方英里
square feet, square foot, sq ft | 平方英尺
cubic meter(s), cubic metre(s), m³ | 立方米, m³
hectare(s) | 公顷
acre(s) | 英亩
mu | 亩

ton(s), tonne(s) | 吨
kg, kilogram(s), kilos | 公斤, 千克, kg
gram(s), g | 克, g
mg, milligram(s) | 毫克, mg
jin | 斤
lb, lbs | 磅
ounce(s), oz | 盎司
liter(s), litre(s) | 升, 公升
ml, milliliter(s), millilitre(s) | 毫升, ml
gallon(s) | 加仑
kW, kilowatt(s) | 千瓦
kWh, kilowatt-hour(s), kilowatt hour(s) | 千瓦时, 度电
kcal, kilocalorie(s) | 千卡, 大卡

degree(s), ° | 度, °
°C, ℃, degree(s) Celsius, degree(s) centigrade, degree(s) C, Celsius | 摄氏度, °C, ℃
°F, ℉, degree(s) Fahrenheit, degree(s) F, Fahrenheit | 华氏度, °F, ℉

percent, %, per cent | %, ％, 百分之#
percentage point(s) | 个百分点
"""


class Unit(NamedTuple):
    en: str
    zh: str
    group: "Unit | None" = None  # the first unit of its group

    def write(self, number: str, language: str) -> str:
        form = self.en if language == "en" else self.zh
        if "#" in form:
            sign = "-" if number.startswith("-") else ""
            return sign + form.replace("#", number.removeprefix("-"))
        space = " " if language == "en" and form[0].isalpha() else ""
        return number + space + form.replace("(s)", "" if number == "1" else "s")


def read_table() -> dict[str, dict[str, Unit]]:
    units: dict[str, dict[str, Unit]] = {"en": {}, "zh": {}}
    for group in TABLE.strip().split("\n\n"):
        first = None
        for row in group.splitlines():
            english, chinese = (side.split(", ") for side in row.split(" | "))
            first = first or Unit(english[0], chinese[0])
            unit = Unit(english[0], chinese[0], first)
            forms = [form.lower().replace("(s)", s) for form in english for s in ("", "s")]
            units["en"] |= dict.fromkeys(forms, unit)
            units["zh"] |= dict.fromkeys(map(str.lower, chinese), unit)
    return units


UNITS = read_table()  # for each language, by each form in lower case


def any_of(forms: Iterable[str]) -> str:
    return f"(?i:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


# Patterns for the forms that stand before a number, and for those that follow it.
SYMBOL = {k: any_of(form[:-1] for form in units if "#" in form) for k, units in UNITS.items()}
UNIT = {k: any_of(form for form in units if "#" not in form) for k, units in UNITS.items()}
# A unit anywhere in a text. An English one is a whole word.
ANY_UNIT = {
    "en": re.compile(rf"(?<![A-Za-z])(?:{UNIT['en']}(?![A-Za-z])|{SYMBOL['en']})|[%°$]"),
    "zh": re.compile(f"{UNIT['zh']}|{SYMBOL['zh']}"),
}


def units_in(text: str, language: str) -> set[Unit | None]:
    units = UNITS[language]
    forms = (form.lower() for form in ANY_UNIT[language].findall(text))
    return {units.get(form) or units.get(f"{form}#") for form in forms}
