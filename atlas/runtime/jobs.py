"""Celery's own command, less its warning about root: these workers accept JSON and never pickles."""

import os
import warnings

from celery.__main__ import main
from celery.exceptions import SecurityWarning

from atlas.runtime.processes import quieten_collector

if __name__ == "__main__":
    quieten_collector()
    warnings.simplefilter("ignore", SecurityWarning)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    main()
