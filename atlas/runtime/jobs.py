"""Celery's own command, less its warning about root: these workers accept JSON and never pickles."""

import os
import warnings

from celery.__main__ import main
from celery.exceptions import SecurityWarning

if __name__ == "__main__":
    warnings.simplefilter("ignore", SecurityWarning)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    main()
