"""Random values, each spelled in English and in Chinese in one of the ways that people use."""

import calendar
import math
import random
import re
from decimal import Decimal

from cn2an import an2cn
from num2words import num2words

from enzh.text.languages import Pair
from enzh.text.numbers import write_number
from enzh.text.units import UNITS, Unit

# Units and currencies that Chinese writes as English does. The network is to copy any such.
FOREIGN_UNITS = "μm nm mcg μg kPa MPa psi dB Hz kHz MHz GHz mAh rpm ppm IU Mbps GB TB kJ mmHg dpi"
FOREIGN_CURRENCIES = "NZ$ R$ MX$ Z$ J$ ZAR NOK SEK PLN AED MYR ₪ ₺ ₫ ₦"
FRACTION_SIGNS = {"1/2": "½", "1/3": "⅓", "2/3": "⅔", "1/4": "¼", "3/4": "¾", "1/8": "⅛"}
CURRENCIES = {
    "kronor": "克朗", "pesos": "比索", "lira": "里拉", "dinars": "第纳尔", "dirhams": "迪拉姆",
    "shillings": "先令", "ringgit": "林吉特", "rand": "兰特", "zlotys": "兹罗提", "rupees": "卢比",
}  # fmt: skip
CONTAINERS = {"cups": "杯", "bowls": "碗", "bottles": "瓶", "spoonfuls": "勺", "buckets": "桶"}
AREAS = [
    Pair("square meters", "平方米"),
    Pair("square meters", "平米"),
    Pair("square meters", "平"),
    Pair("sq m", "平方米"),
    Pair("square feet", "平方英尺"),
    Pair("sq ft", "平方英尺"),
]


def in_characters(number: Decimal | int, rng: random.Random) -> str:
    text = re.sub("(?<![十零])二(?=[千万亿])|^二$", "两", an2cn(str(number)))
    if rng.random() < 0.3:  # 两千五 for 两千五百
        return re.sub("(?<=万.)千$|(?<=千.)百$|(?<=百.)十$", "", text)
    return text


def in_words(number: Decimal | int) -> str:
    return str(num2words(number)).replace(",", "")


def number_like(old: Decimal, rng: random.Random) -> Decimal:
    """Return a random number about as large and as round."""
    _, digits, exponent = abs(old).normalize().as_tuple()
    length = max(1, min(9, len(digits) + rng.choice([-1, 0, 0, 1])))
    shift = int(exponent) + len(digits) - length
    if old >= 1000:
        shift += rng.choice([-1, 0, 0, 1, 2])
    number = Decimal(rng.randrange(max(2, 10 ** (length - 1)), 10**length)).scaleb(shift)
    if old % 1 == 0 and old < 1000:  # a count stays whole
        return Decimal(max(2, int(number)))
    return Decimal(f"{number.normalize():f}")


def exact_number(number: Decimal, rng: random.Random) -> Pair:
    is_round = len(number.normalize().as_tuple().digits) <= 3
    english = write_number(number, "en") if number >= 10**6 else f"{number:,f}"
    in_myriads = write_number(number, "zh")
    keeps_digits = number < 10**6 and "." in in_myriads and rng.random() < 0.75
    chinese = english if keeps_digits or "," in in_myriads else in_myriads
    if "illion" in chinese:
        chinese = f"{number:,f}"
    chance = rng.random()
    if chance < 0.1:
        return Pair(f"{number:f}", f"{number:f}")
    if chance < 0.15:
        return Pair(f"{number:,f}", chinese)
    if chance < 0.25 and is_round and number % 1 == 0:
        return Pair(in_words(number), rng.choice([chinese, in_characters(number, rng)]))
    if chance < (0.5 if is_round else 0.3):
        return Pair(english, in_characters(number, rng))
    return Pair(english, chinese)


