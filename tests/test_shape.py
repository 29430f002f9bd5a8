"""The shape of the source: imports run one way, and the extras are optional."""

import ast
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, TINY, python

# A module may import from its own layer and from those before it.
LAYERS = [
    "recurrence", "model", "core", "errors", "options", "device", "text", "storage", "data",
    "decoding", "evaluation", "training", "cli", "extras",
]  # fmt: skip


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{each.name}" for each in node.names]
        else:
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("enzh."))


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    patterns = [f"{layer}.py", f"enzh/{layer}.py", f"enzh/{layer}/**/*.py"]
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    imported = {name for path in paths for name in imported_layers(path)}
    assert paths and imported.isdisjoint(LAYERS[LAYERS.index(layer) + 1 :])
    if layer in ("recurrence", "model", "core"):  # not even the package's own names
        assert imported <= {"recurrence", "model", "core"}


def test_every_module_has_a_layer():
    parts = {path.relative_to(ROOT / "enzh").parts[0] for path in ROOT.glob("enzh/**/*.py")}
    assert {part.removesuffix(".py") for part in parts} == {"__init__", *LAYERS} - {"model"}


def test_the_three_modes_work_without_the_extras(clone):
    shutil.rmtree("enzh/extras")
    Path("in.md").write_text("We **drink** tea.\n")
    python("preprocess.py")
    modes = ["--do_train", "--do_test", "--do_translate", "--input", "in.md", "--report", "r.html"]
    output = python("translate.py", *modes, "--steps", 3, *TINY).stdout
    assert "BLEU" in output and output.count("**") == 2 and Path("r.html").exists()
    refusal = python("translate.py", "--do_translate", "--document", "in.md", code=1).stderr
    assert refusal == "error: this needs enzh/extras/documents, which is not here\n"
