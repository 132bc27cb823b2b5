"""The picture of the README, docs/overview.png: odds ratios under separation, and the best linear rule."""

from pathlib import Path

import matplotlib.pyplot as plt

import separatrix as sx

folder = Path(__file__).parent
figure = plt.figure(figsize=(10.5, 3.4), layout="constrained")
left, right = figure.subfigures(1, 2, width_ratios=[3, 2], wspace=0.05)

patients = sx.read_table(folder / "endometrial.csv")
labels = {"NV": "Neovasculation", "PI": "Pulsatility", "EH": "Height"}
sx.regress("y ~ .", patients).report(labels=labels, per={"PI": 10}).plot(ax=left.subplots())
left.suptitle("Odds ratios where logistic regression has none", weight="bold")

women = sx.read_table(folder / "hemophilia75.csv")
best = sx.min_errors("y ~ .", women)
sx.plot.plane(best, "y ~ .", women, ax=right.subplots())
right.suptitle(f"No line makes fewer than {best.lower} errors", weight="bold")
plt.show()
