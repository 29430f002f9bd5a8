"""The shipped model's recipe: its subwords, the pairs that it generates, and its end."""

import random

import cn2an
import pytest
from conftest import shell, train
from num2words import num2words
from practical import lost_keys
from shipped import generated
from shipped.pieces import build_pieces
from shipped.spelling import fraction
from train_pretrained import has_ended

from enzh.checkpoint import Checkpoint
from enzh.data.dataset import Data
from enzh.text.checks import holds_value
from enzh.text.find.values import find_values
from enzh.text.languages import Pair


@pytest.fixture(scope="module")
def pieces(data):
    return build_pieces(Data.open(data).pairs("train"), 900)


def test_a_word_is_one_piece_in_any_letter_case(pieces):
    texts = ["park", "Park", "PARK", "在Park里"]
    assert all("▁park" in pieces.pieces(text, "en") for text in texts)


def test_the_pieces_give_any_text_back(pieces):
    rng = random.Random(0)
    words = ["park", "Park", "PARK", "iPhone", "DNA", "McDonald's", "公园Tea", "École", "(I", "A."]
    for text in (" ".join(rng.choices(words, k=5)) for _ in range(200)):
        assert pieces.decode(pieces.encode([text], "en")[0], "en") == text


@pytest.mark.parametrize("seed", range(3))
def test_both_sides_of_a_generated_pair_hold_the_same_values(seed):
    rng = random.Random(seed)
    pairs = [
        Pair("It sold for $3.5 million in 1998.", "它在1998年卖了350万美元。"),
        Pair("About 25,000 people ran 12 km.", "大约25,000人跑了12公里。"),
        Pair("We leave on May 3 at 6:45 pm.", "我们5月3日晚上6点45分出发。"),
    ]
    made = [*generated.with_new_values(20 * pairs, rng), *generated.filled_frames(3, rng)]
    assert len(set(made)) > 500
    for pair in made:
        for value in find_values(pair.zh, "zh"):
            is_reworded = any(
                word in pair.en.lower() for word in (" past ", " to ", "half", "quarter")
            )
            assert is_reworded or holds_value(pair.en, value.kind, value.output, "en"), pair


def test_a_fraction_in_a_real_pair_becomes_the_same_new_one_on_both_sides():
    rng = random.Random(0)
    pairs = [
        Pair("We ate two thirds of it.", "我们吃了三分之二。"),
        Pair("A third man.", "第三人。"),
    ]
    made = list(generated.respelled(pairs, generated.FRACTION, lambda: fraction(rng), copies=200))
    assert len(made) == 200 and len(set(made)) > 50
    for english, chinese in made:
        english, chinese = english[len("We ate ") : -len(" of it.")], chinese[len("我们吃了") : -1]
        if "分之" in chinese:
            parts, taken = map(cn2an.cn2an, chinese.split("分之"))
            name = "quarter" if parts == 4 else num2words(parts, to="ordinal")
            assert english.replace("-", " ").removesuffix("s") == f"{num2words(taken)} {name}"
        else:
            assert english == chinese


def test_only_a_run_that_spent_its_own_budget_is_ready_to_ship(data):
    last = Checkpoint.load(train(data, "run", "--minutes", 0.01) / "last.pt")
    last.run.settings["minutes"] = 10
    last.training["position"] |= {"seconds": 400, "closing_seconds": 30}
    assert not has_ended(last, 10)
    assert not has_ended(last, 5)  # its rate has not fallen
    last.training["position"]["seconds"] = 580  # the closing took less time than was kept for it
    assert has_ended(last, 10)
    assert not has_ended(last, 20)


def test_several_processes_do_not_prepare_the_text_at_once():
    flags = ["corpora", "parent.pt", "--work", "work"]
    result = shell("bench/train_pretrained.py", *flags, env={"WORLD_SIZE": "2"})
    assert result.returncode == 1 and "begin in one process" in result.stderr


@pytest.mark.parametrize(
    ("translation", "lost"),
    [("在Debian上运行", []), ("on Debian", []), ("Raspdebian", ["debian"]), ("在上面", ["debian"])],
)
def test_a_key_word_counts_where_a_word_starts_in_either_script(translation, lost):
    assert lost_keys(translation, "debian") == lost
