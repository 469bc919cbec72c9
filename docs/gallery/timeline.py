import matplotlib.pyplot as plt

import fiedler as fd

sizes = [[40, 30, 60], [40, 30, 60], [70, 60], [70, 35, 25], [70, 35, 25]]
weeks = {
    f"week {number}": fd.generate("block_model", sizes=week_sizes, p_in=0.4, p_out=0.01, seed=number)
    for number, week_sizes in enumerate(sizes, 1)
}

_, ax = plt.subplots(figsize=(12, 4.5), layout="constrained")
fd.plot.timeline(fd.detect(fd.Layers(weeks), coupling=1), ax=ax)
