"""One rank of a PyTorch job whose ranks pose as hosts on one GPU. Start it with torchrun --nproc-per-node 2."""

import os

import torch
import torch.distributed as distributed

rank = int(os.environ["RANK"])
os.environ["NCCL_HOSTID"] = f"host-{rank}"
# As many jobs do, it may change NCCL's settings only once PyTorch is loaded.
os.environ.update(word.split("=") for word in os.environ.get("SET_LATE", "").split())
distributed.init_process_group("nccl", device_id=torch.device("cuda:0"))
values = torch.full((1024,), rank + 1.0, device="cuda:0")
distributed.all_reduce(values)
print(f"SUM {values[0].item():.0f}\n", end="", flush=True)
distributed.destroy_process_group()
