"""Markup and documents keep their form, whatever a network writes."""

import random
import re
from pathlib import Path

import numpy as np
import pysubs2
import pytest
from conftest import call, failure
from markdown_it import MarkdownIt

from enzh import Translator, UserError, translate
from enzh.decoding import documents
from enzh.decoding.alignment import place_styles
from enzh.decoding.documents import Block, read_document
from enzh.text.languages import HAN_RUN, direction_of
from enzh.text.markup import Style
from enzh.text.wrapping import columns

WORDS = {
    "en": ["we drink tea", "they read books", "in the park", "today"],
    "zh": ["我们喝茶", "他们看书", "在公园", "今天"],
}
ATOMS = ["`a. B`", "%s", "%1$d", "{name}", "https://a.org/b_(c)", "$HOME/.rc", "\U00100001"]
STYLES = ["**{}**", "*{}*", "<b>{}</b>", "[{}](a/b.md)", '<a href="x. Y">{}</a>', "{}"]
MARKERS = ["", "", "1. ", "2) ", "## ", "  - ", "> ", "> - [ ] "]


@pytest.fixture(scope="module")
def translator(bilingual):
    return Translator.load(bilingual)


def structure(markdown):
    tokens = MarkdownIt().enable("table").parse(markdown)
    flat = [each for token in tokens for each in token.children or [token]]
    shown = ("code_inline", "html_inline", "fence", "code_block")
    kept = [each for each in flat if each.type not in ("text", "softbreak")]
    return sorted((t.type, str(t.attrs), t.content * (t.type in shown)) for t in kept)


@pytest.mark.parametrize("language", WORDS)
def test_marked_up_lines_keep_their_structure(translator, language):
    rng, lines = random.Random(0), []
    for _ in range(100):
        parts = [rng.choice(STYLES).format(words) for words in rng.sample(WORDS[language], 3)]
        parts += rng.sample(ATOMS, rng.randrange(6))
        rng.shuffle(parts)
        lines.append(rng.choice(MARKERS) + " ".join(parts))
    direction = "en-zh" if language == "en" else "zh-en"
    for line, output in zip(lines, translator.translate(lines, direction), strict=True):
        assert structure(output) == structure(line), (line, output)
        assert all(output.count(atom) == line.count(atom) for atom in ATOMS), (line, output)
        assert output.startswith(max(filter(line.startswith, MARKERS), key=len))


def test_a_style_goes_where_the_attention_is():
    alignment = np.eye(3)[[2, 0, 1]].repeat([1, 2, 1], axis=1)  # 甲 reads c, 乙 a, and 丙 b
    assert place_styles((Style(1, 3, "*", "*"),), "abbc", "甲乙丙", alignment) == [(2, 3)]


@pytest.mark.parametrize(
    ("text", "pair"),
    [("他说：“我们喝茶。他们看书。”", '""'), ("(We drink tea. They read.)", "（）")],
)
def test_quotes_and_brackets_balance_across_sentences(translator, text, pair):
    output = translator.translate(text)
    assert "".join(re.findall('["“”()（）]', output)) == pair and output.endswith(pair[1])


def test_a_quoted_word_does_not_decide_the_direction():
    assert direction_of("What does 不好意思 mean?") == "en-zh"
    assert direction_of("the是什么意思？") == "zh-en"


def blocks(name, content):
    Path(name).write_text(content, "utf-8")
    parts = read_document(Path(name), "utf-8", 1000)
    return [part.text for part in parts if isinstance(part, Block)]


