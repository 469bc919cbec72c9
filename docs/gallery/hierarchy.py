import matplotlib.pyplot as plt

import fiedler as fd

found = fd.detect(fd.sample("karate"), "girvan_newman")

_, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
fd.plot.dendrogram(found, ax=left)
fd.plot.network(found, ax=right)
