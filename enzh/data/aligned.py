"""Two-file corpora: one file for each language, aligned line by line or talk by talk."""

import html
import re
from collections import defaultdict

from enzh.data.reading import File, name_parts, read_lines
from enzh.data.tables import LANGUAGE_NAMES
from enzh.errors import UserError
from enzh.text.languages import Pair, language_of


def find_partners(files: list[File]) -> dict[str, tuple[File, File]]:
    """Map files whose names differ only in `en` and `zh` to that (English, Chinese) couple."""
    groups: dict[tuple[str, ...], dict[str, File]] = defaultdict(dict)
    for file in files:
        parts = name_parts(file)
        for i, part in enumerate(parts):
            if part in LANGUAGE_NAMES:
                key = (str(file.parent), *parts[:i], "*", *parts[i + 1 :])
                groups[key][LANGUAGE_NAMES[part]] = file
    couples = [(group["en"], group["zh"]) for group in groups.values() if len(group) == 2]
    return {str(file): couple for couple in couples for file in couple}


def talks_in_xml(lines: list[str]) -> dict[str, list[str]]:
    """Not an XML parser's job: WIT3's files hold bare ampersands."""
    parts = re.split(r'<doc [^>]*?docid="([^"]*)"', "\n".join(lines))
    return {
        talk: [html.unescape(line) for line in re.findall(r"<seg\b[^>]*>([^\n]*?)</seg>", body)]
        for talk, body in zip(["", *parts[1::2]], parts[::2], strict=True)
    }


def talks_in_tags(lines: list[str]) -> dict[str, list[str]]:
    """In WIT3's train.tags files, a line that starts with < is about the talk."""
    marker = "<talkid" if any("<talkid" in line for line in lines) else "<url"
    talks, talk = defaultdict(list), ""
    for line in map(str.strip, lines):
        if line.startswith(marker):
            talk = line
        elif not line.startswith("<"):
            talks[talk].append(line)
    return talks


def read_aligned(english: File, chinese: File, encoding: str) -> tuple[list[Pair], int]:
    """Return the pairs, and how many lines had to be left out for want of a partner."""
    en_lines, zh_lines = files = read_lines(english, encoding), read_lines(chinese, encoding)
    if [language_of(" ".join(lines[:200])[:10_000]) for lines in files] == ["zh", "en"]:
        raise UserError(f"{english} holds Chinese and {chinese} English; swap their names")
    parts = name_parts(english)
    if parts[-1] == "xml" or "tags" in parts:
        # Pair talk by talk, so that a talk with a missing line spoils no other.
        en, zh = map(talks_in_xml if parts[-1] == "xml" else talks_in_tags, files)
        whole = [talk for talk in en if len(en[talk]) == len(zh.get(talk, []))]
        pairs = [pair for talk in whole for pair in map(Pair, en[talk], zh.get(talk, []))]
        return pairs, sum(map(len, en.values())) - len(pairs)
    longer, shorter = sorted(files, key=len, reverse=True)
    if any(map(str.strip, longer[len(shorter) :])):  # blank lines at the end shift nothing
        raise UserError(
            f"{english} has {len(en_lines)} lines but {chinese} has {len(zh_lines)}; "
            "aligned files need one line for each sentence in both"
        )
    return list(map(Pair, en_lines, zh_lines)), 0
