"""Runs inside the guest: stray_dma.py PCI_ADDRESS. Makes that e1000e read from an address which is not mapped for it,
so that the IOMMU refuses and the kernel itself logs the fault."""

import mmap
import subprocess
import sys

# Offsets of the card's transmit registers -> their values: a ring at an unmapped address, with one entry to send.
REGISTERS = {0x3800: 0x1000_0000, 0x3808: 128, 0x0400: 0x2, 0x3818: 1}
MEMORY_AND_BUS_MASTER = "COMMAND=0006"

address = sys.argv[1]
subprocess.run(["setpci", "-s", address, MEMORY_AND_BUS_MASTER], check=True)
with open(f"/sys/bus/pci/devices/{address}/resource0", "r+b") as file:
    words = memoryview(mmap.mmap(file.fileno(), 0)).cast("I")
    for offset, value in REGISTERS.items():
        words[offset // 4] = value
