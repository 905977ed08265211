"""Writes xplanes of any size, shaped like those of a model that trains on a GPU."""

import numpy as np

LAYERS = 60
LAYER_OPS = ["Conv2D", "FusedBatchNormV3", "Relu"]
STEP_PS = 30_000_000_000
START_TIME = 1_700_000_000_123_456_789
US = 1_000_000


def varint(value, width=1):
    """Pads to `width` bytes, so that a larger value can be written in its place."""
    value &= 2**64 - 1
    count = max(width, -(-value.bit_length() // 7))
    return bytes(value >> 7 * i & 0x7F | (0x80 if i < count - 1 else 0) for i in range(count))


def number(field, value, width=1):
    return varint(field << 3) + varint(value, width)


def head(field, size):
    return varint(field << 3 | 2) + varint(size)


def nested(field, content):
    content = content.encode() if isinstance(content, str) else content
    return head(field, len(content)) + content


class Growing:
    """A number that is larger by `stride` in each step."""

    def __init__(self, first, stride, width):
        self.first, self.stride, self.width = first, stride, width


class Line:
    """One step's events, and where in their bytes the growing numbers are."""

    def __init__(self, plane, line_id, name):
        self.plane = plane
        self.head = number(1, line_id) + nested(2, name) + number(3, 1000)
        self.step = b""
        self.growing = []

    def add(self, name, start_us, duration_us, **stats):
        offset = Growing(round(start_us * US), STEP_PS, 8)
        body = number(1, self.plane.label(name)) + number(2, 0, offset.width)
        ends = [(len(body), offset)]
        body += number(3, round(duration_us * US))
        for key, value in stats.items():
            body += nested(4, self.plane.stat(key, value))
            if isinstance(value, Growing):
                ends.append((len(body), value))
        self.step += head(4, len(body))
        self.growing += [(len(self.step) + end - value.width, value) for end, value in ends]
        self.step += body

    def size(self, steps):
        return len(self.head) + steps * len(self.step)

    def write(self, file, steps):
        file.write(head(3, self.size(steps)) + self.head)
        for first in range(0, steps, 256):
            numbers = np.arange(first, min(first + 256, steps), dtype=np.uint64)
            rows = np.tile(np.frombuffer(self.step, np.uint8), (len(numbers), 1))
            for at, value in self.growing:
                values = numbers * np.uint64(value.stride) + np.uint64(value.first)
                assert int(values[-1]) >> 7 * value.width == 0
                shifts = np.arange(value.width, dtype=np.uint64) * np.uint64(7)
                digits = (values[:, None] >> shifts & np.uint64(0x7F)).astype(np.uint8)
                rows[:, at : at + value.width] = rows[:, at : at + value.width] & 0x80 | digits
            file.write(rows.tobytes())


class Plane:
    def __init__(self, name, **stats):
        self.name = name
        self.labels, self.stat_names, self.lines = {}, {}, []
        self.stats = b"".join(nested(6, self.stat(*stat)) for stat in stats.items())

    def label(self, name):
        return self.labels.setdefault(name, len(self.labels) + 1)

    def stat_name(self, name):
        return self.stat_names.setdefault(name, len(self.stat_names) + 1)

    def stat(self, key, value):
        name = number(1, self.stat_name(key))
        if isinstance(value, str):
            return name + number(7, self.stat_name(value))
        if isinstance(value, Growing):
            return name + number(4, 0, value.width)
        return name + number(3, value)

    def line(self, line_id, name):
        self.lines.append(Line(self, line_id, name))
        return self.lines[-1]

    def write(self, file, steps):
        tail = b""
        for field, names in ((4, self.labels), (5, self.stat_names)):
            for name, key in names.items():
                value = number(1, key) + nested(2, name)
                if field == 4 and name.split(":")[-1] in LAYER_OPS:
                    value += nested(4, name.split(":")[-1])
                tail += nested(field, number(1, key) + nested(2, value))
        tail += self.stats
        name = nested(2, self.name)
        lines = sum(len(head(3, line.size(steps))) + line.size(steps) for line in self.lines)
        file.write(head(1, len(name) + lines + len(tail)) + name)
        for line in self.lines:
            line.write(file, steps)
        file.write(tail)


def add_op(executor, stream, index, run):
    layer, kind = divmod(index, len(LAYER_OPS))
    node = f"model/block{layer // 6}/layer{layer}/{LAYER_OPS[kind]}"
    op = f"{node}:{LAYER_OPS[kind]}"
    kernel = f"void cudnn::kernel_{kind}<float, {32 << layer % 4}, true>(float const*, float*, int)"
    correlation = Growing(index + 1, LAYERS * len(LAYER_OPS), 4)
    start = 500 + 100 * index
    executor.add("ExecutorState::Process", start, 90, id=run, iter_num=0, _ct=2, _c=run)
    executor.add(op, start + 2, 80, shape=f"(float[32,56,56,{16 * (1 + layer % 8)}])")
    if kind == 0:
        executor.add(
            "MemoryAllocation",
            start + 5,
            0,
            allocator_name="GPU_0_bfc",
            bytes_reserved=0,
            bytes_allocated=(layer + 1) << 24,
            requested_bytes=1 << 24,
            allocation_bytes=1 << 24,
            addr=0x7F00_0000_0000 + (layer << 24),
            tf_op=node,
            id=run,
        )
    executor.add(kernel, start + 20, 12.5, device_id=0, correlation_id=correlation)
    stream.add(
        kernel,
        600 + 150 * index,
        131.072,
        correlation_id=correlation,
        context_id="$$1",
        kernel_details=f"regs:{32 + kind} static_shared:64 dynamic_shared:512 "
        f"grid:{1 + layer},2,1 block:256,1,1 occ_pct:50",
        tf_op=op,
    )


def training_planes():
    host, gpu = Plane("/host:CPU"), Plane("/device:GPU:0", core_count=80)
    python = host.line(4100, "python")
    executors = [host.line(4101 + i, f"tf_Compute/{4101 + i}") for i in range(4)]
    stream = gpu.line(13, "Stream #13(Compute)")
    run = Growing(2**62, 7919, 9)
    python.add("train", 0, 29_000, step_num=Growing(100, 1, 3), _r=1)
    python.add("EagerExecute", 100, 28_000, eager_op="__inference_train_function_7", is_func=1)
    python.add("FunctionRun", 200, 50, id=run, _r=1, _pt=2, _p=run)
    for index in range(LAYERS * len(LAYER_OPS)):
        add_op(executors[index // 7 % len(executors)], stream, index, run)
    return [host, gpu, Plane("Task Environment", profile_start_time=START_TIME)]


def write_training(path, *, steps=None, size=None):
    """Writes that many steps, or as many as fill `size` bytes. Returns their number."""
    planes = training_planes()
    steps = steps or 1 + size // sum(len(line.step) for plane in planes for line in plane.lines)
    with open(path, "wb") as file:
        for plane in planes:
            plane.write(file, steps)
        file.write(nested(4, "trainer"))
    return steps
