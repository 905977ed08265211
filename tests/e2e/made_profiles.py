"""Small profiles written by hand, for what no TensorFlow on a machine without a GPU writes."""

import struct

from xplanes import nested, number

START_US = 1_600_000_000_000_000
GPU = "/job:localhost/replica:0/task:0/device:GPU:0"


def node(name, start, duration, label=""):
    return nested(2, nested(1, name) + number(2, start) + number(5, duration) + nested(8, label))


def run_metadata(devices):
    """`devices` maps a name to its nodes."""
    stats = (nested(1, nested(1, name) + b"".join(nodes)) for name, nodes in devices.items())
    return nested(1, b"".join(stats))


def gpu_step(host_start=START_US, device_start=START_US):
    """Two launches of 10 us each, whose kernels take 100 and 50 us, and a copy."""
    kernels = [
        node("conv:Conv2D", device_start + 30, 100),
        node("relu:Relu#id=1#@@relu_kernel", device_start + 130, 50),
    ]
    copy = node("edge_3_x:MEMCPYHtoD", device_start + 5, 4, "MEMCPYHtoD 4096 bytes (Pinned)")
    launches = [
        node("_SOURCE", host_start, 1, "_SOURCE = NoOp()"),
        node("conv", host_start + 20, 10, "conv = Conv2D(x, kernel)"),
        node("relu", host_start + 125, 10, "relu = Relu(conv)"),
    ]
    return {
        GPU: launches,
        "/device:GPU:0/stream:all": kernels,
        "/device:GPU:0/stream:14": [*kernels, copy],
        "/device:GPU:0/memcpy": [copy],
    }


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def event_record(step, content):
    event = b"\x09" + struct.pack("<d", START_US / 1e6) + number(2, step) + content
    length = struct.pack("<Q", len(event))
    return length + masked_crc(length) + event + masked_crc(event)


def summary_of(metadata):
    """As TensorFlow 2 puts a RunMetadata in an event."""
    plugin = nested(9, nested(1, nested(1, "graph_run_metadata")))
    return nested(5, nested(1, nested(1, "tag") + nested(8, nested(8, metadata)) + plugin))


def legacy_trace():
    thread = nested(3, number(1, 7) + nested(2, nested(1, "tf_Compute") + number(2, 7)))
    device = nested(1, number(1, 0) + nested(2, nested(1, "/host:CPU") + thread))
    long_name = nested(11, nested(1, "long name") + nested(2, "dense/MatMul:MatMul"))
    times = number(9, 5_000_000) + number(10, 2_500_000)
    return device + nested(4, number(2, 7) + nested(3, "MatMul") + times + long_name)


def event(ph, name, ts, pid=1, tid=1, **rest):
    return {"ph": ph, "name": name, "pid": pid, "tid": tid, "ts": ts, **rest}


def paired_events():
    """Every way in which a Chrome trace gives one thing as several events."""
    return [
        event("B", "outer", 10, args={"early": 1}),
        event("B", "inner", 12),
        event("E", "", 15),
        event("E", "", 20, args={"late": [1, {"x": None}]}),
        event("b", "request", 11, cat="net", id="0x1"),
        event("b", "request", 12, cat="net", id="0x2"),
        event("e", "request", 30, cat="net", id="0x1"),
        event("e", "request", 35, cat="net", id="0x2"),
        event("X", "consumer", 25, tid=2, dur=5),
        event("f", "handoff", 26, tid=2, cat="flow", id=9, bp="e"),
        event("s", "handoff", 13, cat="flow", id=9),
        event("C", "queue", 14, args={"depth": 3}),
        event("i", "mark", 16, s="t"),
        event("B", "never ends", 22),
        event("E", "", 40, tid=3),
        event("M", "thread_name", 0, args={"name": "main"}),
    ]


def kineto():
    """Shaped like PyTorch's, with labels and base time last. A kernel outlasts its step."""
    link = {"External id": 5, "correlation": 77}
    kernel = {**link, "grid": [128, 1, 1], "block": [64, 2, 1], "registers per thread": 32}
    allocation = {"Bytes": 512, "Total Allocated": 1024, "Addr": 64, "Device Type": 1}
    events = [
        event("X", "ProfilerStep#3", 1000, 41, 41, dur=100, cat="user_annotation"),
        event("X", "ProfilerStep#4", 1100, 41, 41, dur=100, cat="user_annotation"),
        event("X", "aten::mm", 1010.125, 41, 41, dur=50, cat="cpu_op", args={"External id": 5}),
        event("X", "cudaLaunchKernel", 1020, 41, 41, dur=5, cat="cuda_runtime", args=link),
        event("X", "sgemm", 1110, 0, "stream 7", dur=40, cat="kernel", args=kernel),
        event("s", "ac2g", 1020, 41, 41, cat="ac2g", id=77),
        event("f", "ac2g", 1110, 0, "stream 7", cat="ac2g", id=77, bp="e"),
        event("i", "[memory]", 1015, 41, 41, s="t", args=allocation),
        event("M", "process_name", 0, 0, 0, args={"name": "python"}),
        event("M", "thread_name", 0, 0, "stream 7", args={"name": "stream 7"}),
        event("M", "process_labels", 0, 0, 0, args={"labels": "GPU 0"}),
    ]
    return {
        "schemaVersion": 1,
        "deviceProperties": [{"id": 0}],
        "traceEvents": events,
        "host_name": "torch-host",
        "baseTimeNanoseconds": START_US * 1000,
    }
