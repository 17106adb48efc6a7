#!/usr/bin/env python
from atlas.cli import manage

if __name__ == "__main__":
    manage()
