import logging
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand
from tqdm import tqdm

from analytics.demo.traffic import COLLECTION, remove_demo_traffic, send_demo_traffic
from atlas.errors import InvalidInput
from atlas.text import count_of


class Command(BaseCommand):
    help = "Send sample traffic through the pipeline to fill the dashboard, or remove it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--conversations", type=int, default=300, help="How many to send (default: 300).")
        parser.add_argument("--days", type=int, default=7, help="Date them over this many days (default: 7).")
        parser.add_argument("--seed", type=int, default=0, help="Another seed gives other conversations.")
        parser.add_argument(
            "--remove", action="store_true", help="Delete the demo's events and its collection."
        )

    def handle(self, *, conversations: int, days: int, seed: int, remove: bool, **options: Any) -> None:
        if remove:
            self.stdout.write(f"Removed {count_of(remove_demo_traffic(), 'demo event')}.")
            return
        if conversations < 1 or not 1 <= days <= 365:
            raise InvalidInput("--conversations must be 1 or more, and --days from 1 to 365.")
        sending = send_demo_traffic(conversations, days, seed)
        # Each compromise step is logged, which would bury the progress bar.
        logging.disable(logging.INFO)
        try:
            turns = sum(tqdm(sending, total=conversations, unit=" conversations", disable=None, leave=False))
        finally:
            logging.disable(logging.NOTSET)
        self.stdout.write(
            f"Sent {count_of(turns, 'turn')} to the collection '{COLLECTION}'. Open /admin/ to see them.\n"
            "`atlas demo --remove` takes them away."
        )
