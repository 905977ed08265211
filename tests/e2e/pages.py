"""What the tests of the page and of its server share: traces whose answers are known."""

import json


def op(name, start, length, thread=1, inputs=()):
    edges = {f"input{i}": producer for i, producer in enumerate(inputs)}
    return {"name": "Mul", "ts": start, "dur": length, "tid": thread}, {"name": name, **edges}


def write_trace(path, steps):
    """Each step is a list of ops, whose times count from its start."""
    events, now = [], 0
    for batch, ops in enumerate(steps):
        step = {"phase": "train", "batch_id": batch}
        length = max(event["ts"] + event["dur"] for event, _ in ops)
        marker = {"cat": "Step", "name": "step", "tid": 9999, "ts": now, "dur": length}
        events.append({**marker, "args": step})
        for event, args in ops:
            args = {**args, "op": "Mul", **step}
            events.append({**event, "cat": "Op", "ts": now + event["ts"], "args": args})
        now += length
    path.write_text(json.dumps({"traceEvents": [{"ph": "X", "pid": 1, **e} for e in events]}))
    return path


def diamond(long=300):
    """Two branches run side by side, and the join waits for the long one."""
    return [
        op("net/first", 0, 100),
        op("net/long", 100, long, inputs=["net/first"]),
        op("net/short", 100, 50, thread=2, inputs=["net/first"]),
        op("head/join", 100 + long, 200, inputs=["net/long", "net/short"]),
    ]


def write_diamonds(path):
    """Twenty steps of 600 us, but for step 13, which takes 5.3 ms."""
    return write_trace(path, [diamond(5000 if batch == 13 else 300) for batch in range(20)])
