"""`symbayes derive` and `symbayes check`."""

import sys
from argparse import Namespace
from collections.abc import Callable

from symbayes.cli import report
from symbayes.cli.arguments import printing_options
from symbayes.cli.proofs import Proofs
from symbayes.outcome import Outcome
from symbayes.publish.running.jobs import DOCUMENT_SUFFIXES, RunSource
from symbayes.publish.running.proofreading import Proofread
from symbayes.publish.running.workers import Failure, Pool
from symbayes.sources.files import MAX_SOURCE_BYTES, matching

ANSWERED = ("derive", "check", "refute", "show")
_SET_APART = {*ANSWERED, "plot", "heading"}


def derive_or_check(options: Namespace, pool: Pool) -> int:
    options.files = matching(options.files)
    jobs = _jobs(options)
    show = _json if options.json else _verdict if options.command == "check" else _working(options, len(jobs) > 1)
    outcomes, lines = [], []
    proofs = Proofs(options)
    tasks = [pool.submit(job, options.timeout) for job in jobs]
    for job, task in zip(jobs, tasks, strict=True):
        for item in task:
            if not isinstance(item, Outcome | Failure):
                proofs.take(item)
                continue
            proofs.clear_progress()
            file, outcome = report.as_outcome(job.path, item)
            outcomes.append(outcome._replace(blocks=(), steps=()))
            if options.command == "derive" or outcome.error is not None or outcome.verdict:
                show(file, outcome)
                lines.append(report.line_text(file, outcome))
    proofs.clear_progress()
    if options.command == "check" and not options.json:
        counts = [report.closing_count(outcomes)] if lines or not proofs.is_wanted else []
        print(*counts, *([proofs.count] if proofs.is_wanted else []), sep="\n", flush=True)
    if options.report:
        proofs.write_report(lines)
    return max([proofs.status, *(outcome.status for outcome in outcomes)])


def _jobs(options: Namespace) -> list[RunSource | Proofread]:
    settings = printing_options(options)
    if options.command == "check" and not options.json:
        settings |= {"detail": "answer"}  # no working is shown, so a claim needs none
    jobs: list[RunSource | Proofread] = [
        Proofread(path, settings, options.timeout, options.all)
        if options.command == "check" and path.lower().endswith(DOCUMENT_SUFFIXES)
        else RunSource(path, settings, _standard_input() if path == "-" else None)
        for path in options.files
    ]
    if options.statements:
        jobs.append(RunSource("-e", settings, "\n".join(options.statements)))
    return jobs


def _standard_input() -> str:
    data = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise OSError(f"the standard input is larger than the limit of {MAX_SOURCE_BYTES // 2**20} MiB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise OSError("the standard input's encoding is not UTF-8") from None


def _json(file: str, outcome: Outcome) -> None:
    if outcome.error is not None or outcome.keyword in ANSWERED:
        print(report.json_text(file, outcome), flush=True)


def _verdict(file: str, outcome: Outcome) -> None:
    print(report.line_text(file, outcome), flush=True)


def _working(options: Namespace, name_files: bool) -> Callable[[str, Outcome], None]:
    from symbayes.render.terminal import as_latex, as_text

    render = as_latex if options.latex else as_text
    last_file, last_keyword = None, ""

    def show(file: str, outcome: Outcome) -> None:
        nonlocal last_file, last_keyword
        if outcome.error is not None:
            print(report.error_text(file, outcome), file=sys.stderr, flush=True)
            return
        text = render(outcome).rstrip("\n")
        if not text:
            if outcome.verdict:  # it was stopped before it had any working
                print(report.verdict_text(file, outcome), file=sys.stderr, flush=True)
            return
        stands_apart = options.latex or file != last_file or {outcome.keyword, last_keyword} & _SET_APART
        if last_file is not None and stands_apart:
            print()
        if name_files and file != last_file:
            print(f"% {file!a}" if options.latex else f"==> {file} <==")
        last_file, last_keyword = file, outcome.keyword
        print(text, flush=True)

    return show
