"""Records dcurves's net benefit on the simulated cohort. Run in this folder with dcurves installed."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from dcurves import dca

cohort = pd.read_csv("simulated.csv")
score = -6 + 0.06 * cohort.age + 0.2 * cohort.psa - 0.02 * cohort.volume + 1.5 * (cohort.pirads > 3)
table = dca(cohort.assign(risk=1 / (1 + np.exp(-score))), "cspca", ["risk"], thresholds=np.arange(1, 51) / 100)
recorded = {
    name: rows[["threshold", "net_benefit", "net_intervention_avoided"]].to_numpy().tolist()
    for name, rows in table.groupby("model")
    if name != "none"
}
Path("dcurves.json").write_text(json.dumps(recorded) + "\n")
