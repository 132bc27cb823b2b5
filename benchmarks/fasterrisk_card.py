"""FasterRisk's first card for a file of 0/1 columns. It pins old libraries, so it has its own environment.

python fasterrisk_card.py FILE CONDITIONS REPEATS prints the card's errors at its best threshold, and the
median seconds.
"""

import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
X, y, times = table[:, :-1], table[:, -1], []
for _ in range(int(sys.argv[3])):
    start = time.perf_counter()
    optimizer = RiskScoreOptimizer(X=X, y=2 * y - 1, k=int(sys.argv[2]), lb=-5, ub=5)
    optimizer.optimize()
    times.append(time.perf_counter() - start)
scores = X @ optimizer.get_models()[2][0]
print(min(np.sum((scores >= cut) != y) for cut in [*np.unique(scores), np.inf]), np.median(times))
