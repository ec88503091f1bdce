"""Rerun the twin paper's Tables 1, 2, B1 and B2, and set them beside the published figures.

    python experiments/twin_paper.py DATA_FOLDER WORK_FOLDER

DATA_FOLDER holds the six public sets as NAME.csv.gz, with the target last. WORK_FOLDER keeps the
jobs, so the same command resumes. It takes over an hour of one core. twin_published.csv has the
mean RMSEs that Wetzel et al. give in those tables.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from streamsim.data.generators import GENERATORS
from streamsim.report.tables import as_csv, as_markdown, write_text
from streamsim.report.twin_tables import BINS, shown
from streamsim.studies.twin import PAPER, twin_study

SPLITS, LOOP_WEIGHTS = 10, (0.1, 1, 10, 100)
HERE = Path(__file__).parent
PUBLISHED = pd.read_csv(HERE / "twin_published.csv").set_index(["table", "data", "labeled", "test"])
SUPERVISED, SEMI = PUBLISHED.columns


def with_paper(result, name, papers_table):
    return result.table(name).join(PUBLISHED.loc[papers_table], on=["data", "labeled", "test"])


def beside_paper(result, name):
    table = with_paper(result, name, name)
    pairs = zip(table[SUPERVISED], table[SEMI], strict=True)
    paper = [
        f"{before:.4f} → {after:.4f} ({100 * (1 - after / before):+.1f})" for before, after in pairs
    ]
    for (labeled, test), cells in (
        shown(table, name).assign(paper=paper).groupby(["labeled", "test"], sort=False)
    ):
        yield f"{name}, {labeled} labels, {test}", cells.drop(columns=["labeled", "test"])


def ratios_to_paper(result):
    """Each recipe's transductive RMSE at 30% labels, over that of the paper's Table 2."""
    tables = [with_paper(result, name, "twin") for name in ("twin", "default")]
    twin, default = (
        t.query("labeled == 30 and test == 'transductive'").set_index("data") for t in tables
    )
    errors = twin[["with loops"]].join(default[["no loops", "labeled loops only", "default"]])
    ratios = errors.rename(columns={"with loops": "published()"}).div(twin[SEMI], axis="index")
    ratios.loc["geometric mean"] = gmean(ratios)
    cells = shown(default.reset_index(), "default").set_index("data")
    extra = {"default RMSE": cells["default"], "gain from unlabeled rows (%)": cells["gain (%)"]}
    return ratios.map("{:.3f}".format).assign(**extra).reset_index()


folder, work = map(Path, sys.argv[1:])
data = {name: name if name in GENERATORS else folder / f"{name}.csv.gz" for name in PAPER.data}
result = twin_study(
    data, splits=SPLITS, loop_weights=LOOP_WEIGHTS, by_type="boston", out=work, progress=True
)
tables = [*beside_paper(result, "twin"), *beside_paper(result, "cotraining")]
tables.append(("RMSE over the paper's, 30% labels, transductive", ratios_to_paper(result)))
print("\n".join(f"{title}\n\n{as_markdown(cells)}" for title, cells in tables))

runs = result.runs.drop(columns=BINS).map(lambda v: float(f"{v:.5g}") if type(v) is float else v)
write_text(HERE / "results" / "twin_runs.csv", as_csv(runs))
(HERE.parent / "plots").mkdir(exist_ok=True)
for figure in (work / "figures").glob("*.png"):
    shutil.copy(figure, HERE.parent / "plots" / f"twin_{figure.name}")
