"""FasterRisk's first card. It pins old libraries, so it has its own environment.

python fasterrisk_card.py IN OUT reads the arrays X, y and k of an .npz file, and writes the card's points,
its intercept and multiplier, and the CPU seconds that it took.
"""

import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

task = np.load(sys.argv[1])
X, y = task["X"].astype(float), 2.0 * task["y"] - 1
start = time.process_time()
optimizer = RiskScoreOptimizer(X=X, y=y, k=int(task["k"]), lb=-5, ub=5)
optimizer.optimize()
seconds = time.process_time() - start
multiplier, intercept, points = (each[0] for each in optimizer.get_models())
np.savez(sys.argv[2], points=points, intercept=intercept, multiplier=multiplier, seconds=seconds)
