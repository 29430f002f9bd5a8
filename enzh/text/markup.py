"""Taking a line apart: what gives it structure, what must stay as it is, and what styles words."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from enzh.text.languages import HAN, WIDE
from enzh.text.normalize import normalize

# While a line is worked on, one private-use character stands for each atom, and for each tag.
FIRST_ATOM, FIRST_TAG = 0xF0000, 0x100000
ATOMS, TAGS = "\U000f0000-\U000fffff", "\U00100000-\U0010ffff"
KEYCAP = "[0-9#*]\ufe0f?\u20e3"
PREFIX = re.compile(
    rf"\s*(?:(?:[-*+•·–]|#{{1,6}}|\(?\d{{1,3}}\)|\d{{1,3}}(?:\.\d{{1,2}})*\."
    rf"|[a-z][.)]|\[[ xX]\]|\[\^\w+\]:)\s+"
    rf"|(?:>|{KEYCAP}|\d{{1,3}}[、）]|（\d{{1,3}}）|[一二三四五六七八九十]、"
    rf"|(?:\d{{1,3}}[.)]|[-•·])(?=[{HAN}])|-(?=[A-Z]))\s*)*"
)
BLOCK_TAG = "p|div|[bh]r|li|[uod]l|d[td]|t[dhr]|table|t?head|t?body|h[1-6]|title|blockquote|option"
INLINE_TAG = re.compile(r"[abiusqvc]|em|strong|span|font|small|su[bp]|mark|del|ass")


def atom_pattern(language: str) -> re.Pattern[str]:
    """In Chinese text an address ends where the Chinese goes on."""
    letter = rf"[^\s<>\"`()\[\]{WIDE if language == 'zh' else '，。；！？）'}]"
    rest = rf"(?:{letter}|\({letter}{{0,200}}\)|\[{letter}{{0,200}}\])*(?<![.,;:!?'*_~])"
    start = r"(?<![A-Za-z0-9_.+/\\-])(?!(?<=<)/)"
    return re.compile(
        rf"[{ATOMS}{TAGS}]+|{KEYCAP}|(?<!`)(`{{1,9}})[^`].{{0,2000}}?(?<!`)\1(?!`)"
        r"|<(code|kbd|pre|tt|script|style)\b[^<>]{0,500}>.{0,2000}?</\2>|<!--.{0,2000}?-->"
        r"|<[\w+.-]{1,99}[:@][^\s<>]{1,2000}>|!\[[^\[\]]{0,500}\]\([^()]{0,2000}\)|\[\^\w{1,99}\]"
        rf"|{start}(?:[a-z]{{2,9}}://|www\.|mailto:){rest}"
        rf"|{start}(?a:[\w.+-]{{1,99}}@[\w-]+(?:\.[\w-]+)+)"
        rf"|{start}(?<![{HAN}])(?:~|\.\.?)?/(?=[A-Za-z.]){rest}"
        rf"|{start}(?:~/|\./|/(?=[a-z]+/)|[A-Z]:\\){rest}"
        rf"|\$[A-Za-z\\][^$]{{0,200}}(?<! )\$(?![\w{{])"
        rf"|(?:\$[A-Za-z_](?a:\w*)|%[A-Z_]{{2,99}}%)(?:[/\\]{rest})?"
        r"|(?<!\d)%(?:\d\$|\(\w{1,99}\))?[-+#0]?\d{0,3}(?:\.\d)?l{0,2}[sdifxru@](?![a-z])|%\d\b"
        r"|\{\{[^{}]{0,500}\}\}|\{%[^{}]{0,500}%\}|\$?\{(?a:[\w.:!,$%\[\]]{0,99})\}"
        r"|&#?\w{1,9};|\\[!-/:-@\[-`{-~nt]"
        rf"|{start}(?a:__[a-z]+__(?:\.\w+)?|[A-Za-z0-9][\w./-]{{0,99}}?_+[A-Za-z0-9]+"
        r"(?:[_./-]+[A-Za-z0-9]+)*(?:\(\))?)"
        r"|(?<![!-~])(?a:--[a-z][\w-]*|-[A-Za-z]\b|\*\.\w+)"
    )


ATOM = {language: atom_pattern(language) for language in ("en", "zh")}
BOUNDARY = rf"(?i:</?(?:html|{BLOCK_TAG})\b[^<>]{{0,500}}>)|\t"
TAG = re.compile(
    r"<(?P<slash>/?)(?P<name>[A-Za-z][\w-]{0,30})[^<>]{0,2000}>|(?P<ass>\{\\[^{}]{0,500}\})"
    r"|(?P<bracket>\[)|(?P<link>\](?:\((?:[^()]|\([^()]{0,200}\)){0,2000}\)|\[[^\[\]]{0,200}\]))"
    r"|(?P<emphasis>\*{1,3}|_{1,3}|~~)"
)


class Style(NamedTuple):
    """Markup around some words. A side is empty if it lies in another sentence."""

    start: int
    end: int
    opening: str
    closing: str


class Passage:
    """A stretch of running text: normalised, its atoms hidden and its tags taken out."""

    def __init__(self, raw: str, language: str, atoms: dict[int, str]) -> None:
        self.atoms, self.raw = atoms, raw.translate(atoms)
        pieces, pairs = self.pair_tags(raw)
        tags = {
            i: chr(FIRST_TAG + n)
            for n, i in enumerate(sorted({i for p in pairs for i in p} - {-1}))
        }
        marked = normalize("".join(tags.get(i, piece) for i, piece in enumerate(pieces)), language)
        words, places, length = list[str](), dict[str, int](), 0
        for part in filter(None, re.split(f"([{TAGS}])", marked)):
            if ord(part[0]) >= FIRST_TAG:
                places[part] = length
            elif part := part.lstrip(" " * (not words or words[-1].endswith(" "))):
                words.append(part)
                length += len(part)
        self.text = "".join(words).rstrip()
        ends = {
            i: (min(places[tag], len(self.text)), pieces[i].translate(atoms))
            for i, tag in tags.items()
        }
        self.styles = []
        for first, last in sorted(pairs, key=lambda pair: (pair[0], -pair[1])):  # the outer first
            start, opening = ends.get(first, (0, ""))
            end, closing = ends.get(last, (len(self.text), ""))
            self.styles.append(Style(start, end, opening, closing))

    def pair_tags(self, raw: str) -> tuple[list[str], list[tuple[int, int]]]:
        """Return text and tags in turn, and the indices of each pair of tags. -1 is no partner."""
        pieces, pairs, position = list[str](), list[tuple[int, int]](), 0
        stack, depths = list[tuple[str, int]](), Counter[str]()

        def leave_unpaired(name: str, index: int, opens: bool) -> None:
            if INLINE_TAG.fullmatch(name):  # its partner is on another line
                pairs.append((index, -1) if opens else (-1, index))
            elif pieces[index] != "[":  # such as <img> or <your name>
                pieces[index] = hide_atom(pieces[index].translate(self.atoms), self.atoms)

        for match in TAG.finditer(raw):
            pieces.append(raw[position : match.start()])
            position = match.end()
            name, texts, opens, closes = read_tag(match)
            if not (opens or closes):
                pieces.append(match[0])
                continue
            closes = closes and (depths[name] > 0 or not opens)
            for text in texts:
                pieces.append(text)
                if closes and depths[name]:
                    while (top := stack.pop())[0] != name:
                        depths[top[0]] -= 1
                        leave_unpaired(*top, opens=True)
                    depths[name] -= 1
                    pairs.append((top[1], len(pieces) - 1))
                elif opens:
                    stack.append((name, len(pieces) - 1))
                    depths[name] += 1
                else:
                    leave_unpaired(name, len(pieces) - 1, opens=False)
        for name, index in stack:
            leave_unpaired(name, index, opens=True)
        return [*pieces, raw[position:]], pairs


def read_tag(match: re.Match[str]) -> tuple[str, list[str], bool, bool]:
    """Its name, its parts (** is two), whether it can open a pair, and whether it can close one."""
    if match["name"]:
        return match["name"].lower(), [match[0]], not match["slash"], bool(match["slash"])
    if match["ass"]:  # a subtitle's {\i1} and {\i0}
        closes = bool(re.search(r"\\(?:[a-z]0|r)\}", match[0]))
        return "ass", [match[0]], not closes, closes
    if not match["emphasis"]:
        return "link", [match[0]], bool(match["bracket"]), bool(match["link"])
    before = match.string[match.start() - 1 : match.start()] or " "
    after = match.string[match.end() : match.end() + 1] or " "
    is_inside = (
        (before + after).isascii() and (before + after).isalnum() and len(match[0]) == 1
    )  # 2*3
    parts = [match[0]] if match[0] == "~~" else list(match[0])
    return parts[0], parts, not (after.isspace() or is_inside), not (before.isspace() or is_inside)


def hide_atom(text: str, atoms: dict[int, str]) -> str:
    atoms[code := FIRST_ATOM + len(atoms)] = text
    return chr(code)


def parse_line(line: str, language: str) -> Iterator[str | Passage]:
    """Running text, and between it what stays as it is: markers, indentation, block tags, cells."""
    line, atoms = line.removeprefix("\ufeff").rstrip(), dict[int, str]()
    prefix = PREFIX.match(line)[0]  # type: ignore[index]
    rest = ATOM[language].sub(lambda match: hide_atom(match[0], atoms), line[len(prefix) :])
    boundary = BOUNDARY + r"|\|" * rest.startswith("|")
    yield prefix
    for i, part in enumerate(
        re.split(rf"((?:(?<! ) *(?:{boundary}) *)(?:(?:{boundary}) *)*)", rest)
    ):
        yield part.translate(atoms) if i % 2 or not part else Passage(part, language, atoms)


def running_text(line: str) -> str:
    """Without its markup, for telling a line's language."""
    return TAG.sub(" ", ATOM["zh"].sub(" ", line))
