import json
from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/atlas.backup"))


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())
