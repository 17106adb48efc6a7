"""Fit the shipped classifier, and write decisions/classifier/weights.json.

python -m benchmarks.decisions.fit DATA/decisions
"""

import json

from benchmarks.decisions.data import sources_from_arguments
from benchmarks.decisions.training import fit, training_samples
from decisions.classifier.model import SHIPPED_WEIGHTS

if __name__ == "__main__":
    samples = training_samples(sources_from_arguments(__doc__))
    weights = json.dumps(fit(samples).to_json(), ensure_ascii=False, separators=(",", ":"))
    SHIPPED_WEIGHTS.write_text(weights + "\n", encoding="utf-8")
    print(f"Fitted on {len(samples):,} turns. Wrote {SHIPPED_WEIGHTS}.")
