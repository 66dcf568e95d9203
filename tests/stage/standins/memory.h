// Pretend GPU memory. Device addresses lie in a mapping without access rights, so the CPU cannot touch them; their
// contents live at bytes_at(address). Hold the Lock for all of this.
#pragma once

#include <sys/types.h>

#include <map>

#include "node.h"

namespace standin {

struct Allocation {
  Gpu* gpu = nullptr;
  uint64_t address = 0;
  uint64_t size = 0;
  bool vmm = false;
  bool rdma_capable = true;
  bool accessible = true;
  bool sync_memops = false;
};
struct Export {
  Allocation allocation;
  uint64_t address = 0;
  uint64_t size = 0;
  bool pcie_mapping = false;
};
struct Memory {
  std::map<uint64_t, Allocation> allocations;  // by address
  std::map<ino_t, Export> exports;             // by the inode of the file that stands for the dma-buf
};

Memory& memory();
uint64_t reserve_addresses(uint64_t size, uint64_t alignment);  // 0 if none are left
char* bytes_at(uint64_t address);
Allocation* find_allocation(uint64_t address, uint64_t size = 1);  // null unless the whole range is mapped

}  // namespace standin
