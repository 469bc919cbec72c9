import matplotlib.pyplot as plt

import fiedler as fd

found = fd.detect(fd.sample("les_miserables"))

_, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
fd.plot.network(found, ax=left)
fd.plot.adjacency(found, ax=right)
