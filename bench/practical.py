"""How many of the inputs in practical.tsv, or words.tsv, keep all their key words."""

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

from harness import ROOT, print_table

sys.path.insert(0, str(ROOT))
from enzh import Translator

NEGATION = (
    r"[不没无未别勿非]|禁止|拒绝"
    r"|n't|\b(?:no|not|cannot|never|none|without|unable|prohibit\w*|forbid\w*|ban(?:ned)?)\b"
)


def lost_keys(translation: str, keys: str) -> list[str]:
    def is_kept(form: str) -> bool:
        if form.startswith("!"):
            return not re.search(form[1:], translation.lower())
        pattern = NEGATION if form == "NOT" else r"\b" * form.isascii() + form
        # Without re.ASCII no word would start after a Chinese character: 在Debian上.
        return bool(re.search(pattern, translation.lower(), re.ASCII))

    return [
        key for key in keys.split(";") if not any(map(is_kept, re.split(r"\|(?![^(]*\))", key)))
    ]


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model", nargs="?", default="pretrained")
    flags.add_argument("--show", action="store_true", help="print each translation too")
    flags.add_argument("--set", choices=["practical", "words"], default="practical")
    given = flags.parse_args()
    lines = Path(__file__).with_name(f"{given.set}.tsv").read_text("utf-8").splitlines()
    rows, table = [line.split("\t") for line in lines if not line.startswith("#")], []
    for name, dictionary in {"as it is": None, "`--dictionary false`": False}.items():
        translator = Translator.load(given.model, dictionary=dictionary)
        results = defaultdict[str, list[bool]](list)
        translations = translator.translate(text for _, text, _ in rows)
        for (_, text, keys), translation in zip(rows, translations, strict=True):
            lost = lost_keys(translation, keys)
            results[f"whole, {translator.direction_of(text)}"].append(not lost)
            if "NOT" in keys:
                results["negations lost"].append("NOT" in "".join(lost))
            if given.show and dictionary is None:
                print(text, translation, *lost, sep="\t")
        table.append(
            [name, *(f"{sum(each)} of {len(each)}" for _, each in sorted(results.items()))]
        )
    print_table(["", *sorted(results)], table)


if __name__ == "__main__":
    main()
