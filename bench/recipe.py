"""What each part of the recipe is worth, by leaving it out (about 7 minutes)."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, SAME_SIZE, Bench, Result, parser, print_table

FLAGS = {
    "nothing": "",
    "Muon (AdamW alone)": "--optimizer adamw",
    "bf16": "--precision fp32",
    "tied embeddings": "--embeddings untied",
    "subwords (whole words)": "--tokenizer word",
    "the decay to zero": "--schedule exponential",
    "batches by length": "--batch_sentences 100",
}
# These have no flag, so a line of Python puts PyTorch's usual way back before training starts.
PATCHES = {
    "nothing": "",
    "the dropout mask drawn once": "model.Dropout.forward = torch.nn.Dropout.forward",
    "the loss's own gradient": "loss.SmoothedCrossEntropy.apply = lambda logits, labels, s: "
    "F.cross_entropy(logits, labels, ignore_index=0, label_smoothing=s, reduction='sum')",
    "plain attention": "model.attend = lambda q, k, v, hidden: "
    "F.scaled_dot_product_attention(q, k, v, ~hidden)",
    "`tune_process`": "translate.tune_process = lambda: None",
}


def training_speed(data: Path, patch: str) -> Result:
    imports = "import torch, torch.nn.functional as F; from enzh import loss, model, translate"
    with tempfile.TemporaryDirectory() as run:
        command = [sys.executable, "-c", f"{imports}\n{patch}\ntranslate.main()", "--do_train"]
        command += ["--data", str(data), "--run", run, "--device", "cpu", "--steps", "60"]
        subprocess.run([*command, *SAME_SIZE.split()], check=True, cwd=ROOT)
        speeds = re.findall(
            r"loss .*, ([\d,]+) tokens/s", Path(run, "train.log").read_text("utf-8")
        )
    return {
        "speed": sum(int(speed.replace(",", "")) for speed in speeds[1:]) // 2
    }  # steps 21 to 60


if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    results = {name: bench.train("cmn", 0.5, row_flags) for name, row_flags in FLAGS.items()}
    rows = [[name, result["valid"], result["speed"]] for name, result in results.items()]
    print_table(["left out", "valid BLEU after 30 s", "target tokens/s"], rows)

    data = bench.data("cmn")
    speeds = bench.once("levers", lambda: {n: training_speed(data, p) for n, p in PATCHES.items()})
    print_table(
        ["left out", "target tokens/s"], [[n, f"{r['speed']:,}"] for n, r in speeds.items()]
    )
