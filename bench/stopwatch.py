"""Prints a command's seconds, peak megabytes and exit code. Its own output goes to standard error."""

import os
import sys
import time

start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
print([time.perf_counter() - start, megabytes, os.waitstatus_to_exitcode(status)])
