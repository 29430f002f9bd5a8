"""Chinese names of people and places, which English writes in pinyin: 王小明 is Wang Xiaoming."""

import re
from collections.abc import Iterator
from functools import cache

from enzh.text.languages import HAN_RUN
from enzh.text.placeholders import Span
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import load_jieba
from enzh.text.wordlist import lines, look_up, words_across

# Common surnames: those that begin few other words, some, and many.
PURE = "李刘赵吴徐郭郑邓曹冯彭袁潘蒋蔡吕姚崔谭廖邹薛邱尹闫郝龚邵卢汪贾肖宋孟韦"
MIXED = "王张陈杨黄周孙朱胡何林罗梁谢唐许韩曾董杜叶程苏魏丁沈姜陆范秦江侯陶黎贺顾毛孔习"
WEAK = "马高田于余任钟金石夏方白熊段雷龙史万钱严武戴莫汤"
SURNAMES = PURE + MIXED + WEAK
SURNAME = f"(?:欧阳|司马|诸葛|上官|[{SURNAMES}])"
SURNAME_READINGS = {"曾": "zeng", "沈": "shen"}
TITLES = "先生|女士|小姐|太太|夫人|老师|教授|医生|大夫|博士|经理|律师|阿姨|师傅|校长|主任|老板"
TITLED = re.compile(f"{SURNAME}(?={TITLES})")
# These spell foreign sounds: 马克思 is Marx, and not Ma Kesi.
FOREIGN = re.compile("[斯尔克姆特尼夫伯纳拉哥伦洛顿罗卡诺奥萨巴曼杰逊森茨兹纽悉塞达里普恩鲁亚加]")
NOT_PINYIN = "台北 台湾 东京 京都 大阪 横滨 丰田 旧金山 平壤 外省 大都 大城 白银 龙井 仙桃"
SPELLINGS = {"陕西": "Shaanxi", "哈尔滨": "Harbin", "乌鲁木齐": "Urumqi", "拉萨": "Lhasa"}
INITIAL = "(?:[zcs]h|[bpmfdtnlgkhjqxrzcsyw])?"
SYLLABLE = f"{INITIAL}(?:[iu]?(?:[aeo]ng|[ae]n|a[io]?|ei?|ou?)|i(?:ng|n|u)?|u[ni]?)"
PINYIN_WORD = rf"(?=[A-Z])(?i:{SYLLABLE})(?:['-]?{SYLLABLE}){{0,3}}\b"
PINYIN_WORDS = re.compile(rf"\b{PINYIN_WORD}(?: {PINYIN_WORD})?")


def pinyin(word: str) -> str:
    from pypinyin import lazy_pinyin  # slow to load, and most text has no need of it

    syllables = " ".join(lazy_pinyin(word, v_to_u=True)).replace("ü", "u")
    return re.sub(" (?=[aoe])", "'", syllables).replace(" ", "").capitalize()  # Xi'an


def is_common(word: str) -> bool:
    return bool((entry := look_up(word)) and entry.frequency > 500)


def is_place(word: str) -> bool:
    """A Chinese city or province: the word often comes with 市 or 省 behind it."""
    if word in SPELLINGS or len(word) < 2 or not (entry := look_up(word)):
        return word in SPELLINGS
    formal = sum(each.frequency for suffix in "市省" if (each := look_up(word + suffix)))
    is_chinese = word not in NOT_PINYIN.split() and len(FOREIGN.findall(word)) < len(word) - 1
    return is_chinese and not FOREIGN.match(word) and formal > max(3, entry.frequency / 70)


def is_person(word: str) -> bool:
    """Of a word that jieba takes for a person. It says so of 文明 and 黄金周 too."""
    name = re.fullmatch(f"({SURNAME})(..?)", word)
    if not name or FOREIGN.search(name[2]):
        return False
    if word[0] in PURE or not (look_up(word) or is_common(word[:2])):
        return True
    return word[0] in MIXED and len(word) > 2 and not is_common(word[:2])


def person_in_pinyin(word: str) -> str:
    cut = re.match(SURNAME, word).end()  # type: ignore[union-attr]
    surname = SURNAME_READINGS.get(word[:cut], "").capitalize() or pinyin(word[:cut])
    return f"{surname} {pinyin(word[cut:])}".strip()


def stands_alone(text: str, start: int, end: int) -> bool:
    crossing = (*words_across(text, start), *words_across(text, end))
    return not any(each.frequency > 100 and each.tag != "nr" for each in crossing)


def chinese_names(text: str) -> Iterator[Span]:
    for match in TITLED.finditer(text):
        if stands_alone(text, *match.span()):
            yield Span(*match.span(), person_in_pinyin(match[0]))
    # jieba takes two seconds to start, so ask it only if the text may hold a name.
    has_surname = any(stands_alone(text, *m.span()) for m in re.finditer(f"[{SURNAMES}]", text))
    stretches = (
        run[i : i + n] for run in HAN_RUN.findall(text) for i in range(len(run)) for n in (2, 3, 4)
    )
    if (
        not has_surname
        and not re.search("欧阳|司马|诸葛|上官", text)
        and not any(map(is_place, stretches))
    ):
        return
    start = 0
    for word, tag in load_jieba("jieba.posseg").cut(text):
        stem = re.sub("(?<=..)[市省县区镇村路街]$", "", word) if tag == "ns" else word
        if is_place(stem) or (
            stem != word and len(stem) == 2 and not is_common(stem) and not FOREIGN.search(stem)
        ):
            yield Span(start, start + len(stem), SPELLINGS.get(stem) or pinyin(stem))
        elif tag.startswith("nr") and is_person(word) and not TITLED.match(word):
            yield Span(start, start + len(word), person_in_pinyin(word))
        start += len(word)


@cache
def places_by_pinyin() -> dict[str, str]:
    words = (line.partition(" ")[0] for line in lines() if "市 " in line or "省 " in line)
    entries = [entry for word in words if is_place(word[:-1]) and (entry := look_up(word[:-1]))]
    entries.sort(key=lambda entry: entry.frequency)  # of two that sound alike, the commoner wins
    return {SPELLINGS.get(word) or pinyin(word): word for word, _, _ in entries}


@cache
def surnames_in_pinyin() -> set[str]:
    return set(map(person_in_pinyin, SURNAMES)) - {"He", "Long"}


def pinyin_names(text: str, truecaser: Truecaser) -> Iterator[Span]:
    """A place goes back into characters. A person stays in pinyin, which fits many names."""
    for match in PINYIN_WORDS.finditer(text) if not text.isupper() else ():
        words = list(re.finditer(r"\S+", match[0]))
        is_english = [len(word[0]) > 2 and word[0].lower() in truecaser.forms for word in words]
        if all(is_english) and len(words) == 1:
            continue
        if len(words) == 2 and words[0][0] in surnames_in_pinyin():
            yield Span(*match.span(), match[0])
        for word in (word for word, skip in zip(words, is_english, strict=True) if not skip):
            if len(word[0]) > 3 and word[0] in places_by_pinyin():
                start = match.start() + word.start()
                yield Span(start, start + len(word[0]), places_by_pinyin()[word[0]])
