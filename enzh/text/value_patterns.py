r"""The spellings of values that values.py has a rule for.

They are matched in any letter case, and \w and \d are ASCII, so a Chinese character ends a word.
"""

from enzh.text.languages import HAN
from enzh.text.numbers import (
    BELOW_100,
    BELOW_10000,
    DIGITS,
    HAN_DIGIT,
    HAN_DIGITS,
    IN_CHARACTERS,
    IN_DIGITS,
    IN_MYRIADS,
    IN_WORDS,
    MONTHS,
    ONE,
    ORDINALS,
    SCALE,
    TEENS,
    TEN,
)
from enzh.text.units import SYMBOL, UNIT

# In either language

START = r"(?<!\w)(?<!\d[.,:/])(?<![a-z]-)"  # not inside a word or a number
END = r"(?!\w|[.,:/]\d)"
MINUS = r"(?<![\w%°)\]\-–.,百千万亿])(?<!\d )[-−–]"  # and not a dash between two things
TO = r" ?(?:[-–—~～到至]|to|through) ?"
NUMERALS = f"〇两十百千万亿几数{HAN_DIGITS}"
ANY_NUMBER = rf"[\d.{NUMERALS}]{{1,20}}"

PHONE_NUMBER = (
    r"\+\d{1,3}(?:[ -]\d+){2,6}|\(\d{2,4}\) ?\d{3,4}[ -]?\d{3,4}"
    rf"|{START}(?!\d+0-\d+00\b)\d{{3}}(?:[ -]\d{{4,8}}| \d{{3}}){{1,5}}{END}(?![万亿]|{SCALE})"
)
SPACED_DIGITS = (
    rf"{START}\d{{1,3}}(?: \d{{3}})+(?:[.,]\d+)?{END}"  # 25 000 may be one number or two
)
VERSION_OR_DATE = rf"{START}\d{{1,9}}(?P<mark>[-/:.])\d{{1,9}}(?:(?P=mark)\d{{1,9}}){{1,11}}(?!\d)"
LONG_RUN = rf"{START}(?:0\d+|\d{{7,}}(?<!000)|\d{{16,}})(?![.,]?\d|[月日点时])"
FRACTION_SIGNS = "¼-¾⅐-⅞"  # two ranges for a character class: ¼, ½, ⅔ and the like
# 1 1/2, 1½ or ½. Before a space the whole part is short: "in 2019 3/4 of them" has none.
MIXED_NUMBER = rf"{START}(?:\d\d? [1-7]/(?:[2348]|16){END}|(?:\d+|\d\d? )?[{FRACTION_SIGNS}])"
CLOCK_TIME = rf"{START}(?:[01]?\d|2[0-4]):[0-5]\d{END}"
UNKNOWN_UNIT = (
    rf"{START}{DIGITS} ?(?-i:[kMGTmµμnp]?(?:Hz|Pa|Wh|Ah|mol|Ω)|[kMG]bps|[kMGmµμ][WVAJ]|[KMGTPd]B"
    r"|[µμn][gmsl]|mcg|pp[mb]|rpm|psi|dpi|IU|mmHg)(?:/\w{1,3})?(?!\w)"
)
UNKNOWN_CURRENCY = rf"(?<!\w)(?-i:[A-Z]{{1,3}}\$|[₪₺₫₦₴]){DIGITS}{END}(?!{SCALE}|[万亿])"
# In 零下五到十度 the sign holds for both ends, and in "-5 to 10" for the first.
NEGATIVE_RANGE = rf"(?:零下|负|{MINUS}|minus ){ANY_NUMBER}度?{TO}{ANY_NUMBER} ?(?:摄氏)?[度℃°%]?"
RANGE_START = rf"\d(?:st|nd|rd|th)?{TO}$"  # before the second end
DECADE = (
    rf"\d{{3}}0'?s\b|(?:{ANY_NUMBER}世纪)?{ANY_NUMBER}(?:{TO}{ANY_NUMBER})?年代"
    rf"|{START}\d0后"  # 80后 is one born in the 1980s
)
# The second end of a range, whose scale the first may share.
SCALED_END = (
    rf"(?:{TO}| and | or |或)[$€£]?(?P<number>{DIGITS}|[两十百千{HAN_DIGITS}]+|{BELOW_100})"
    rf"(?P<scale>{SCALE}|(?<=\d)(?:[kmb]|[bmt]n)\b|[百千]?[万亿]+)"
)

