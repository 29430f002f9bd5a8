"""The included model: floors under its scores, and no wording, which each leg changes."""

import json
from pathlib import Path
from statistics import mean

import pytest
from conftest import ROOT, call, shell
from practical import lost_keys

from enzh import BUNDLED_CORPUS, Translator, preprocess, translate
from enzh.data.cleaning import clean_pairs
from enzh.data.corpus import read_sources
from enzh.evaluation.metrics import Scoring, bleu_metric
from enzh.storage.checkpoint import Checkpoint
from enzh.storage.models import PRETRAINED
from enzh.text.languages import language_of


@pytest.fixture(scope="module")
def translator():
    return Translator.load("pretrained", precision="fp32")


def test_it_is_small_and_names_no_folder():
    assert PRETRAINED.stat().st_size <= 25_000_000
    assert "/" not in repr(Checkpoint.load(PRETRAINED).run)


def test_it_has_trained_on_the_bundled_corpus_but_not_on_its_other_splits():
    seen = Checkpoint.load(PRETRAINED).seen
    new = {
        source.split: mean(seen.are_new(list(clean_pairs(source.pairs))))
        for source in read_sources([BUNDLED_CORPUS])
    }
    assert new["train"] < 0.01 and new["valid"] > 0.98 and new["test"] > 0.98


def test_an_empty_folder_translates_both_ways():
    result = shell(
        "translate.py", "--do_translate", "--input", "-", stdin="Thank you.\n\n我累了。\n"
    )
    thanks, blank, tired = result.stdout.splitlines()
    assert (language_of(thanks), blank, language_of(tired)) == ("zh", "", "en") and tired
    assert result.stderr == "Model: pretrained (en-zh and zh-en)\n"


@pytest.mark.parametrize(
    "spellings",
    [
        ["I'm busy.", "I’m busy.", "I'm\u00a0 busy ."],
        ["我们走吧。", "我們走吧。", "我们 走 吧 。"],
        ["他今年25岁。", "他今年２５歲。"],
    ],
)
def test_other_spellings_get_the_same_translation(translator, spellings):
    assert len(set(translator.translate(spellings))) == 1


@pytest.mark.parametrize(
    ("direction", "spoil", "floor"),
    [("en-zh", str, 29), ("en-zh", str.lower, 29), ("en-zh", str.upper, 22), ("zh-en", str, 20)],
)
def test_its_bleu_on_the_bundled_valid_pairs(translator, direction, spoil, floor):
    [valid] = read_sources([BUNDLED_CORPUS / "valid.tsv"])
    source, target = direction.split("-")
    pairs = valid.pairs[::4]
    output = translator.translate([spoil(pair.side(source)) for pair in pairs], direction)
    metric = bleu_metric([pair.side(target) for pair in pairs], Scoring.usual(target))
    assert metric.corpus_score(output, None).score > floor


def test_most_practical_sentences_keep_their_key_words(translator):
    lines = (ROOT / "bench" / "practical.tsv").read_text("utf-8").splitlines()
    _, texts, keys = zip(*(line.split("\t") for line in lines if line[0] != "#"), strict=True)
    assert mean(not lost for lost in map(lost_keys, translator.translate(texts), keys)) > 0.8


def test_an_indent_is_kept_and_changes_nothing_else(translator):
    assert translator.translate(" I'm\u00a0 busy .") == " " + translator.translate("I'm busy.")


def test_testing_it_leaves_out_what_it_has_seen_and_writes_nothing_into_the_package(capsys):
    before = sorted(PRETRAINED.parent.iterdir())
    Path("a.tsv").write_text("Good night.\t晚安。\nMy otter is shy.\t我的水獭很害羞。\n", "utf-8")
    call(translate, "--do_test", "--test_file", "a.tsv", "--json")
    results = json.loads(capsys.readouterr().out).values()
    assert [(each["left_out"], each["known_unseen"]) for each in results] == [(1, False)] * 2
    assert sorted(PRETRAINED.parent.iterdir()) == before


def test_fine_tuning_on_a_few_pairs_keeps_unused_tokens():
    Path("mine.tsv").write_text("Save the file.\t保存文件。\n", "utf-8")
    call(preprocess, "--corpus", "mine.tsv")
    sudden = ["--steps", 2, "--learning_rate", 0.01]
    call(translate, "--do_train", "--init_from", "pretrained", "--run", "run", *sudden)
    before, after = Checkpoint.load(PRETRAINED), Checkpoint.load(Path("run/best.pt"))
    moved = (after.network.output.weight - before.network.output.weight).abs().mean(1)
    [used] = before.vocabulary.encode(["保存文件。"], "zh")
    assert moved.median() < moved[used].mean() / 10
