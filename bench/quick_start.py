"""What each aid to the Transformer's start is worth (about 7 minutes)."""

from harness import Bench, parser, print_table

TRANSFORMER = "--arch transformer"
AIDS = {
    "`--positions distance`": "--positions sinusoids",
    "`--identity_start`": "--identity_start false",
    "`--project_target`": "--project_target false",
}
ROWS = {
    "the Transformer": TRANSFORMER,
    **{f"without {name}": f"{TRANSFORMER} {off}" for name, off in AIDS.items()},
    "without all three": f"{TRANSFORMER} {' '.join(AIDS.values())}",
}

if __name__ == "__main__":
    flags = parser(__doc__).parse_args()
    bench = Bench(flags.splits, flags.work)
    results = {name: bench.train("cmn", 1, row_flags) for name, row_flags in ROWS.items()}
    rows = [[name, each["speed"], each["valid"], each["test"]] for name, each in results.items()]
    print_table(["after one minute", "target tokens/s", "valid BLEU", "test BLEU"], rows)
