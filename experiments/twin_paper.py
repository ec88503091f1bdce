"""Rerun the twin paper's Tables 1, 2, B1 and B2, and set them beside the published figures.

    python experiments/twin_paper.py DATA_FOLDER WORK_FOLDER

DATA_FOLDER holds the six public sets as NAME.csv.gz, with the target last. WORK_FOLDER keeps the
jobs, so the same command resumes. It takes about an hour of one core.
"""

import sys
from pathlib import Path

from streamsim.data.generators import GENERATORS
from streamsim.studies.twin import PAPER, twin_study

SPLITS, LOOP_WEIGHTS = 10, (0.1, 1, 10, 100)

folder, work = map(Path, sys.argv[1:])
data = {name: name if name in GENERATORS else folder / f"{name}.csv.gz" for name in PAPER.data}
result = twin_study(
    data, splits=SPLITS, loop_weights=LOOP_WEIGHTS, by_type="boston", out=work, progress=True
)
print(result)
