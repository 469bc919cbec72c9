import matplotlib.pyplot as plt

import fiedler as fd

g = fd.generate("block_model", sizes=[120, 100, 80, 60], p_in=0.2, p_out=0.015, seed=1)
found = fd.detect(g, "spectral")

_, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
fd.plot.spectrum(found, ax=left)
fd.plot.embedding(fd.embed(g, "spectral", dim=3), found, ax=right)
