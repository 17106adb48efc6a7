import json
import sys
from argparse import ArgumentParser
from base64 import b64encode
from mimetypes import guess_type
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from atlas.api.serializers import validate
from atlas.callers import Caller
from atlas.errors import InvalidInput
from atlas.terminal import as_json
from decisions.engine.defaults import DEFAULT_MODE, DEFAULT_MODES
from decisions.engine.request import ENGINES, DecideSerializer, read_request
from decisions.engine.result import Decision
from decisions.engine.service import decide_and_announce, warm_up


class Command(BaseCommand):
    help = "Decide whether a turn needs a search, and show each stage's verdict."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("prompt", help="the user's message, or - to read it from standard input")
        earlier = parser.add_mutually_exclusive_group()
        earlier.add_argument(
            "--after",
            nargs=2,
            action="append",
            metavar=("USER", "ASSISTANT"),
            help="an earlier exchange; repeat it, oldest first",
        )
        earlier.add_argument(
            "--history", type=Path, metavar="FILE", help="a JSON history, as /decide takes it"
        )
        parser.add_argument(
            "--attach", type=Path, action="append", default=[], metavar="FILE", help="a text file or an image"
        )
        parser.add_argument(
            "--mode", choices=list(DEFAULT_MODES), default=DEFAULT_MODE, help="default: balanced"
        )
        parser.add_argument(
            "--engine", choices=ENGINES, default="auto", help="which stages run; default: auto"
        )
        parser.add_argument("--collection", help="also apply this collection's patterns")
        parser.add_argument("--force-search", action="store_true", help="search, whatever any stage says")
        parser.add_argument("--json", action="store_true", help="print the reply of /decide with debug on")

    def handle(self, *args: Any, **options: Any) -> None:
        exchanges = [{"user": user, "assistant": assistant} for user, assistant in options["after"] or ()]
        fields = {
            "prompt": sys.stdin.read() if options["prompt"] == "-" else options["prompt"],
            "history": _read_history(options["history"]) if options["history"] else exchanges,
            "attachments": [_attachment(path) for path in options["attach"]],
            "search_decision_mode": options["mode"],
            "debug": True,
            **{name: options[name] for name in ("engine", "collection", "force_search")},
        }
        request = read_request(validate(DecideSerializer, fields), Caller(channel="cli"))
        if request.engine != "rules":
            # Otherwise the timings would mostly measure loading the models.
            warm_up()
        decision = decide_and_announce(request)
        if options["json"]:
            self.stdout.write(as_json(decision.reply))
            return
        self.stdout.write(_report(decision))
        for warning in decision.reply["warnings"]:
            self.stderr.write(f"Warning: {warning['message']}")


def _read_history(path: Path) -> Any:
    try:
        history = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not JSON: {error}") from None
    return history.get("messages", history) if isinstance(history, dict) else history


def _attachment(path: Path) -> dict[str, str]:
    data = path.read_bytes()
    media_type = guess_type(path)[0] or ("application/octet-stream" if b"\0" in data else "text/plain")
    if not data:
        return {"name": path.name, "text": ""}
    return {"name": path.name, "media_type": media_type, "data": b64encode(data).decode()}


def _report(decision: Decision) -> str:
    reply = decision.reply
    context = (f"{name.replace('_', ' ')} {value:.2f}" for name, value in reply["context"].items() if value)
    rows = [
        ("query", reply["query"]),
        ("terms", ", ".join(reply["search_terms"]) or "none"),
        ("context", ", ".join(context) or "none"),
        *((stage["stage"], _describe(stage)) for stage in decision.stages),
        ("time", f"{reply['timings_ms']['total']:.1f} ms"),
    ]
    verdict = "Search" if reply["should_search"] else "No search"
    heading = (
        f"{verdict} (confidence {reply['confidence']:.2f}, {reply['decision_method']}). {reply['reason']}"
    )
    return "\n".join([heading, "", *(f"  {label:<12}{text}" for label, text in rows)])


def _describe(stage: dict[str, Any]) -> str:
    parts = [stage["name"]] if "name" in stage else []
    if "should_search" in stage:
        parts.append("search" if stage["should_search"] else "no search")
    else:
        parts.append(f"failed ({stage['error']})" if "error" in stage else "abstained")
    parts += [f"{name} {stage[name]:.2f}" for name in ("need", "threshold", "confidence") if name in stage]
    parts += [name for name in ("settled", "cached") if stage.get(name)]
    parts += [f'{pattern["kind"]} "{pattern["text"][:40]}"' for pattern in stage.get("patterns", ())]
    return ", ".join(parts)