# In English

SHORT_MONTHS = "|".join(month[:3] for month in MONTHS)
MONTH = rf"\b(?P<month>(?-i:{'|'.join(MONTHS)}|(?:{SHORT_MONTHS}|Sept)\b))\.?"
DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
YEAR = rf",? (?P<year>[12]\d{{3}}){END}"
MONTH_DAY_YEAR = rf"{MONTH} (?:the )?{DAY}{YEAR}"
DAY_MONTH = rf"{START}(?:the )?{DAY} (?:of )?{MONTH}(?<!\.)(?:{YEAR}|\b(?!\.? \d))"
MONTH_YEAR = rf"(?<!\d )(?<!\d[a-z]{{2}} ){MONTH}(?: of)?{YEAR}"
# "In May 20 people died" has no date, so a bare day needs a sign after it or before it.
MONTH_DAY = rf"{MONTH} (?:the )?{DAY}{END}(?:(?<=[a-z])|(?=[.,;:!?)]|$| (?:at|and|in)\b))"
ON_MONTH_DAY = rf"(?<=\bon ){MONTH} {DAY}{END}"
# A last dot may also end the sentence, so it stays in the text unless more follows.
ENGLISH_TIME = (
    rf"{START}(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))? ?"
    r"(?P<half>[ap]\.m\b(?:\.(?= ?\S))?|[ap]m\b)"
)
ORDINAL = rf"{START}(?P<number>\d{{1,9}})(?:st|nd|rd|th)\b"
ENGLISH_MONEY = (
    rf"(?P<sign>{MINUS})?(?<!\w)(?P<symbol>{SYMBOL['en']} ?)(?P<late_sign>-)?"
    rf"(?P<number>{DIGITS}(?:{SCALE}| ?(?:[kmb]|[bmt]n|[mb]ln)\b)?){END}(?: dollars\b)?"
)
EUROS_AND_CENTS = rf"€ ?(?P<number>\d{{1,6}},\d\d){END}"
ENGLISH_UNIT = rf"(?:[ -]?(?P<unit>{UNIT['en']})(?![\w'/²³])|{END}(?! (?:thousands|[mb]illions)))"
ENGLISH_DIGITS = (
    rf"(?P<sign>{MINUS})?{START}(?P<number>(?>{IN_DIGITS}))"
    rf"{ENGLISH_UNIT}"
)
ENGLISH_WORDS = rf"(?<![\w-])(?P<number>(?>{IN_WORDS})){ENGLISH_UNIT}"
DIGITS_AND_LETTERS = rf"{START}{DIGITS}(?!s\b)[a-z]{{1,2}}\b"  # 4k, 100m
# Two numbers in a row may be a year or a time: "nineteen eighty", "ten to five".
NUMBER_WORD = rf"(?:{ONE}|{TEN}|{'|'.join(TEENS)}|hundred|thousand|[mb]illion|oh)\b"
JOINER = "(?:[ -]| to | past | point |(?<=sand|lion), |(?<=dred) and )"
WORDS_IN_A_ROW = rf"\b(?>{IN_WORDS})(?:{JOINER}{NUMBER_WORD})+(?: \w+)?"
# So may an ordinal be a fraction, or seconds: "thirty-second".
FRACTION_WORD = rf"(?:half|quarter|{'|'.join(ORDINALS)}|\w+tieth|hundredth|thousandth)s?\b"
FRACTION = (
    rf"\b{IN_WORDS}(?: and a| and)?[ -]{FRACTION_WORD}(?:(?: a)?{SCALE})?"
    rf"|\b\d+ and a half(?:{SCALE})?|\b{FRACTION_WORD}(?: of)? {IN_WORDS}(?: \w+)?"
)
PART_OF_SCALE = (
    r"(?<!and )\b(?P<part>half|(?:a )?quarter|three[ -]quarters)(?: of)? a (?P<scale>[mb]illion)\b"
)
SPOKEN_TIME = (
    r"(?:(?<=\bat )|(?<=\bit's )|(?<=\bit is ))"
    r"(?P<minutes>five|ten|twenty(?:[ -]five)?|(?:a )?quarter|half) (?P<side>to|past) "
    rf"(?P<hour>{ONE}|ten|eleven|twelve)(?=[.,;!?]|$| (?:in the|on|every|this|today|tomorrow)\b)"
)

