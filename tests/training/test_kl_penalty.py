"""Fine-tuning that keeps what the parent knows."""

import csv
import shutil
import signal
from pathlib import Path

import pytest
from conftest import call, failure, train, weights
from torch.testing import assert_close

import enzh
from enzh import preprocess, translate
from enzh.data.dataset import Data
from enzh.storage.checkpoint import Checkpoint
from enzh.training.supervisor import Supervisor


@pytest.fixture
def mine():
    Path("mine.tsv").write_text("The tea is a car.\t车是茶。\nRice, please!\t请给米饭！\n", "utf-8")
    call(preprocess, "--corpus", "mine.tsv", "--data", "mine")
    return "mine"


def test_it_forgets_less_and_still_learns(bilingual, data, mine):
    def score(model, pairs):
        english, chinese = zip(*pairs, strict=True)
        return sum(enzh.Translator.load(model).score(english, chinese, "en-zh")) / len(pairs)

    flags = {"init_from": bilingual, "steps": 40, "device": "cpu"}
    flags |= {"learning_rate": 0.004, "muon_learning_rate": 0.004}
    firm, free = enzh.train(mine, "firm", **flags), enzh.train(mine, "free", rehearsal=0, **flags)
    old, new = Data.open(data).pairs("valid"), Data.open(Path(mine)).pairs("train")
    before = score(bilingual, old)
    assert before - score(firm, old) < (before - score(free, old)) / 3
    assert score(firm, new) > score(bilingual, new) / 2
    assert not Checkpoint.load(firm / "best.pt").training


def test_a_network_that_has_not_moved_pays_no_penalty(bilingual, mine):
    run = enzh.train(mine, "run", init_from=bilingual, steps=1, device="cpu", precision="fp32")
    first_step = next(csv.DictReader((run / "curves.csv").read_text("utf-8").splitlines()))
    assert float(first_step["rehearsal_loss"]) == pytest.approx(0, abs=1e-4)


def test_a_run_resumes_exactly_without_its_parent(bilingual, mine, monkeypatch):
    shutil.copy(bilingual / "best.pt", "parent.pt")
    flags = {"init_from": "parent.pt", "steps": 6, "device": "cpu", "precision": "fp32"}
    enzh.train(mine, "whole", **flags)
    after_step = Supervisor.after_step

    def interrupt(self, *arguments):
        after_step(self, *arguments)
        if self.position.step == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Supervisor, "after_step", interrupt)
    with pytest.raises(KeyboardInterrupt):
        enzh.train(mine, "broken", **flags)
    Path("parent.pt").unlink()
    enzh.train(run="broken", resume=True, device="cpu", precision="fp32")
    assert Checkpoint.load(Path("broken/last.pt")).run.settings["rehearsal"] > 0
    assert_close(weights("broken"), weights("whole"), atol=0, rtol=0)


def test_it_needs_a_parent_that_knows_both_directions(data, mine):
    one_way = train(data, "one_way", "--steps", 1)
    flags = ["--do_train", "--data", mine, "--steps", 1]
    for start in ([], ["--init_from", one_way]):
        assert "both directions" in failure(translate, *flags, *start, "--rehearsal", 1)
    call(translate, *flags, "--init_from", one_way, "--run", "run")
    assert Checkpoint.load(Path("run/last.pt")).run.settings["rehearsal"] == 0
