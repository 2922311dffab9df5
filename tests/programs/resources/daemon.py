"""A daemon thread is in a library, and its state is freed and overwritten before the end."""

import ctypes
import sys
import threading
import time

library = ctypes.CDLL(sys.argv[1])


class Last:
    def __del__(self, reuse=library.reuse_memory):
        reuse()


sys.last = Last()
threading.Thread(target=library.write_for_ever, daemon=True).start()
time.sleep(0.05)