MAIL = """Dear Tom,

We drink tea in the park today, and they read
books there. They like music, and so do we.
We are late.

  - we read the letters that they like to read
    in the park
  - tea

> They drink tea in the park and they read all
> day.

We drink tea in the park with all of them today.
They read books in the park with all of us too.

Best,
Ann
"""
MARKDOWN = """---
title: We drink tea
---
We drink tea
============

They read
books in the [park][] and [Tea], like `[tea]`.\\
We drink tea.

> [!NOTE]
> 1. We drink
>    tea.

    We drink tea.

```text
We drink tea.
```

| We drink tea. |
|---|
| They read books. |

[park]: https://a.org/park "We drink tea."
[tea]: tea.md
"""
SUBTITLES = {
    "a.srt": "1\n00:00:01,000 --> 00:00:02,500 X1:5\nWe drink\ntea.\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n- They read books.\n- <i>We drink tea.</i>\n",
    "a.vtt": "WEBVTT\n\nNOTE we drink\n\ntea\n00:01.000 --> 00:02.500 align:start\n"
    "We drink\ntea.\n\n00:03.000 --> 00:04.000\n- They read books.\n- <i>We drink tea.</i>\n",
    "a.ass": "[Script Info]\nTitle: tea\n\n[V4+ Styles]\n\n[Events]\n"
    "Dialogue: 0,0:00:01.00,0:00:02.50,Default,Tom,0,0,0,,We drink\\Ntea.\n"
    "Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,- They read books.\\N- {\\i1}We drink tea.{\\i0}\n",  # noqa: E501
}


def test_wrapped_lines_are_one_paragraph_and_others_are_not(translator):
    assert [len(text.split()) for text in blocks("a.txt", MAIL)] == [2, 22, 12, 1, 11, 11, 11, 1, 1]
    output = translator.translate_document("a.txt")
    assert (
        output.count("\n\n") == 5 and max(map(columns, output.split("\n\n")[1].splitlines())) <= 48
    )
    assert output.count("\n  - ") == 2 and "\n> " in output


def test_only_the_prose_of_markdown_is_translated(translator):
    assert len(blocks("a.md", MARKDOWN)) == 4
    output = translator.translate_document("a.md")
    assert structure(output) == structure(MARKDOWN)
    assert output.startswith("---\ntitle: We drink tea\n---\n我们")
    assert output.endswith(MARKDOWN[MARKDOWN.index("\n    We drink") :])


@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_keep_all_but_their_words(translator, name):
    assert blocks(name, SUBTITLES[name])[:2] == ["We drink tea.", "- They read books."]
    call(translate, "--do_translate", "--document", name, "--output", f"zh{name}")
    before, after = pysubs2.load(name), pysubs2.load(f"zh{name}")
    assert [(e.start, e.end, e.name) for e in after] == [(e.start, e.end, e.name) for e in before]
    assert all(HAN_RUN.search(e.plaintext) and not re.search("[a-z]", e.plaintext) for e in after)
    timings = [line for line in SUBTITLES[name].splitlines() if "-->" in line]
    assert set(timings) <= set(Path(f"zh{name}").read_text("utf-8").splitlines())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_document_as_windows_saves_it(translator, encoding):
    Path("a.srt").write_text(SUBTITLES["a.srt"], "utf-8")
    Path("B.SRT").write_text(SUBTITLES["a.srt"], encoding, newline="\r\n")
    output = translator.translate_document("B.SRT", encoding=encoding.removesuffix("-sig"))
    assert output == translator.translate_document("a.srt")


@pytest.mark.parametrize("seed", range(20))
def test_any_mixture_of_lines_loses_no_word(seed):
    rng = random.Random(seed)
    lines = "\n".join([MAIL, MARKDOWN.replace("[", "("), *SUBTITLES.values()]).splitlines()
    lines = rng.choices(lines, k=40) + SUBTITLES["a.ass"].splitlines() + ["0:01 --> 0:02", "a"]
    for read in set(documents.FORMATS.values()):
        output = "".join(p if isinstance(p, str) else p.write(p.text) for p in read(lines))
        letters = (re.sub(r"\\N|\W", "", each) for each in (output, "".join(lines)))
        assert len(set(letters)) == 1


def test_other_files_are_refused(translator, monkeypatch):
    for name, cause in [("a.docx", ".txt .md"), ("a.srt", "no .srt subtitles")]:
        Path(name).write_text("Tea.\n")
        assert cause in failure(translate, "--do_translate", "--document", name, "--output", "out")
        assert not Path("out").exists()
    monkeypatch.setattr(documents, "MAX_DOCUMENT_CHARACTERS", 3)
    with pytest.raises(UserError, match="over 3 characters"):
        translator.translate_document("a.srt")
