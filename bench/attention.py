"""The GRU's four kinds of attention, with equal updates and no text handling (about an hour)."""

from harness import Bench, parser, print_table

CORPORA = ("cmn", "iwslt14")

if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench, rows = Bench(flags.splits, flags.work), []
    for kind in ("bilinear", "dot", "additive", "none"):
        results = [bench.train(c, 3, f"--plain --attention {kind}", "epochs") for c in CORPORA]
        rows.append([kind, *(result["test"] for result in results)])
    print_table(["test BLEU", *CORPORA], rows)
