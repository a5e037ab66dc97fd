"""Time the first scored photo of a new directory, including model loading.

python -m benchmarks.first_photos DIRECTORY
"""

import sys
import time
from pathlib import Path

from beautydesk.actions.profiles import DEFAULT_PROFILE_NAME, load_snapshot
from beautydesk.actions.train import load_or_train_taste
from beautydesk.ranking.pipeline import rank_directory
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.util.progress import no_progress
from beautydesk.workspace import Workspace


def measure_first_result(directory: Path) -> float:
    workspace = Workspace()
    snapshot = load_snapshot(workspace, DEFAULT_PROFILE_NAME, allow_new=True)
    start = time.perf_counter()
    models = PreferenceModels(load_or_train_taste(workspace, snapshot))
    updates = rank_directory(workspace, snapshot, [directory], lambda: models, False, no_progress)
    if any(update.state.table.is_scored.any() for update in updates):
        return time.perf_counter() - start
    raise SystemExit(f"No scorable face was found in {directory}.")


if __name__ == "__main__":
    print(measure_first_result(Path(sys.argv[1])))
