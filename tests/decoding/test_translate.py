import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu
import sentencepiece
import torch
from conftest import LEARN, ROOT, TINY, call, failure, random_network, shell, train

from enzh import Translator, UserError, translate
from enzh.core.search import beam_search
from enzh.data.dataset import Data
from enzh.decoding import ensemble
from enzh.text.languages import Direction
from enzh.text.segment import Segment

ENGLISH, CHINESE = "We often drink tea in the park.", "我们经常在公园喝茶。"


@pytest.fixture(scope="module")
def translator(bilingual):
    return Translator.load(bilingual, precision="fp32")


def test_all_modes_from_an_empty_folder():
    flags = ["--do_train", "--do_test", "--do_translate", "--steps", 20, "--beam_size", 1, *TINY]
    result = shell("translate.py", *flags, stdin="Hello.\n")
    assert result.returncode == 0, result.stderr
    assert "en-zh: BLEU" in result.stdout and "tok:zh" in result.stdout and "\n1. " in result.stdout
    assert "practical" in result.stderr and "Model: runs" in result.stderr


def test_preprocess_fails_in_one_line():
    result = shell("preprocess.py", "--corpus", "nowhere")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: nowhere") and result.stderr.count("\n") == 1


def test_a_bilingual_model_follows_each_lines_script(translator):
    assert translator.translate([ENGLISH, "", CHINESE]) == [CHINESE, "", ENGLISH]
    assert translator.translate("我們經常在公園喝茶。") == ENGLISH


@pytest.mark.parametrize(
    "text", [ENGLISH, "tea", "你好", "We eat <eos>", "He eats. We run!", "Xiomara eats."]
)
def test_five_best_are_different_and_in_order(translator, text):
    found = translator.n_best(text)
    assert len({translation.text for translation in found if translation.text}) == 5
    assert found == sorted(found, key=lambda translation: -translation.score)
    assert found[0].text == translator.translate(text)


@pytest.mark.parametrize("text", ["?", "😀", "555-0142", "---", ""])
def test_a_line_without_words_stays_as_it_is(translator, text):
    assert translator.n_best([text]) == [[(text, 0)]]


def test_every_sentence_is_translated_and_lines_are_kept(translator):
    assert (
        translator.translate(f"{ENGLISH} {ENGLISH}\n\n{ENGLISH}") == f"{CHINESE * 2}\n\n{CHINESE}"
    )
    assert translator.translate(f"{CHINESE * 2}\r\n") == f"{ENGLISH} {ENGLISH}\n"


def test_an_overlong_sentence_is_cut_and_never_truncated(translator):
    text = "we often drink tea in the park, " * 300
    pieces = [piece.text.lower() for piece in translator.prepare(text, Direction.EN_ZH, 25)]
    assert " ".join(pieces) == text.strip() and all(piece.endswith(",") for piece in pieces)
    assert translator.translate(text).count("茶") >= len(pieces) > 100
    with pytest.raises(UserError, match="100,000"):
        translator.translate("a " * 50_001)


def test_a_plain_translator_reads_a_line_whole_and_may_loop(bilingual, data):
    plain, text = Translator.load(bilingual, plain=True), "i paid Xiomara 555-0142. We left"
    assert plain.prepare(text, Direction.EN_ZH, 5) == [Segment(text)]
    with pytest.raises(UserError, match="1,000 tokens"):
        plain.translate("a " * 1001)
    run = train(data, "run", "--steps", 1, "--arch", "transformer")
    guarded, looping = (Translator.load(run, plain=each) for each in (False, True))
    for translator in (guarded, looping):
        tea = translator.vocabulary.tokens.index("茶")
        output = translator.ensemble.networks[0].output
        output.bias = torch.nn.Parameter(output.weight.new_zeros(len(translator.vocabulary)))
        output.bias.data[tea] = 99
    assert "茶" * 5 in looping.translate(ENGLISH) and "茶" * 5 not in guarded.translate(ENGLISH)


def test_a_given_length_penalty_replaces_the_fitted_one(bilingual, capsys):
    Path("in.txt").write_text(ENGLISH)
    scores = []
    for penalty in (0, 2):
        flags = ["--model", bilingual, "--input", "in.txt", "--json", "--length_penalty", penalty]
        call(translate, "--do_translate", "--plain", *flags)
        found = json.loads(capsys.readouterr().out)["translations"]
        scores.append({each["text"]: each["score"] for each in found})
    other = sorted(scores[0].keys() & scores[1].keys() - {CHINESE})[0]
    assert scores[0][other] < 25 * scores[1][other] < 0  # it has five tokens or more


