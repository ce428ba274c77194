"""The process behind `--ray local`: a one-node cluster that lasts until its input closes."""

import contextlib
import logging
import os
import sys
import tempfile
from pathlib import Path

import psutil

_OBJECT_STORE_BYTES = 1 << 30
# Ray puts sockets deep inside its folder, and a socket's path is at most 107 bytes.
_MAX_TEMP_DIR_CHARS = 24


def main() -> None:
    address_pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    short = len(tempfile.gettempdir()) <= _MAX_TEMP_DIR_CHARS
    with tempfile.TemporaryDirectory(
        prefix="ray", dir=None if short else "/tmp", ignore_cleanup_errors=True
    ) as folder:
        # Even with usage statistics off, Ray asks the clouds' metadata addresses where it is,
        # unless it finds this file in its home.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ["HOME"] = folder
        import ray

        try:
            ray.init(
                address="local",
                num_cpus=int(sys.argv[1]),
                num_gpus=0,
                resources={"TPU": 0},  # detecting TPUs asks a metadata address too
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                _temp_dir=folder,
            )
            print(ray.get_runtime_context().gcs_address, file=address_pipe, flush=True)
            sys.stdin.read()
        finally:
            descendants = psutil.Process().children(recursive=True)
            ray.shutdown()
            for process in descendants:
                with contextlib.suppress(psutil.Error):
                    process.kill()


if __name__ == "__main__":
    main()