# In Chinese

# After a weekday's first characters no number starts: 星期三十点 has no thirty.
HAN_START = rf"{START}(?<![{NUMERALS}点周])(?<!星期)(?<!礼拜)(?<!分之)"
# After a number, these change its value: 十几, 四个半, 八折, 三成, 一百兆.
HAN_END = rf"(?![{NUMERALS}\d点折成兆]|[.,:/]\d|[多余来][万亿]|个?半|分之)"
# Between two numbers whose units end alike, a dash is no sign: 3天-5天, 800元-2万元.
RANGE_DASH = rf"(?:(?<=\d.)|(?<=\d..))(?<=(?P<end>[{HAN}])).[\d.,]{{1,20}}.?(?P=end)"
HAN_SIGN = rf"(?P<sign>(?!{RANGE_DASH}){MINUS}|零下)?"
HAN_UNIT = (  # 块 is money or a piece. A digit after a unit may be tenths, as in 一米八.
    rf"(?: ?(?!块[^钱，。！？])(?P<unit>{UNIT['zh']})"
    rf"(?![A-Za-z/半]|(?<=[块元米度])[\d{HAN_DIGITS}])"
    rf"|{HAN_END}(?![A-Za-z]| ?[块元米度][\d半{HAN_DIGITS}]))"
)
# Before what may be a unit; or, if it is like a year, before what may be a scale.
BEFORE_MEASURE = rf"{START}(?<!\d，)(?:{DIGITS}(?={UNIT['zh']})|[12]\d{{3}}(?<!00)(?=[十百千万亿]))"
OR_MORE = r"(?:(?<=[0十百千万亿])[多余])?"
NOT_TENTHS = rf"(?<![\d{NUMERALS}][块元米度])"  # the 8 of 12度8 is no number of its own
CHINESE_DIGITS = rf"{HAN_SIGN}{HAN_START}{NOT_TENTHS}(?P<number>{IN_MYRIADS}){OR_MORE}{HAN_UNIT}"
# A last 两 is a weight, and a last 一 may mean "each".
LAST_CHARACTER = rf"(?<=[{NUMERALS}])(?<!两)(?:(?<!一)|(?![{HAN}]))"
CHINESE_WORDS = (
    rf"{HAN_SIGN}{HAN_START}(?P<number>{IN_CHARACTERS}){LAST_CHARACTER}{OR_MORE}{HAN_UNIT}"
)
CHINESE_MONEY = (
    rf"{HAN_SIGN}(?<!\w)(?P<symbol>{SYMBOL['zh']})(?<!之)(?P<number>{IN_MYRIADS}){HAN_END}"
)
PERCENTAGE = (
    rf"(?P<symbol>百分之)(?P<number>{DIGITS}|(?:{BELOW_10000}|零)(?:点[{HAN_DIGITS}]+)?)(?<![之两])"
    rf"{HAN_END}(?!{TO}{ANY_NUMBER})"
)
HAN_YEAR = rf"(?P<year>[12]\d{{3}}|[一二][〇{HAN_DIGITS}]{{3}})年"
DECIMAL_IN_WORDS = (  # without a unit, 三点五 may be a time
    rf"{HAN_SIGN}{HAN_START}(?P<number>(?:{BELOW_10000}|零)点[{HAN_DIGITS}]{{1,4}}[万亿]?)"
    rf"(?P<unit>{UNIT['zh']})"
)
HAN_MONTH = r"(?P<month>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九])月"
HAN_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9]|三十一?|二?十?[一二三四五六七八九]|二?十)[日号]"
CHINESE_DATE = rf"{HAN_START}(?:{HAN_YEAR})?{HAN_MONTH}{HAN_DAY}"
CHINESE_MONTH = rf"{HAN_START}(?:{HAN_YEAR}|(?=\d)){HAN_MONTH}份?(?![\d{NUMERALS}])"
CHINESE_YEAR = rf"{HAN_START}{HAN_YEAR}(?<!00年)"  # 2000年 may be a span of time
HOUR = rf"(?P<hour>\d\d?|十[一二]?|{HAN_DIGIT})"
MINUTE = rf"半|[一三]刻|\d\d分?|\d分|[二三四五]十{HAN_DIGIT}?分?|十{HAN_DIGIT}分?|零{HAN_DIGIT}分"
UNIT_AND_TENTHS = (
    rf"{HAN_START}(?P<number>\d{{1,4}}|{BELOW_10000})(?P<unit>[块米度])"
    r"(?P<tenths>[1-9一二三四五六七八九])(?=[，。！？；了的]|$|左右)"
)
# 早上一点 may be "a bit"; and without a half of the day, 三点十分 may be "three points, very".
TIME_OF_DAY = (
    rf"(?P<half>凌晨|清晨|早上|早晨|[上中下]午|傍晚|晚上|晚间)(?!一点[^半钟\d{NUMERALS}]){HOUR}"
    rf"(?:点|时(?=\d)|(?=[:：]\d\d))(?P<minute>[:：]\d\d|{MINUTE}|十分|钟?)(?![\d{NUMERALS}差过])"
)
BARE_TIME = rf"{HAN_START}{HOUR}点(?P<minute>{MINUTE})(?<=[半刻分])(?![点之])"
HOUR_OF_RANGE = (  # 两点 alone may be "two points", but not in 两点到四点
    rf"(?:(?<=[点半分钟][到至])|{HAN_START}(?<!第)(?=..?点钟?[到至][\d{NUMERALS}]{{1,2}}点))"
    rf"{HOUR}点(?P<minute>钟?)(?![\d{NUMERALS}半])"
)
DISCOUNT = (
    r"(?:打了?个?|(?<![\d.一二三四五六七八九十])(?=.{1,3}折(?:优惠|出售|销售)))"
    r"(?P<paid>[一二三四五六七八九]{1,2}|[1-9]\.?[1-9]?)折"
)
TWO_NEIGHBOURS = (
    rf"{HAN_START}(?<!第)(?P<tens>[二三四五六七八九]?十)(?P<ones>一二|二三|三四|四五|五六|六七|七八|八九)"
    r"(?=[岁个人名天年次米度]|分钟|小时|公[斤里])"
)
AND_A_HALF = rf"{HAN_START}(?<!第)(?P<whole>\d\d?|{BELOW_10000})个半(?P<span>小时|钟头|月|星期)"
WIDE_COMMA = r"[$￥¥€£]?\d{1,3}(?:，\d{3})+(?!\d)[.\d]*[万亿]?"  # one number, or a list
NAMED_CURRENCY = (
    rf"(?:(?<!人民)币|[美日欧]元|美金){ANY_NUMBER}(?:点{ANY_NUMBER})?元"  # this 元 is no yuan
)