def test_the_beam_widens_for_n_best(translator):
    assert len(translator.n_best([ENGLISH], n=10, beam_size=5)[0]) == 10


def test_a_sentence_alone_and_in_a_batch(translator):
    texts = ["Why did he eat?", f"{ENGLISH} If it does not rain, they will play chess at home."]
    assert translator.translate(texts) == [translator.translate(text) for text in texts]


def test_a_file_keeps_its_lines(bilingual):
    Path("in.txt").write_bytes(f"\ufeff{ENGLISH}\r\n\r\n{CHINESE}".encode())
    call(
        translate,
        "--do_translate",
        "--model",
        bilingual,
        "--input",
        "in.txt",
        "--output",
        "out.txt",
    )
    assert Path("out.txt").read_text("utf-8") == f"{CHINESE}\n\n{ENGLISH}\n"


@pytest.mark.parametrize("streams", ["ascii", "gbk"])
def test_json_from_a_pipe_in_another_locale(bilingual, streams):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    locale["PYTHONIOENCODING"] = streams
    flags = ["--do_translate", "--model", bilingual, "--json"]
    result = shell("translate.py", *flags, stdin=f"{CHINESE}\n{ENGLISH}\n", env=locale)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["source"], first["direction"], len(first["translations"])) == (
        CHINESE,
        "zh-en",
        5,
    )
    assert second["translations"][0]["text"] == CHINESE and second["translations"][0]["score"] < 0


def test_a_closed_pipe_gives_no_traceback(bilingual):
    command = [sys.executable, ROOT / "translate.py", "--do_translate", "--model", bilingual]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1) as process:
        process.stdout.close()
        process.stdin.write(b"Hello.\n")
        process.stdin.close()
        assert process.stderr.read().decode().count("\n") == 1  # the line that names the model
    assert process.returncode == 141


@pytest.mark.parametrize("key", [EOFError, KeyboardInterrupt])
def test_the_prompt_survives_any_line_and_ends_quietly(bilingual, key, monkeypatch, capsys):
    lines = ["", "\udcff\0", "a " * 60_000, ENGLISH]

    def typing(prompt):
        if not lines:
            raise key
        return lines.pop(0)

    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", typing)
    call(translate, "--do_translate", "--model", bilingual)
    assert f"  {CHINESE}\n2. " in capsys.readouterr().out


def test_the_score_is_sacrebleus_on_the_saved_translations(bilingual, capsys):
    Path("mine.tsv").write_text(f"{ENGLISH}\t我们常常在公园喝茶。\n", "utf-8")
    call(translate, "--do_test", "--model", bilingual, "--test_file", "mine.tsv", "--json")
    results = json.loads(capsys.readouterr().out)
    saved = (bilingual / "best.mine.en-zh.txt").read_text("utf-8").splitlines()
    expected = sacrebleu.corpus_bleu(saved, [["我们常常在公园喝茶。"]], tokenize="zh").score
    assert results["en-zh"]["bleu"] == round(expected, 2) < 100
    assert "tok:13a" in results["zh-en"]["signature"]


def test_mistakes_get_one_line_that_says_what_to_do(data, monkeypatch):
    assert "--do_train" in failure(translate, "--do_translate", "--model", "nowhere")
    assert "preprocess.py" in failure(translate, "--do_train", "--data", "nowhere")
    assert "multiple of 8" in failure(
        translate, "--do_train", "--data", data, "--arch", "transformer", "--width", 30
    )
    train(data, "runs/one", "--steps", 1)
    assert "en-zh only" in failure(translate, "--do_test", "--direction", "zh-en")
    assert "gone.txt" in failure(translate, "--do_translate", "--input", "gone.txt")
    Path("in.txt").write_bytes("你好".encode("gb18030"))
    reading = ["--do_translate", "--input", "in.txt", "--output"]
    assert "--encoding" in failure(translate, *reading, "out.txt") and not Path("out.txt").exists()
    assert "also an input" in failure(translate, *reading, "in.txt")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "--device cpu" in failure(translate, "--do_test", "--device", "cuda")


