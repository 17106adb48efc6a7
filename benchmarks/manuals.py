"""Ask a new user's questions of Debian's manuals, and count those that a hit in the top three answers.

python -m benchmarks.manuals /usr/share/doc [--show] [--only NAME] [--no-ingest]

The questions and the patterns that mark an answer are model-labelled. They were written before any search was run.
"""

import argparse
import re
from pathlib import Path

from benchmarks.starting import set_up_django

PATHS = {
    "postgres": ["postgresql-doc-15/html"],
    "python": ["python3.11/html/_sources"],
    "pdfs": [
        "bzip2/manual.pdf.gz",
        "libtasn1-doc/libtasn1.pdf",
        "valgrind/valgrind_manual.pdf.gz",
        "shared-mime-info/shared-mime-info-spec.pdf",
        "fontconfig/fontconfig-user.pdf.gz",
    ],
}
QUESTIONS = {
    "postgres": [
        ("How do I back up a single database?", r"pg_dump\b"),
        ("What is the default value of work_mem?", r"four megabytes"),
        ("How can I create an index without locking the table?", r"CONCURRENTLY"),
        ("how do i insert a row or update it if it already exists", r"ON CONFLICT|MERGE"),
        ("What's the difference between json and jsonb?", r"decomposed binary|jsonb does not preserve"),
        ("How do I change a user's password?", r"ALTER (ROLE|USER) .*PASSWORD|\\password"),
        ("How big can a bigint be?", r"9223372036854775807"),
        ("How do I see which queries are running right now?", r"pg_stat_activity"),
    ],
    "python": [
        ("How do I read a file line by line?", r"for line in f|readline"),
        ("How do I pretty print JSON?", r"indent"),
        ("How can I sort a list of objects by an attribute?", r"attrgetter|key=lambda"),
        ("How do I create a virtual environment?", r"-m venv"),
        ("run a shell command and capture its output", r"capture_output|check_output|getoutput|stdout=PIPE"),
        ("What is the GIL?", r"only one thread"),
        ("How do I parse a date from a string?", r"strptime|fromisoformat"),
    ],
    "pdfs": [
        ("How do I recover data from a damaged bz2 file?", r"bzip2recover"),
        ("What does definitely lost mean in a leak report?", r"no pointer to the block"),
        ("How do I hide Valgrind errors that come from system libraries?", r"suppress"),
        ("Which pattern wins when several globs match a file name?", r"longest pattern|biggest weight"),
        ("Where does fontconfig look for its configuration file?", r"fonts\.conf"),
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append", choices=PATHS)
    parser.add_argument("--show", action="store_true", help="Print the context of each search.")
    parser.add_argument("--no-ingest", action="store_true", help="Use the collections as they are.")
    parser.add_argument("--search-method", default="auto")
    given = parser.parse_args()
    set_up_django()
    from django.core.management import call_command

    from atlas.runtime.database import prepare_database
    from decisions.optimizer import format_search_context
    from search.engine import search_with_compromise

    prepare_database()
    for name in given.only or PATHS:
        if not given.no_ingest:
            call_command("ingest", *(given.folder / path for path in PATHS[name]), collection=name)
        answered = 0
        for question, answer in QUESTIONS[name]:
            hits, _ = search_with_compromise(name, question, k=3, search_method=given.search_method)
            ranks = [rank for rank, hit in enumerate(hits, start=1) if re.search(answer, hit["text"])]
            answered += bool(ranks)
            print(f"{ranks[0] if ranks else '-'}  {question}")
            if given.show:
                print(format_search_context(hits), end="\n\n")
        print(f"{name}: {answered} of {len(QUESTIONS[name])} answered in the top 3\n")


if __name__ == "__main__":
    main()
