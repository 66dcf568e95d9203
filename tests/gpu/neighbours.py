"""Other users of the real GPU: a job that holds memory, and a pretend MPS daemon."""

import contextlib
import ctypes
import socket
import subprocess
import sys
import threading

JOB_BYTES = 1536 << 20


def hold_memory():
    cuda = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    address = ctypes.c_uint64()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(JOB_BYTES)) == 0
    print("running", flush=True)
    sys.stdin.read()


@contextlib.contextmanager
def job(env):
    """A process that holds a context and JOB_BYTES on the first GPU that `env` shows."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-B", __file__], env=env, text=True, **pipes) as process:
        assert process.stdout.readline() == "running\n"
        yield


class MpsDaemon:
    """Listens where a CUDA client looks for the daemon. It counts each caller, and hangs up."""

    def __init__(self, folder):
        self.callers = 0
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(folder / "control"))
        self.listener.listen()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            caller, _ = self.listener.accept()
            self.callers += 1
            caller.close()


if __name__ == "__main__":
    hold_memory()
