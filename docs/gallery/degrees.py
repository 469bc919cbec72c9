import matplotlib.pyplot as plt

import fiedler as fd

g = fd.generate("kronecker", initiator=[[0.95, 0.6], [0.6, 0.2]], power=12, seed=1)

_, ax = plt.subplots(figsize=(8, 5), layout="constrained")
fd.plot.degrees(g, [fd.fit(g, "erdos_renyi"), fd.fit(g, "kronecker")], ax=ax)
