"""The time and output size of ``fiedler report``."""

import tempfile
from pathlib import Path

from tests.benchmarks.harness import Case, make_python_runner, register_benchmark
from tests.support import require_data_file


@register_benchmark("reports.command")
def benchmark_report_command():
    """Time the complete process. Quality is the size of the HTML file in MB."""
    with tempfile.TemporaryDirectory() as directory:
        report_path = Path(directory) / "report.html"

        def read_report_megabytes(_):
            return report_path.stat().st_size / 1e6

        for name, goal in (("football.gml", "5 s"), ("tech-RL-caida.edges.gz", "60 s and 10 MB")):
            run = make_python_runner("-m", "fiedler", "report", require_data_file(f"graphs/{name}"), "-o", report_path)
            yield Case(name, run, compute_quality=read_report_megabytes, goal=goal, single_run=name != "football.gml")