def rough_number(size: Decimal, rng: random.Random) -> Pair:
    """Return a number of about this size that says "more than" or "this or that"."""
    low = rng.randint(2, 8)
    digit, following = an2cn(low), an2cn(low + 1)
    if size < 100:
        tens = rng.choice([1, 1, 2, 3, 4, 5])
        start, first = an2cn(10 * tens), 10 * tens + low
        return rng.choice(
            [
                Pair(f"{first} or {first + 1}", f"{start}{digit}{following}"),
                Pair(f"{first} or {first + 1}", f"{start}{digit}{following}"),
                Pair(f"{10 * low} or {10 * low + 10}", f"{digit}{following}十"),
                Pair(f"more than {10 * tens}", start + rng.choice("几多")),
                Pair(f"about {10 * tens}", f"{start}来"),
            ]
        )
    name, scale = rng.choice([("百", 100), ("千", 1000), ("万", 10**4), ("百万", 10**6)])
    unit, size_of_unit = rng.choice([("万", 10**4), ("万", 10**4), ("亿", 10**8)])
    round_number = rng.choice([10, 10, 20, 30, 50, 100, 200, 300, 800, 1000, 4000])
    more = "几" if round_number < 100 and rng.random() < 0.6 else rng.choice("多多余")

    def english(number: int) -> str:
        return write_number(Decimal(number), "en") if number >= 10**6 else f"{number:,}"

    start = an2cn(round_number) if more == "几" or rng.random() < 0.5 else round_number
    return rng.choice(
        [
            Pair(
                f"{english(low * scale)} to {english((low + 1) * scale)}",
                f"{digit.replace('二', '两')}{following}{name}",
            ),
            Pair(f"more than {english(round_number * size_of_unit)}", f"{start}{more}{unit}"),
            Pair(f"more than {english(round_number * size_of_unit)}", f"{start}{more}{unit}"),
            share_of_a_scale(rng),
        ]
    )


def share_of_a_scale(rng: random.Random) -> Pair:
    scale, size = rng.choice([("million", 10**6), ("million", 10**6), ("billion", 10**9)])
    whole = rng.randint(1, 9)
    shares = {"half a": 0.5, "a quarter of a": 0.25, "three quarters of a": 0.75}
    shares[f"{in_words(whole)} and a half"] = whole + 0.5
    words, share = rng.choice(list(shares.items()))
    return Pair(f"{words} {scale}", write_number(Decimal(int(share * size)), "zh"))


def number(old: Decimal, rng: random.Random) -> Pair:
    if old > 10 and old % 1 == 0 and rng.random() < 0.15:
        return rough_number(old, rng)
    return exact_number(number_like(old, rng), rng)


def year(rng: random.Random) -> Pair:
    digits = str(rng.choice([rng.randint(1000, 2099), rng.randint(2015, 2060)]))
    spelled = "".join("〇一二三四五六七八九"[int(digit)] for digit in digits)
    return Pair(digits, spelled if rng.random() < 0.12 else digits)


def spoken_year(rng: random.Random) -> Pair:
    """Return a year as it is said: nineteen sixty-two."""
    number = rng.choice([rng.randint(1500, 1999), rng.randint(1910, 2040)])
    return Pair(num2words(number, to="year"), str(number))


