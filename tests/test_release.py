"""What programs written against a release rely on. Add to these lists; never take from them."""

import inspect
import json
import re
import shlex
from pathlib import Path

import pytest
from conftest import call, shell
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from enzh import Translation, Translator, UserError, preprocess, translate

FLAGS = {
    preprocess: """corpus valid test exclude oversample copies data download tokenizer vocab_size
        limit encoding seed version max_test train_only columns""",
    translate: """do_train do_test do_translate export direction data device precision run preset
        resume init_from minutes epochs steps patience seed tokenizer arch width encoder_layers
        decoder_layers heads feed_forward norm embeddings dropout batch_tokens batch_sentences
        accumulate optimizer learning_rate muon_learning_rate adam_epsilon weight_decay
        warmup_steps schedule decay_rate label_smoothing model beam_size glossary json encoding
        test_file hypotheses baseline report n_best input output traditional plot version
        attention plain length_penalty document do_score compare columns""",
}
SCORES = "bleu bleu_interval chrf rouge_l length_ratio sentences signature chrf_signature"
# The settings as the first release spelled them out in run.json.
RECORDED = """--direction en-zh --steps 2 --patience 0 --seed 1 --tokenizer subword --arch gru
    --width 32 --encoder_layers 1 --decoder_layers 1 --heads 4 --feed_forward 64 --norm pre
    --embeddings tied --dropout 0.0 --batch_tokens 300 --batch_sentences 0 --accumulate 1
    --optimizer muon --learning_rate 0.008 --muon_learning_rate 0.02 --adam_epsilon 1e-08
    --weight_decay 0.15 --warmup_steps 30 --schedule linear --decay_rate 1.0
    --label_smoothing 0.1"""


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize("script", FLAGS, ids=["preprocess", "translate"])
def test_flags(script, capsys):
    with pytest.raises(SystemExit, match="0"):
        call(script, "--help")
    assert set(FLAGS[script].split()) <= set(re.findall(r"\[?--(\w+)", capsys.readouterr().out))


def test_a_recorded_command_and_the_files_that_it_writes(data):
    flags = shlex.split(RECORDED)
    call(translate, "--do_train", "--do_test", "--data", data, "--run", "run", *flags)
    assert names(data) == {"train.txt", "valid.txt", "test.txt", "subwords.model", "data.json"}
    assert names("run") >= {"best.pt", "last.pt", "run.json", "train.log", "best.test.en-zh.txt"}
    record = json.loads(Path("run/run.json").read_bytes())
    assert {"format", "data", "fingerprint", "toy", "command", "versions"} <= set(record)
    assert {"platform", "threads"} <= set(record)
    for flag, value in zip(flags[::2], flags[1::2], strict=True):
        assert str(record["settings"][flag.removeprefix("--")]) == value


def test_tensorboard_tags(bilingual):
    tags = EventAccumulator(str(bilingual)).Reload().Tags()
    figures = {"train/loss", "train/learning_rate", "train/tokens_per_second", "valid/bleu/zh-en"}
    assert figures <= set(tags["scalars"])
    assert "valid/samples/en-zh/text_summary" in tags["tensors"]


def test_json_keys(bilingual, capsys):
    call(translate, "--do_test", "--json", "--model", bilingual, "--baseline", bilingual)
    results = json.loads(capsys.readouterr().out)
    assert list(results) == ["en-zh", "zh-en"]
    scores = {*SCORES.split(), "perplexity"}
    assert scores | {"toy", "baseline", "difference", "p_value"} <= set(results["en-zh"])
    assert scores <= set(results["en-zh"]["baseline"])

    Path("in.txt").write_text("We eat.")
    call(translate, "--do_translate", "--json", "--model", bilingual, "--input", "in.txt")
    line = json.loads(capsys.readouterr().out)
    assert (line["source"], line["direction"]) == ("We eat.", "en-zh")
    assert [{"text", "score"} <= set(each) for each in line["translations"]] == [True] * 5


def test_exported_files(bilingual):
    pytest.importorskip("ctranslate2")
    call(translate, "--export", "served", "--model", bilingual)
    assert names("served") >= {"model.bin", "subwords.model", "enzh.json"}
    about = json.loads(Path("served/enzh.json").read_bytes())
    assert list(about["length_penalties"]) == ["en-zh", "zh-en"]


@pytest.mark.parametrize(("flag", "code"), [("--version", 0), ("--corpus=gone", 1), ("--what", 2)])
def test_exit_codes(flag, code):
    """test_reliability.py holds Ctrl-C to 130, and test_translate.py a closed pipe to 141."""
    assert shell("preprocess.py", flag).returncode == code


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("load", "model=None, device='auto', precision='auto', glossary=None, traditional=False"),
        ("translate", "self, text, direction=None, beam_size=5"),
        ("n_best", "self, text, direction=None, n=5, beam_size=5"),
    ],
)
def test_python_arguments(method, arguments):
    parameters = inspect.signature(getattr(Translator, method)).parameters.values()
    spelled = (p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters)
    assert ", ".join(spelled).startswith(arguments)


def test_python_results(bilingual):
    translator = Translator.load(bilingual, "cpu", "fp32")
    assert [(type(each), each) for each in translator.directions] == [
        (str, "en-zh"),
        (str, "zh-en"),
    ]
    [best] = translator.n_best("We eat.", "en-zh", n=1)
    assert isinstance(best, Translation) and best == (best.text, best.score)
    assert translator.translate("We eat.") == best.text
    assert translator.translate(iter(["We eat."])) == [best.text]
    with pytest.raises(UserError):
        translator.translate("We eat.", "en-fr")
