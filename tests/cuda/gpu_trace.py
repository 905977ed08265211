"""Reads the GPU's part of a Chrome trace, for the tests and for gpu_check.py alike."""

import re
from collections import Counter

SPIN = "void spin<float>(unsigned long long)"
# What the workload `tour` gives the GPU: the name, the launcher and the bytes of each piece.
TOUR = Counter(
    {
        ("Memcpy HtoD", "cuMemcpyHtoD", 4096): 1,
        ("Memset", "cuMemsetD8Async", 1024): 1,
        ("Memcpy DtoD", "cuMemcpyDtoDAsync", 512): 1,
        ("left", "cuGraphLaunch", None): 2,
        ("right", "cuGraphLaunch", None): 2,
        (SPIN, "cuLaunchKernel", None): 2,
        ("Memcpy DtoH", "cuMemcpyDtoH", 256): 1,
    }
)


class GpuTrace:
    def __init__(self, trace):
        self.events = trace["traceEvents"]
        self.warnings = [str(warning) for warning in trace.get("warnings", [])]
        self.calls = self.slices("CUDA")
        self.kernels = self.slices("Kernel")
        self.work = self.slices("Kernel", "Memcpy")
        self._launchers = {
            call["args"]["correlation"]: call
            for call in self.calls
            if "correlation" in call.get("args", {})
        }

    def slices(self, *cats):
        found = [e for e in self.events if e.get("ph") == "X" and e.get("cat") in cats]
        return sorted(found, key=lambda event: event["ts"])

    def named(self, name):
        return [event for event in self.calls + self.work if event["name"] == name]

    def launcher(self, work):
        """The driver call that gave the GPU this work, or None."""
        return self._launchers.get(work["args"].get("correlation"))

    def lane(self, event):
        for label in self.events:
            if label.get("name") == "thread_name" and all(
                label[key] == event[key] for key in ("pid", "tid")
            ):
                return label["args"]["name"]
        return None

    def launcher_name(self, work):
        return (self.launcher(work) or {}).get("name")

    def dropped(self):
        counts = [re.search(r"(\d[\d,]*) GPU activity records", text) for text in self.warnings]
        return sum(int(found[1].replace(",", "")) for found in counts if found)

    def census(self):
        return Counter(
            (w["name"], self.launcher_name(w), w["args"].get("bytes")) for w in self.work
        )

    def listing(self):
        """All that a replay must reproduce: everything but when the work began."""
        kept = ("grid", "block", "registers", "shared_memory", "bytes", "direction", "graph")
        return [
            {
                "name": work["name"],
                "lane": self.lane(work),
                "launcher": self.launcher_name(work),
                "dur": work["dur"],
                **{key: work["args"][key] for key in kept if key in work["args"]},
            }
            for work in self.work
        ]