def spoken_number(rng: random.Random) -> Pair:
    """Return a large number in words, such as "two million and a half"."""
    scale, size = rng.choice([("million", 10**6), ("million", 10**6), ("billion", 10**9)])
    whole, tenths = rng.choice([1, rng.randint(2, 9)]), rng.randint(1, 9)
    spellings = {
        f"{'a' if whole == 1 else in_words(whole)} {scale} and a half": 10 * whole + 5,
        f"{in_words(whole)} and a half {scale}": 10 * whole + 5,
        f"{in_words(whole)} point {in_words(tenths)} {scale}": 10 * whole + tenths,
    }
    words, in_tenths = rng.choice(list(spellings.items()))
    return Pair(words, write_number(Decimal(in_tenths * size // 10), "zh"))


def named_money(rng: random.Random) -> Pair:
    english, chinese = rng.choice(list(CURRENCIES.items()))
    digits = rng.randint(2, 99) * rng.choice([1, 10])
    return Pair(f"{digits} {english}", f"{digits}{chinese}")


def percentage(rng: random.Random) -> Pair:
    value = Decimal(rng.randint(2, 99)) if rng.random() < 0.6 else Decimal(rng.randint(1, 999)) / 10
    tenths, chance = rng.randint(1, 9), rng.random()
    if chance < 0.13:
        return Pair(f"{tenths}0%", f"{'_一两三四五六七八九'[tenths]}成")
    if chance < 0.16:
        return Pair(f"{tenths}5%", f"{'_一两三四五六七八九'[tenths]}成{rng.choice('五半')}")
    if chance < 0.3:
        return Pair(f"{value}{rng.choice(['%', ' percent'])}", f"百分之{an2cn(str(value))}")
    if chance < 0.36:
        return Pair(f"{rng.choice('--–−')}{value}%", f"-{value}%")
    if chance < 0.38:
        return Pair(f"0.{tenths}%", f"千分之{an2cn(tenths)}")
    return Pair(f"{value}{rng.choice(['%', '%', ' percent', ' per cent'])}", f"{value}%")


def fraction(rng: random.Random) -> Pair:
    parts = rng.choice([rng.randint(3, 10), rng.randint(3, 10), 12, 20])
    taken = rng.choice([count for count in range(1, parts) if math.gcd(count, parts) == 1])
    name = "quarter" if parts == 4 else num2words(parts, to="ordinal")
    words = in_words(taken) + rng.choice(" -") + name + ("s" if taken > 1 else "")
    digits, characters = f"{taken}/{parts}", f"{an2cn(parts)}分之{an2cn(taken)}"
    return Pair(digits, digits) if rng.random() < 0.2 else Pair(words, characters)


def mixed_number(rng: random.Random) -> Pair:
    whole = rng.randint(1, 12)
    part, sign = rng.choice(list(FRACTION_SIGNS.items()))
    text = rng.choice([f"{whole} {part}", f"{whole} {part}", f"{whole}{sign}", sign])
    return Pair(text, text)


def and_a_half(rng: random.Random) -> Pair:
    """Chinese puts the half after the measure word: 两杯半水."""
    count = rng.randint(2, 9)
    english, measure = rng.choice(list(CONTAINERS.items()))
    chinese = f"{in_characters(count, rng)}{measure}半"
    return Pair(f"{in_words(count)} and a half {english}", chinese)


def height(rng: random.Random) -> Pair:
    if rng.random() < 0.5:
        centimeters = rng.choice([number for number in range(11, 99) if number % 10])
        spelled = "一米" + "".join(an2cn(digit) for digit in str(centimeters))
        return Pair(f"1.{centimeters} meters", rng.choice([spelled, f"1米{centimeters}"]))
    feet, inches = rng.randint(4, 7), rng.randint(2, 11)
    spellings = [
        f"{feet}'{inches}\"",
        f"{feet} feet {inches} inches",
        f"{in_words(feet)} feet {in_words(inches)} inches",
    ]
    return Pair(rng.choice(spellings), f"{feet}英尺{inches}英寸")


def area(rng: random.Random) -> Pair:
    size = rng.choice([rng.randint(12, 200), rng.randrange(200, 3000, 50)])
    english, chinese = rng.choice(AREAS)
    return Pair(f"{size:,} {english}", f"{rng.choice([size, an2cn(size)])}{chinese}")


def ratio(mark: str, rng: random.Random) -> Pair:
    """Return two numbers with `mark` between them, or "to": a ratio has 3:1, and a score 3-1."""
    first = rng.choice([rng.randint(2, 9), rng.randint(2, 25)])
    second = rng.randint(1, first - 1)
    if rng.random() < 0.4:
        return Pair(f"{in_words(first)} to {in_words(second)}", f"{an2cn(first)}比{an2cn(second)}")
    return Pair(f"{first}{mark}{second}", f"{first}比{second}")


def decade_of_life(rng: random.Random) -> Pair:
    tens = rng.randrange(20, 90, 10)
    english = rng.choice([f"{tens}s", in_words(tens).removesuffix("y") + "ies"])
    if rng.random() < 0.3:
        return Pair(f"early {english}", f"{an2cn(tens)}岁出头")
    return Pair(english, f"{an2cn(tens)}多岁")


def generation(rng: random.Random) -> Pair:
    start = rng.randrange(1950, 2010, 10)
    digits = str(start)[2:]
    characters = "".join(an2cn(digit) for digit in digits)
    return Pair(f"born in the {start}s", rng.choice([digits, digits, characters]) + "后")


def temperature(rng: random.Random) -> Pair:
    low, tenth = (
        rng.choice([rng.randint(2, 41), rng.randint(2, 12), rng.randint(35, 41)]),
        rng.randint(1, 9),
    )
    high = low + rng.randint(1, 15)
    first, second = rng.choice([(low, high), (an2cn(low), an2cn(high))])
    return rng.choice(
        [
            Pair(f"{low}.{tenth} degrees", f"{low}.{tenth}度"),
            Pair(f"{low}.{tenth} degrees", f"{low}.{tenth}度"),
            Pair(f"{low}.{tenth} degrees", f"{low}度{tenth}"),
            Pair(f"{low}.{tenth} degrees", f"{an2cn(low)}度{an2cn(tenth)}"),
            Pair(f"-{low} degrees", f"零下{first}度"),
            Pair(f"{low} degrees below zero", f"零下{first}度"),
            Pair(f"-{low} to -{high} degrees", f"零下{first}{rng.choice('到至')}{second}度"),
            Pair(f"{low} to {high} degrees", f"{first}{rng.choice('到至')}{second}度"),
            Pair(f"-{low}°C", f"-{low}°C"),
        ]
    )


def foreign_amount(old: Decimal, is_money: bool, rng: random.Random) -> Pair:
    digits = f"{number_like(old, rng):,f}"
    if is_money:
        currency = rng.choice(FOREIGN_CURRENCIES.split())
        text = f"{currency} {digits}" if currency.isalpha() else currency + digits
        return Pair(text, text)
    made_up = "".join(rng.choices("kmnpcdgvlsKMGWVHJPB", k=rng.randint(2, 3)))
    text = f"{digits} {rng.choice([made_up, rng.choice(FOREIGN_UNITS.split())])}"
    return Pair(text, text)


def amount(old: Decimal, unit: Unit, rng: random.Random) -> Pair:
    if unit.zh == "%":
        return percentage(rng)
    if unit.zh in ("度", "摄氏度"):
        return temperature(rng)
    is_money = unit.group is not None and unit.group.zh == "美元"
    if old < 10**6 and rng.random() < (0.08 if is_money else 0.25):
        return foreign_amount(old, is_money, rng)
    if rng.random() < 0.4:
        unit = rng.choice([u for u in UNITS["en"].values() if u.group == unit.group])
    whole, cents = rng.randint(1, 99), rng.randint(1, 99)
    chance = rng.random()
    if chance < 0.03:
        english, chinese = f".{cents}".rstrip("0"), f"0.{cents}".rstrip("0")
    elif chance < 0.045 and is_money:
        unit = UNITS["en"]["€#"]
        english, chinese = f"{whole},{cents:02}", f"{whole}.{cents:02}"
    else:
        english, chinese = number(old, rng)
    if "#" in unit.en and not english[0].isdecimal() and english[0] != ".":
        english, chinese = exact_number(number_like(old, rng), rng)
        if not english[0].isdecimal():
            english = chinese = str(whole)
    return Pair(unit.write(english, "en"), unit.write(chinese, "zh"))


def date(has_year: bool, has_day: bool, rng: random.Random) -> Pair:
    month, day, years = rng.randint(1, 12), rng.randint(1, 30), year(rng)
    name, nth = calendar.month_name[month], num2words(day, to="ordinal_num")
    spell = an2cn if not years.zh.isdecimal() else str
    english, chinese = name, f"{spell(month)}月"
    if has_day:
        usual = f"{name} {day}"
        english = rng.choice([usual, usual, usual, f"{day} {name}", f"{name} {nth}"])
        chinese += f"{spell(day)}{rng.choice('日日日号')}"
    if has_year:
        comma = "," if has_day and english.startswith(name) else ""
        english, chinese = f"{english}{comma} {years.en}", f"{years.zh}年{chinese}"
    return Pair(english, chinese)


def time_of_day(rng: random.Random) -> Pair:
    hour = rng.randint(1, 11)
    minute = rng.choice([0, 30, 15, 45, rng.randrange(5, 60, 5), rng.randrange(1, 60)])
    spell = rng.choice([str, lambda number: in_characters(number, rng)])
    minutes = f"{minute:02}" if spell is str else "零" * (minute < 10) + an2cn(minute)
    chinese = f"{spell(hour)}点" + (f"{minutes}分" if minute else "")
    if minute in (15, 30, 45) and rng.random() < 0.5:
        chinese = f"{spell(hour)}点" + {15: "一刻", 30: "半", 45: "三刻"}[minute]
    chance = rng.random()
    if chance < 0.3 and minute and minute % 5 == 0:
        distance = min(minute, 60 - minute)
        words = {15: "a quarter", 30: "half"}.get(distance) or in_words(distance)
        if minute <= 30:
            return Pair(f"{words} past {in_words(hour)}", chinese)
        if rng.random() < 0.25:
            before = "一刻" if distance == 15 else f"{an2cn(distance)}分"
            then = f"{in_characters(hour + 1, rng)}点"
            chinese = rng.choice([f"差{before}{then}", f"{then}差{before}"])
        return Pair(f"{words} to {in_words(hour + 1)}", chinese)
    if chance < 0.55:
        return Pair(f"{hour}:{minute:02}" if minute else f"{hour} o'clock", chinese)
    clock = f"{hour}:{minute:02}" if minute else str(hour)
    if rng.random() < 0.4:
        half = "凌晨" if hour < 6 else rng.choice(["上午", "早上"])
        return Pair(f"{clock} {rng.choice(['a.m.', 'a.m.', 'am', 'AM'])}", half + chinese)
    half = "下午" if hour < 6 else "晚上"
    return Pair(f"{clock} {rng.choice(['p.m.', 'p.m.', 'pm', 'PM'])}", half + chinese)


def range_of_hours(rng: random.Random) -> Pair:
    spell = rng.choice([str, lambda number: in_characters(number, rng)])
    am, pm = rng.choice([("a.m.", "p.m."), ("am", "pm"), ("AM", "PM")])

    def time(hour: int) -> Pair:
        is_half_past = rng.random() < 0.25
        english = f"{hour % 12}{':30' * is_half_past} {am if hour < 12 else pm}"
        half = rng.choice(["上午", "早上"]) if hour < 12 else "下午" if hour < 18 else "晚上"
        return Pair(english, f"{half}{spell(hour % 12)}点{'半' * is_half_past}")

    start, end = map(time, sorted(rng.sample([*range(6, 12), *range(13, 24)], 2)))
    return Pair(f"{start.en} to {end.en}", start.zh + rng.choice("到至") + end.zh)


def range_of_days(rng: random.Random) -> Pair:
    month, (first, last) = rng.randint(1, 12), sorted(rng.sample(range(1, 29), 2))
    name, day = calendar.month_name[month], rng.choice("日号")
    english = rng.choice([f"{name} {first} to {last}", f"{first} to {last} {name}"])
    return Pair(english, f"{month}月{first}{day}{rng.choice('到至')}{last}{day}")


def duration(rng: random.Random) -> Pair:
    count = rng.choice([rng.randint(2, 9), rng.randint(2, 23)])
    units = {"hours": "个半小时", "months": "个半月", "years": "年半", "days": "天半"}
    english, chinese = rng.choice([*units.items(), ("hours", "个半小时"), ("weeks", "个半星期")])
    words = f"{in_words(count)} and a half"
    return Pair(f"{words} {english}", in_characters(count, rng) + chinese)


def discount(rng: random.Random) -> Pair:
    """Chinese names the tenths that are paid, and English the share that is not."""
    paid = rng.choice([rng.randrange(10, 100, 10), rng.randrange(50, 100, 5), 88, 68, 98])
    tenths, rest = divmod(paid, 10)
    digits = f"{tenths}{rng.choice(['', '.'])}{rest}" if rest else str(tenths)
    characters = an2cn(tenths) + (an2cn(rest) if rest else "")
    return Pair(f"{100 - paid}%", rng.choice([characters, characters, digits]) + "折")


def digit_string(rng: random.Random) -> Pair:
    shape = rng.choice(["0##", "00#", "###-####", "1##########", "### #### ####", "#.#.##", "####"])
    text = re.sub("#", lambda _: str(rng.randrange(10)), shape)
    return Pair(text, text)