@pytest.mark.parametrize("flags", [[], ["--beam_size", 0], ["--arch", "cnn"], ["--minutes", "nan"]])
def test_a_wrong_flag_gets_one_line(flags, capsys):
    with pytest.raises(SystemExit, match="2"):
        call(translate, *flags)
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_an_exported_model_gives_our_translations(bilingual, data, norm):
    ctranslate2 = pytest.importorskip("ctranslate2")
    run = bilingual
    if norm == "post":
        run = train(data, "run", "--arch", "transformer", "--norm", norm, *LEARN)
    call(translate, "--export", "served", "--model", run)
    pieces = sentencepiece.SentencePieceProcessor("served/subwords.model")
    texts = [pair.en for pair in Data.open(data).pairs("test")]
    sources = [[*tokens, "<2zh>"] for tokens in pieces.encode(texts, out_type=str)]
    engine, ours = (
        ctranslate2.Translator("served"),
        Translator.load(run, precision="fp32", plain=True),
    )
    found = ours.search(list(map(Segment, texts)), Direction.EN_ZH, 5)
    best = [max((c.hypothesis for c in each), key=lambda h: h.score(1)) for each in found]
    theirs = [
        pieces.decode(result.hypotheses[0])
        for result in engine.translate_batch(sources, beam_size=5)
    ]
    assert theirs == [pieces.decode(hypothesis.tokens) for hypothesis in best]
    forced = engine.score_batch(sources, [pieces.id_to_piece(h.tokens) for h in best])
    expected = [hypothesis.log_probability for hypothesis in best]
    assert [sum(result.log_probs) for result in forced] == pytest.approx(expected, abs=1e-3)


def test_an_export_that_cannot_work_is_refused_before_training(data):
    pytest.importorskip("ctranslate2")
    flags = ["--do_train", "--data", data, "--run", "run", "--steps", 1, "--export", "served"]
    assert "no GRU" in failure(translate, *flags, "--arch", "gru")
    Path("served/mine").mkdir(parents=True)
    assert "not empty" in failure(translate, *flags, "--arch", "transformer")
    assert not Path("run").exists()


def test_a_failed_export_can_be_tried_again(bilingual, monkeypatch):
    pytest.importorskip("ctranslate2")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full_disk)
        assert "No space" in failure(translate, "--export", "served", "--model", bilingual)
    call(translate, "--export", "served", "--model", bilingual)
    assert Path("served/model.bin").exists()


def test_a_users_own_model_py_is_not_shadowed_or_imported():
    Path("model.py").write_text("mine = True")
    code = "from enzh import Translator; import model; assert model.mine"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True
    )


@pytest.fixture
def searches(monkeypatch):
    """The beam size and the shape of the source, of each batch that is searched."""
    seen = []

    def search(networks, source, shortlist, limits, beam_size, *others):
        seen.append((beam_size, *source.shape))
        return beam_search(networks, source, shortlist, limits, beam_size, *others)

    monkeypatch.setattr(ensemble, "beam_search", search)
    return seen


def test_lines_that_lack_alternatives_get_one_wider_search_and_only_if_they_are_written(
    bilingual, searches, monkeypatch
):
    monkeypatch.setattr("enzh.decoding.translator.distinct", lambda candidates: candidates[:1])
    Path("lines.txt").write_text("I like tea.\nHe likes milk.\n")
    call(translate, "--do_translate", "--model", bilingual, "--input", "lines.txt")
    assert [search[:2] for search in searches] == [(5, 2)]
    call(translate, "--do_translate", "--model", bilingual, "--input", "lines.txt", "--json")
    assert [search[:2] for search in searches[1:]] == [(5, 2), (20, 2)]


@pytest.mark.parametrize("length, most", [(2, 8), (50, 2)])
def test_a_batch_is_bounded_in_its_logits_and_in_its_tokens(searches, monkeypatch, length, most):
    monkeypatch.setattr(ensemble, "BATCH_TOKENS", 600)
    monkeypatch.setitem(ensemble.BATCH_LOGITS, "cpu", 800)
    networks = ensemble.Ensemble([random_network(20)], torch.device("cpu"), torch.float32)
    writable = ensemble.Writable(list(range(20)), banned=[0])
    assert all(networks.search([[7] * length] * 20, [3] * 20, 5, writable, bans_loops=False))
    assert max(sentences for _, sentences, _ in searches) == most
