import matplotlib.pyplot as plt
import numpy as np

import fiedler as fd

rng = np.random.default_rng(0)
rows = np.repeat(rng.normal(0, 4, (6, 8)), 150, axis=0) + rng.normal(size=(900, 8))
g = fd.knn_graph(rows)
runs = fd.sweep(g, grid={"resolution": np.geomspace(0.05, 20, 12)}, score="stability")

_, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
fd.plot.sweep(runs, ax=left)
fd.plot.embedding(fd.Embedding(g, rows), runs.best, ax=right)
