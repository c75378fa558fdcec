import platform
import subprocess
import sys

import pytest

FAULTS = """
import resource, sys
from trustbook.measuring.allocator import keep_freed_memory
if sys.argv[1] == "keep":
    keep_freed_memory()
b"x" * 2**26
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(10):
    b"x" * 2**26
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_a_large_block_is_reused_without_asking_for_its_pages_again():
    kept, returned = (
        int(subprocess.check_output([sys.executable, "-c", FAULTS, how]))
        for how in ("keep", "return")
    )
    assert 10 * kept < returned
