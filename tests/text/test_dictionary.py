"""The dictionary, stand-ins, and the other tools that the included model was made with."""

import random
from collections import Counter
from pathlib import Path

import pytest
import torch
from conftest import call, failure, train

import enzh
from enzh import Translator, UserError, preprocess, translate
from enzh.core.batches import Examples
from enzh.data.dataset import Data
from enzh.storage.checkpoint import Checkpoint
from enzh.text.augmentation import MAX_SEARCHED, add_placeholders
from enzh.text.checks import missing_outputs
from enzh.text.dictionary import chinese_words, entries, glosses, senses
from enzh.text.finder import Finder
from enzh.text.glossary import Glossary
from enzh.text.languages import HAN_RUN, Direction, Pair
from enzh.text.placeholders import show, with_placeholders
from enzh.text.profile import TextProfile
from enzh.text.segmenter import Segmenter
from enzh.text.stand_ins import LEAVE, Evidence, SenseTable
from enzh.text.truecase import Truecaser
from enzh.text.vocabulary import Subwords
from recipe.growth import grow

BOTH = list(Direction)


def read(text, direction="en-zh", known="", terms=()):
    """What the network is shown, if it knows only these words."""
    choices = SenseTable(dict.fromkeys(known.split(), LEAVE))
    finder = Finder(
        Direction(direction),
        Truecaser(known.split()),
        TextProfile(unmarked=True),
        Glossary(terms),
        choices,
    )
    segments = Segmenter(finder, lambda _: True).segments(text)
    return "|".join(show(segment, direction[:2], finder.profile).text for segment in segments)


@pytest.mark.parametrize(
    ("word", "sense"),
    [
        ("walruses", "海象"), ("sentenced", "判处"), ("kidnapping", "绑架"), ("wolves", "狼"),
        ("strawberries", "草莓"), ("traffic jams", "堵车"), ("Denmark", "丹麦"),
        ("Einstein", "爱因斯坦"), ("海象", "walrus"), ("判处", "sentence"), ("悉尼", "Sydney"),
    ],
)  # fmt: skip
def test_forms_phrases_and_names_are_found(word, sense):
    assert sense in senses(word, "en" if word.isascii() else "zh")[:3]


def test_a_past_tense_is_no_noun_and_a_note_is_no_sense():
    assert "句子" in senses("sentences", "en") and "句子" not in senses("sentenced", "en")
    assert senses("牙膏", "zh") == ["toothpaste"]


def test_chinese_is_cut_into_its_likeliest_words():
    text = "研究生命的起源, OK"
    assert [text[a:b] for a, b in chinese_words(text)] == ["研究", "生命", "的", "起源"]
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("研究生命起源的确实在理 a，𠀀", k=12))
        assert "".join(text[a:b] for a, b in chinese_words(text)) == "".join(HAN_RUN.findall(text))


@pytest.mark.parametrize(
    ("text", "direction", "shown"),
    [
        ("My walrus is not late.", "en-zh", "My海象 is not late."),
        ("Walruses are late.", "en-zh", "海象 are late."),
        ("MY WALRUS IS LATE.", "en-zh", "My海象 is late."),
        ("Mr. Walrus is late.", "en-zh", "Mr. \x01 is late."),
        ("It is `walrus` or walrus.py.", "en-zh", "It is \x01 or \x02."),
        ("我的海象迟到了。", "zh-en", "我的 walrus迟到了。"),
    ],
)
def test_only_rare_words_are_swapped(text, direction, shown):
    assert read(text, direction, "late 迟到 Mr my is it") == shown


def test_the_glossary_comes_before_the_dictionary():
    assert "海象" not in read("My walrus is here.", terms=[("walrus", "大胡子")])


def term_segment(text, direction, term):
    finder = Finder(
        Direction(direction), Truecaser(["my"]), TextProfile(dictionary=True), Glossary([term])
    )
    [segment] = Segmenter(finder, lambda _: True).segments(text)
    return segment


