"""Fine-tune the shipped model on a few hundred pairs of another domain: Django's interface text."""

import json
import random
import re
import shutil
from importlib import metadata
from pathlib import Path

from harness import enzh, parser, print_table

STRING = r'((?:"[^\n]*"\n)+)'  # in a gettext catalogue, perhaps over several lines


def django_pairs() -> list[str]:
    """Messages of several words with no placeholder or markup, as lines of a corpus."""
    pairs = {}
    for file in sorted(metadata.files("django") or []):
        if "zh_Hans" in file.parts and file.suffix == ".po":
            for message in re.findall(f"^msgid {STRING}msgstr {STRING}", file.read_text(), re.M):
                en, zh = (text[1:-2].replace('"\n"', "") for text in message)
                if " " in en and zh and not re.search(r"[%{<\\]", en + zh):
                    pairs[en.lower()] = f"{en}\t{zh}\n"
    return list(pairs.values())


def main() -> None:
    flags = parser(__doc__).parse_args()
    work: Path = flags.work / "fine-tune"
    shutil.rmtree(work, ignore_errors=True)
    (work / "corpus").mkdir(parents=True)
    lines = django_pairs()
    random.Random(0).shuffle(lines)
    for split, part in {"train": lines[:250], "valid": lines[250:300], "test": lines[300:]}.items():
        (work / "corpus" / f"{split}.tsv").write_text("".join(part), "utf-8")
    print(enzh("preprocess.py", "--corpus", work / "corpus", "--data", work / "data"))
    training = ["--init_from", "pretrained", "--data", work / "data", "--minutes", 2]
    enzh("translate.py", "--do_train", *training, "--run", work / "run")

    rows = []
    tests = {
        "Django": work / "data" / "test.txt",
        "`cmn` valid": flags.splits / "cmn" / "valid.tsv",
    }
    for name, file in tests.items():
        testing = ["--model", work / "run", "--baseline", "pretrained", "--test_file", file]
        results = json.loads(enzh("translate.py", "--do_test", *testing, "--json"))
        for direction, result in results.items():
            scores = [result["baseline"]["bleu"], result["bleu"]]
            rows.append([name, direction, *(f"{bleu:.1f}" for bleu in scores), result["p_value"]])
    print_table(["", "direction", "before", "after", "p"], rows)


if __name__ == "__main__":
    main()
