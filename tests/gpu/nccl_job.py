"""A job of two ranks that pose as two hosts on one GPU. It shares no code with gdr-doctor, whose judge it is.

    python3 nccl_job.py LIBNCCL

NCCL's log goes to standard output. The ranks connect as for a collective and as for a send, and leave at that.
"""

import ctypes
import os
import sys

SIZE = 1 << 20
UINT8 = 1
ENVIRONMENT = {
    "NCCL_DEBUG": "INFO",
    "NCCL_DEBUG_SUBSYS": "INIT,NET",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_RUNTIME_CONNECT": "0",  # so that the collectives' channels are connected at once
    "NCCL_GIN_TYPE": "2",  # NCCL's other choice needs more of libmlx5 than the stand-in has
}


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


def must(result):
    if result != 0:
        raise RuntimeError(f"a call returned {result}")


def gpu_buffer():
    cuda = ctypes.CDLL("libcuda.so.1")
    context, buffer = ctypes.c_void_p(), ctypes.c_void_p()
    must(cuda.cuInit(0))
    must(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    must(cuda.cuCtxSetCurrent(context))
    must(cuda.cuMemAlloc_v2(ctypes.byref(buffer), ctypes.c_size_t(2 * SIZE)))
    return buffer


def run_rank(library, rank, pipe):
    os.environ.update(ENVIRONMENT | {"NCCL_HOSTID": f"host-{rank}"})
    buffer = gpu_buffer()
    nccl = ctypes.CDLL(library)
    unique, communicator = UniqueId(), ctypes.c_void_p()
    if rank == 0:
        must(nccl.ncclGetUniqueId(ctypes.byref(unique)))
        os.write(pipe[1], bytes(unique))
    else:
        unique = UniqueId.from_buffer_copy(os.read(pipe[0], ctypes.sizeof(UniqueId)))
    must(nccl.ncclCommInitRank(ctypes.byref(communicator), 2, unique, rank))
    must(nccl.ncclGroupStart())
    must(nccl.ncclSend(buffer, ctypes.c_size_t(SIZE), UINT8, 1 - rank, communicator, None))
    must(
        nccl.ncclRecv(ctypes.c_void_p(buffer.value + SIZE), ctypes.c_size_t(SIZE), UINT8, 1 - rank, communicator, None)
    )
    must(nccl.ncclGroupEnd())


def start_rank(library, rank, pipe):
    child = os.fork()
    if child:
        return child
    try:
        run_rank(library, rank, pipe)
        print("RANK CONNECTED", flush=True)
    except RuntimeError as error:
        print(f"RANK FAILED: {error}", flush=True)
    finally:
        os._exit(0)


if __name__ == "__main__":
    id_pipe = os.pipe()
    ranks = [start_rank(sys.argv[1], number, id_pipe) for number in (0, 1)]
    # Once one rank has left, the other may wait for it for ever.
    ranks.remove(os.wait()[0])
    os.kill(ranks[0], 9)
    os.wait()