@pytest.mark.parametrize(
    ("text", "direction", "term", "shown"),
    [
        ("My walruses are here.", "en-zh", ("walrus", "大胡子"), "My大胡子 are here."),
        ("我的大胡子来了。", "zh-en", ("sea cow", "大胡子"), "我的 sea cow来了。"),
        ("我的大胡子来了。", "zh-en", ("C++ (new)", "大胡子"), "我的\x01来了。"),
    ],
)
def test_a_term_of_plain_words_is_a_stand_in(text, direction, term, shown):
    assert show(term_segment(text, direction, term), direction[:2], TextProfile()).text == shown


def test_a_term_alone_needs_no_network():
    translator = Translator.load("pretrained", glossary={"walrus": "大胡子"})
    assert translator.n_best("walrus") == [("大胡子", 0)]


@pytest.mark.parametrize(
    ("translation", "is_lost"),
    [
        ("An art, two arts.", False), ("An art.", True), ("An art, a start.", True),
        ("An art, an article.", True), ("Art, an art.", True),
    ],
)  # fmt: skip
def test_a_term_must_arrive_as_given_each_time(translation, is_lost):
    segment = term_segment("一种技艺，两种技艺。", "zh-en", ("art", "技艺"))
    assert bool(missing_outputs(segment, translation, "en")) == is_lost
    assert show(with_placeholders(segment), "zh", ()).text == "一种\x01，两种\x02。"


def filler_pairs(count):
    return [Pair(f"It is {i}.", f"是{i}。") for i in range(count)]


def test_the_corpus_chooses_the_sense_or_leaves_the_word():
    pairs = [Pair(f"{x} landlord", f"{x}房东") for x in "ab"]
    pairs += [Pair(f"{i} tea", f"{i}茶" if i % 2 else "") for i in range(100)]
    pairs += [Pair(f"{i} walrus", f"{i}运算符") for i in range(4)]
    choices = SenseTable.of(Evidence(pairs + filler_pairs(20_000), BOTH))
    assert senses("landlord", "en")[0] != "房东"
    text = "landlords, tea, walrus, giraffes"
    assert {each.output for each in choices.stand_ins(text, "en")} == {"房东", "长颈鹿"}
    assert "房东" not in repr(SenseTable.unpack(choices.packed()).codes["landlord"])
    later = SenseTable({"tea": 5, "landlord": LEAVE}).after(choices)
    assert later.codes["tea"] == later.codes["landlord"] == LEAVE


def test_training_swaps_only_what_the_reference_holds_and_only_in_the_source(data):
    pair = Pair("The walruses yawned.", "海象累了。")
    evidence = Evidence([pair, *filler_pairs(20_000)], BOTH)
    sources = evidence.as_sources([pair] * 50)
    assert {each.en for each in sources} == {pair.en, "The海象 yawned."}
    assert {each.zh for each in sources} == {pair.zh, "walrus累了。"}
    vocabulary, swapped = Data.open(data).vocabulary(), Pair("The海象 yawned.", "walrus累了。")
    examples = Examples.of([pair], vocabulary, BOTH, [swapped])
    for i, direction in enumerate(BOTH):
        batch = examples.batch(torch.tensor([i]).numpy(), torch.device("cpu"))
        texts = [vocabulary.decode(x[0].tolist(), "en") for x in (batch.source, batch.target)]
        assert texts == [swapped.side(direction.source), pair.side(direction.target)]


