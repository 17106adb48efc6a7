"""One run: traffic, kills, and then the checks."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.faults.killing import Killer, plan
from benchmarks.faults.traffic import COLLECTION, ROUTE, Traffic, search, write
from tests.runtime.installation import Installation

KEY = "a-key-for-the-fault-harness"
ENVIRONMENT = {"ATLAS_API_KEY": KEY, "ATLAS_DEMO": "false"}
SETTLE_SECONDS = 600
FIND_DAMAGE = (
    "import json; from benchmarks.faults.integrity import find_damage; "
    f"print(json.dumps(find_damage({COLLECTION!r})))"
)


@dataclass(frozen=True)
class Report:
    kills: Counter[str]
    counts: Counter[str]
    seconds_to_settle: int
    problems: list[str]


def run(atlas: Installation, kills: int, seed: int, say: Callable[[str], None] = lambda line: None) -> Report:
    """The seed fixes the kills and each client's choices. How they interleave is up to the machine."""
    killed: Counter[str] = Counter()
    with atlas.client(KEY) as client, ThreadPoolExecutor() as pool:
        client.post("/collections", json={"name": COLLECTION}).raise_for_status()
        traffic = Traffic(client)
        clients = [pool.submit(write, traffic, name, random.Random(f"{seed} {name}")) for name in "ab"]
        clients.append(pool.submit(search, traffic, random.Random(f"{seed} search")))
        killer = Killer(atlas, traffic, random.Random(f"{seed} kills"))
        try:
            for number, target in enumerate(plan(kills, random.Random(seed)), start=1):
                killer.kill(target)
                killed[target] += 1
                say(f"Kill {number}: {target}. Problems so far: {traffic.problems or 'none'}.")
        except TimeoutError as error:
            return Report(killed, traffic.counts, 0, [*traffic.problems, str(error)])
        finally:
            traffic.stopping.set()
        last_kill = time.monotonic()
        for finished in clients:
            finished.result()
        _await_indexing(traffic)
        seconds = round(time.monotonic() - last_kill)
        traffic.check_end_state()
    checked = atlas.run("shell", "-v0", "-c", FIND_DAMAGE)
    damage = [checked.stderr] if checked.returncode else json.loads(checked.stdout)
    return Report(killed, traffic.counts, seconds, traffic.problems + damage)


def _await_indexing(traffic: Traffic) -> None:
    """Only reads, so that whatever finishes does so unaided."""
    deadline = time.monotonic() + SETTLE_SECONDS
    while (status := traffic.insist("GET", ROUTE).json())["pending"] or status["failed"]:
        if time.monotonic() > deadline:
            traffic.problems.append(f"Indexing did not finish: {status}")
            return
        time.sleep(0.5)
    traffic.counts.update(
        {"documents at the end": status["documents"], "chunks at the end": status["chunks"]}
    )
