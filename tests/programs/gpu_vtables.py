"""Prints the file that each slot of some of TensorFlow's vtables points into.

gpu_vtables.py LIBRARY SYMBOL:OFFSET...
"""

import ctypes
import json
import sys

import tensorflow as tf

tf.config.list_physical_devices()
library = ctypes.CDLL(sys.argv[1])
with open("/proc/self/maps") as maps:
    mapped = [(*line.split()[0].split("-"), line.split()[-1]) for line in maps]


def target(slot):
    symbol, offset = slot.split(":")
    vtable = ctypes.addressof(ctypes.c_char.in_dll(library, symbol))
    address = ctypes.c_size_t.from_address(vtable + int(offset)).value
    return next(path for low, high, path in mapped if int(low, 16) <= address < int(high, 16))


print(json.dumps({slot: target(slot) for slot in sys.argv[2:]}))
