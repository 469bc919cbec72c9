import fiedler as fd

result = fd.benchmark_detectors(["leiden", "infomap", "walktrap", "overlapping"], seed_count=3)
fd.plot.benchmark(result)
