"""Score the shipped model on the valid and test sets of docs/model-card.md."""

import json

from harness import enzh, parser, print_table

FILES = ["cmn/valid", "iwslt14/valid", "general/valid", "tatoeba-test", "iwslt14/test", "flores"]


def main() -> None:
    splits, rows = parser(__doc__).parse_args().splits, []
    for name in FILES:
        flags = ["--model", "pretrained", "--test_file", splits / f"{name}.tsv", "--json"]
        results = json.loads(enzh("translate.py", "--do_test", *flags)).values()
        scores = [f"{result[metric]:.1f}" for metric in ("bleu", "chrf") for result in results]
        rows.append([f"`{name}.tsv`", *scores])
    print_table(["", "en-zh BLEU", "zh-en BLEU", "en-zh chrF", "zh-en chrF"], rows)


if __name__ == "__main__":
    main()
