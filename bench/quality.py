"""Test BLEU of each network and each classic preset, in equal time (about 10 minutes)."""

from harness import Bench, parser, print_table

ROWS = {
    "BiGRU (default flags)": "",
    "Transformer": "--arch transformer",
    "`classic-gru`": "--preset classic-gru",
    "`classic-transformer`": "--preset classic-transformer",
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", default="cmn")
    arguments.add_argument("--minutes", type=float, default=2)
    flags = arguments.parse_args()
    bench = Bench(flags.splits, flags.work)
    results = {name: bench.train(flags.corpus, flags.minutes, row) for name, row in ROWS.items()}
    print_table(["", "test BLEU"], [[name, result["test"]] for name, result in results.items()])
