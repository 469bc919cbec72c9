"""The disk cache of compiled kernels."""

import os

from tests.support import run_python


def test_jit_cache_is_invalidated_by_edit_to_helper_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        "from fiedler.kit import jit\nfrom helper import get_value\n@jit\ndef call_helper():\n    return get_value()\n"
    )
    code = "from caller import call_helper; print(call_helper(), len(call_helper.stats.cache_hits))"
    outputs = []
    for value in (1, 1, 2):
        (tmp_path / "helper.py").write_text(
            f"from fiedler.kit import jit\n@jit\ndef get_value():\n    return {value}\n"
        )
        outputs.append(run_python(code, cwd=tmp_path, env={"PYTHONDONTWRITEBYTECODE": 1}))
    assert outputs == ["1 0", "1 1", "2 0"]


def test_jit_imports_compiler_only_for_uncached_kernels(tmp_path):
    code = """
import sys, fiedler as fd
print(fd.detect(fd.sample("three_cliques")).n_communities, "numba.np.arraymath" in sys.modules)
from fiedler.kit import jit
print(jit(lambda: len({"a": 1, "b": 2}))())
"""
    run_python(code, cwd=tmp_path)  # Fill the cache.
    assert run_python(code, cwd=tmp_path).split() == ["3", "False", "2"]


def test_jit_recompiles_and_repairs_corrupt_cache(tmp_path):
    cases = [(suffix, size, borrows) for suffix in ("nbi", "nbc") for size in (0, 100) for borrows in (False, True)]
    sources = [
        f"@jit(borrows={borrows})\ndef kernel_{index}():\n    return {index}\n"
        for index, (_, _, borrows) in enumerate(cases)
    ]
    (tmp_path / "kernels.py").write_text("from fiedler.kit import jit\n" + "".join(sources))
    code = """
        import kernels
        functions = [getattr(kernels, f"kernel_{index}") for index in range(8)]
        print(sum(kernel() for kernel in functions), sum(len(kernel.stats.cache_hits) for kernel in functions))
    """
    outputs = [run_python(code, cwd=tmp_path, env={"NUMBA_CACHE_DIR": tmp_path})]
    for index, (suffix, size, _) in enumerate(cases):
        os.truncate(next(tmp_path.rglob(f"kernels.kernel_{index}-*.{suffix}")), size)
    outputs += [run_python(code, cwd=tmp_path, env={"NUMBA_CACHE_DIR": tmp_path}) for _ in range(2)]
    assert outputs == ["28 0", "28 0", "28 8"]
