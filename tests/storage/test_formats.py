"""What users have stored must open in every later release. Never rewrite a fixture; add one.

Each folder holds data and a run that has learned its six pairs (model-written) by heart:
a bilingual Transformer on subwords, one with a tiny --encoder, or an untied zh-en BiGRU on words.
Its number is the version of the checkpoint format.
"""

import json
import random
import shutil
from pathlib import Path

import pytest
import torch
from conftest import ROOT, SAMPLE, call, failure, train

from enzh import Translator, UserError, preprocess, translate
from enzh.data import dataset
from enzh.data.dataset import Data
from enzh.storage import checkpoint
from enzh.storage.checkpoint import Checkpoint

FIXTURES = ROOT / "tests" / "fixtures"
PAIRS = [
    ("We drink tea.", "我们喝茶。"),
    ("We read books.", "我们看书。"),
    ("They drink water.", "他们喝水。"),
    ("They like music.", "他们喜欢音乐。"),
    ("I like tea.", "我喜欢茶。"),
    ("I read letters.", "我看信。"),
]


@pytest.fixture(
    params=sorted(run.parent for run in FIXTURES.glob("*/run")), ids=lambda folder: folder.name
)
def stored(request):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def test_todays_formats_have_a_fixture():
    formats = {json.loads(path.read_bytes())["format"] for path in FIXTURES.glob("*/data/*.json")}
    assert dataset.FORMAT in formats
    assert (FIXTURES / f"{checkpoint.FORMAT}-transformer" / "run" / "last.pt").exists()


def test_stored_models_translate_as_they_did(stored, capsys):
    english, chinese = map(list, zip(*PAIRS, strict=True))
    for name in ("run/best.pt", "run/last.pt"):
        assert Translator.load(name, precision="fp32").translate(chinese) == english
    assert not capsys.readouterr().err  # no notice that model.py computes something else


def test_a_stored_run_resumes(stored, capsys):
    call(translate, "--do_train", "--resume", "--run", "run", "--steps", 302)
    state = Checkpoint.load(Path("run/last.pt")).training
    assert state["position"]["step"] == state["optimizers"][0]["state"][0]["step"] == 302


def test_what_an_older_run_kept_in_its_command_and_under_other_names_is_migrated():
    content = torch.load(FIXTURES / "3-gru" / "run" / "last.pt")
    content["run"]["command"] += " --init_from '/my runs/a.pt' && resumed --device cuda"
    torch.save(content, "child.pt")
    child = Checkpoint.load(Path("child.pt"))
    assert (child.run.device, child.run.precision, len(child.run.parent)) == ("cpu", "fp32", 16)
    _, muon = child.training["optimizers"]
    assert all("preconditioner" in each for each in muon["state"].values())
    assert not Checkpoint.load(FIXTURES / "3-gru" / "run" / "last.pt").run.parent


def test_a_stored_coverage_penalty_is_left_out_and_the_fitted_decoding_stays():
    content = torch.load(FIXTURES / "3-gru" / "run" / "best.pt")
    content["decodings"] = {"zh-en": (1.6, 50, 0.3)}
    torch.save(content, "tuned.pt")
    assert Checkpoint.load(Path("tuned.pt")).decodings == {"zh-en": (1.6, 50)}


def test_stored_data_trains_and_is_renewed(stored):
    assert Data.open(Path("data")).pairs("train") == PAIRS
    new, old = (
        Checkpoint.load(run / "last.pt")
        for run in (train("data", "new", "--steps", 1), Path("run"))
    )
    has_own_tokens = bool(old.run.settings.get("encoder"))
    assert (new.vocabulary.tokens != old.vocabulary.tokens) == has_own_tokens
    call(preprocess, "--corpus", SAMPLE)
    assert len(Data.open(Path("data")).pairs("train")) > 100


def test_newer_data_is_named(stored):
    Path("data/data.json").write_text('{"format": 99}')
    assert "data.json was written by a newer" in failure(translate, "--do_train")


def test_damaged_data_opens_or_gets_a_clear_error(stored):
    rng, errors = random.Random(0), 0
    for path in 40 * sorted(Path("data").iterdir()):
        whole = path.read_bytes()
        cut = rng.randrange(len(whole) + 1) * rng.randrange(2)
        path.write_bytes(whole[:cut] + rng.choice([b"", b"\xff", b"\t" + whole[cut:]]))
        try:
            data = Data.open(Path("data"))
            assert data.vocabulary().encode([pair.en for pair in data.pairs("train")] + ["a"], "en")
        except UserError as error:
            assert path.name in str(error)
            errors += 1
        path.write_bytes(whole)
    assert errors > 40
