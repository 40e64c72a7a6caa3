"""with-distccd.py LOG COMMAND...: runs COMMAND with a distcc worker on the loopback interface."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOST = "127.0.0.1"

log = Path(sys.argv[1]).resolve()
with socket.socket() as probe:
    probe.bind((HOST, 0))
    port = probe.getsockname()[1]

# Debian's own list of compilers has only those that were installed before distcc.
compilers = tempfile.NamedTemporaryFile("w")
print(shutil.which(f"clang-{os.environ['NESTFOLD_LLVM']}"), file=compilers, flush=True)
os.chmod(compilers.name, 0o644)

with log.open("w") as output:
    worker = subprocess.Popen(
        ["distccd", "--daemon", "--no-detach", "--jobs=1", f"--listen={HOST}", f"--allow={HOST}",
         f"--port={port}", "--log-stderr", "--log-level=info"],
        env=os.environ | {"DISTCC_CMDLIST": compilers.name},
        stderr=output, start_new_session=True)
try:
    deadline = time.monotonic() + 60
    while "daemon started" not in log.read_text():
        if worker.poll() is not None or time.monotonic() > deadline:
            sys.exit("distccd did not start:\n" + log.read_text())
        time.sleep(0.05)
    settings = {"DISTCC_HOSTS": f"{HOST}:{port}", "DISTCC_FALLBACK": "0",
                "DISTCC_DIR": str(log.parent)}
    sys.exit(subprocess.run(sys.argv[2:], env=os.environ | settings).returncode)
finally:
    worker.terminate()
    worker.wait()
