"""`symbayes filter`, which the Quarto extension calls."""

import json
import sys
from argparse import Namespace

from symbayes.cli import report
from symbayes.publish.hosts.pandoc_filter import Filter

OLDEST_TREE = [1, 22]  # pandoc 2.11


def filter_document(options: Namespace) -> int:
    try:
        document = json.load(sys.stdin.buffer)
        is_readable = document["pandoc-api-version"] >= OLDEST_TREE and {"meta", "blocks"} <= document.keys()
    except (ValueError, KeyError, TypeError):
        is_readable = False
    if not is_readable:
        print("symbayes: the standard input is not a document in the JSON of pandoc 2.11 or later", file=sys.stderr)
        return 2
    work = Filter(document, options.format, options.source, options.closed_preamble)
    work.run()
    for file, fault in map(work.files.located, work.faults or work.warnings):
        print(report.line_text(file, fault), file=sys.stderr)
    if not work.faults:
        json.dump(work.document, sys.stdout)
    return max((fault.status for fault in work.faults), default=0)