def test_users_train_with_it_keep_it_and_turn_it_off(data, bilingual):
    run = train(data, "run", "--dictionary", "--steps", 2)
    call(translate, "--do_train", "--resume", "--run", run, "--steps", 3)
    call(translate, "--do_train", "--init_from", run, "--data", data, "--run", "b", "--steps", 1)
    for dictionary, shown in [(None, "海象"), (False, "Walrus")]:
        translator = Translator.load("b", dictionary=dictionary)
        [[candidates]] = translator.candidates(["walrus"], Direction.EN_ZH, 25, 1)
        assert shown in candidates[0].shown.text
    call(translate, "--do_test", "--model", "b", "--dictionary", "false")
    assert Path("b/best.test.en-zh.no_dictionary.txt").exists()
    flags = ["--do_translate", "--model", bilingual, "--dictionary"]
    assert "trained with --dictionary" in failure(translate, *flags)
    with pytest.raises(UserError, match="no --plain"):
        enzh.train(data, "c", dictionary=True, plain=True, steps=1)


def test_english_output_holds_no_chinese_token(data):
    translator = Translator.load(train(data, "run", "--direction", "zh-en", "--steps", 1))
    [[found]] = translator.candidates(["我们喝茶。"], Direction.ZH_EN, 25, 50)
    written = {translator.vocabulary.tokens[i] for each in found for i in each.hypothesis.tokens}
    assert len(found) > 5 and not any(map(HAN_RUN.search, written))


def test_a_grown_model_starts_as_its_parent(bilingual, data):
    parent = Checkpoint.load(bilingual / "best.pt")
    deeper = grow(parent, parent.vocabulary, encoder_layers=3, decoder_layers=2)
    tokens = torch.arange(6, 30).view(2, 12)
    assert torch.allclose(deeper.network.eval()(tokens, tokens), parent.network(tokens, tokens))
    pairs = Data.open(data).pairs("train") + [Pair("wezh", "鱻")] * 100
    wider = grow(parent, Subwords.build(pairs, len(parent.vocabulary) + 100))
    old, new = (
        dict(zip(each.vocabulary.tokens, each.network.output.weight, strict=True))
        for each in (parent, wider)
    )
    assert torch.equal(new["▁the"], old["▁the"])
    assert torch.allclose(new["鱻"], sum(old[f"<0x{byte:02X}>"] for byte in "鱻".encode()) / 3)


def test_each_source_has_its_weight():
    for name in "abc":
        lines = (f"Item {name}{i} is here.\t物品{name}{i}在这里。\n" for i in range(1000))
        Path(f"{name}.tsv").write_text("".join(lines), "utf-8")
    corpus = ["--corpus", ".", "--weight", "a.tsv", 2.5, "--weight", Path("b.tsv").resolve(), 0.3]
    call(preprocess, *corpus)
    counts = Counter(pair.en[5] for pair in Data.open(Path("data")).pairs("train"))
    assert counts == pytest.approx({"a": 2250, "b": 270, "c": 900}, abs=45)
    assert Counter(p.en[5] for p in Data.open(Path("data")).pairs("test"))["b"] == 50
    assert "no part of" in failure(preprocess, "--corpus", "a.tsv", "--weight", "b.tsv", 2)
    assert "between 0" in failure(preprocess, "--corpus", "a.tsv", "--weight", "a.tsv", "nan")


def test_a_phrase_that_is_a_words_sense_finds_that_word():
    words = random.Random(0).sample(list(filter(HAN_RUN.fullmatch, entries())), 300)
    meant = [(gloss.removeprefix("to "), word) for word in words for gloss in glosses(word)]
    phrases = [(phrase, word) for phrase, word in meant if " " in phrase and phrase.islower()]
    assert len(phrases) > 100 and senses("Yum Brands", "en")  # which is written "Yum! Brands"
    assert [phrase for phrase, word in phrases if word not in senses(phrase, "en")] == []


def test_a_long_pair_gets_no_placeholder():
    short = Pair("It costs $350.", "它要350美元。")
    long = Pair(short.en.ljust(MAX_SEARCHED + 1, "!"), short.zh)
    changed, _ = add_placeholders([short, short, long, long], BOTH, TextProfile())
    assert ["350" in pair.zh for pair in changed] == [True, False, True, True]
