"""Compare symbayes with a brute force on generated models. The exit status is 1 if any is wrong or meets a bug."""

import argparse
import os
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the jobs already fill the cores

from tests.generated.judging import GRADES, judge


def show(title, counts):
    print(f"\n{title:28}" + "".join(f"{grade:>10}" for grade in reversed(GRADES)))
    for name, row in sorted(counts.items()):
        print(f"{name:28}" + "".join(f"{row[grade]:10}" for grade in reversed(GRADES)))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.generated", description=__doc__)
    parser.add_argument("--models", type=int, default=500)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=5, help="processor time for one statement")
    parser.add_argument("--out", type=Path, help="a .cases file to write, with every question that is not right")
    options = parser.parse_args()
    if options.models < 1 or options.jobs < 1 or options.seconds <= 0:
        parser.error("--models, --jobs and --seconds must be positive")

    by_query, by_feature, totals = (defaultdict(Counter) for _ in range(3))
    brute_seconds = all_seconds = 0
    seeds = range(options.start, options.start + options.models)
    with open(options.out or os.devnull, "w", encoding="utf-8") as out, ProcessPoolExecutor(options.jobs) as pool:
        for report in pool.map(partial(judge, seconds=options.seconds), seeds, chunksize=5):
            brute_seconds += report.brute_seconds / len(seeds)
            all_seconds += report.seconds / len(seeds)
            totals["models"][report.grade] += 1
            for feature in report.features:
                by_feature[feature][report.grade] += 1
            for result in report.results:
                totals["questions"][result.grade] += 1
                by_query[result.query.removeprefix("check ")][result.grade] += 1
                totals["questions that are claims"][result.grade] += result.query.startswith("check ")
                if result.grade != "right":
                    print(result.case, file=out, flush=True)
    show("questions, by query", by_query)
    show("models, by feature", by_feature)
    show("in all", totals)
    print("\nA model has the grade of its worst question.")
    print(f"Each took {all_seconds:.3f} s of processor time, of which the brute force {brute_seconds:.3f} s.")
    return int(bool(totals["models"]["wrong"] or totals["models"]["bug"]))


if __name__ == "__main__":
    raise SystemExit(main())
