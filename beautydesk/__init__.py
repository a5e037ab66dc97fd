"""Learn a user's taste in faces, rank photos by it and morph a face along it."""

import os

__version__ = "1.3.0"

THREAD_ENVIRONMENT = {
    # The matrix products are small, and BLAS threads would block each other on a loaded CPU.
    "OPENBLAS_NUM_THREADS": "1",
    # Idle OpenMP threads busy-wait by default, which takes cores from the active threads.
    "OMP_WAIT_POLICY": "PASSIVE",
    "KMP_BLOCKTIME": "0",
}
for _name, _value in THREAD_ENVIRONMENT.items():
    os.environ.setdefault(_name, _value)
