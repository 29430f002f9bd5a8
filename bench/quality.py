"""Test BLEU of each network and each classic preset after ten minutes (about 75 minutes)."""

from harness import Bench, parser, print_table

BOTH = ("cmn", "iwslt14")
ROWS = {
    "BiGRU (default flags)": ("", BOTH),
    "Transformer": ("--arch transformer", BOTH),
    "`classic-gru`": ("--preset classic-gru", BOTH),
    "`classic-transformer`": ("--preset classic-transformer", ("cmn",)),
}

if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    table = [
        [name, *(bench.train(c, 10, row_flags)["test"] if c in corpora else "" for c in BOTH)]
        for name, (row_flags, corpora) in ROWS.items()
    ]
    print_table(["en-zh", *BOTH], table)
    print("zh-en on cmn, 2 minutes:", bench.train("cmn", 2, "--direction zh-en")["test"])
