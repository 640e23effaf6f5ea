"""cuda.py [MEGABYTES]: prints the UUIDs of the cards that CUDA sees. Given a size, it then works on as much of the
first card's memory, until the file `stop` exists."""

import ctypes
import sys
import uuid
from pathlib import Path


def main() -> None:
    cuda, count, cards = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), []
    if cuda.cuInit(0) == 0:
        assert cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
    for card in range(count.value):
        raw = ctypes.create_string_buffer(16)
        assert cuda.cuDeviceGetUuid_v2(raw, card) == 0
        cards.append(f"GPU-{uuid.UUID(bytes=raw.raw)}")
    if len(sys.argv) == 1:
        print(*cards)
        return
    context, memory, size = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(int(sys.argv[1]) << 20)
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(memory), size) == 0
    print(*cards, flush=True)
    while not Path("stop").exists():
        assert cuda.cuMemsetD8_v2(memory, 1, size) == 0
        assert cuda.cuCtxSynchronize() == 0


if __name__ == "__main__":
    main()
