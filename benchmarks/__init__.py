"""Each module is a command: `python -m benchmarks.NAME DATA`. See docs/benchmarks.md."""

import beautydesk  # noqa: F401 (its thread settings must come before NumPy)
