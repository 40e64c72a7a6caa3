"""A ThinLTO distributor that runs lld's jobs one after another."""

import json
import subprocess
import sys

with open(sys.argv[-1], encoding="utf-8") as description:
    work = json.load(description)
for job in work["jobs"]:
    subprocess.run(work["common"]["args"] + job["args"], check=True)
