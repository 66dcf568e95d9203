#include "memory.h"

#include <sys/mman.h>

#include <algorithm>

namespace standin {

Memory& memory() {
  static auto& state = *new Memory;
  return state;
}

// There is one mapping: device addresses in the lower half, their contents at the same offset in the upper half.
static constexpr uint64_t half = MiB * 256 * 1024;

char* bytes_at(uint64_t address) { return reinterpret_cast<char*>(address + half); }

uint64_t reserve_addresses(uint64_t size, uint64_t alignment) {
  static void* const arena = mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  static uint64_t next = reinterpret_cast<uint64_t>(arena);
  const uint64_t address = round_up(next, std::max(alignment, 2 * MiB));
  if (arena == MAP_FAILED || size > half || address + size > reinterpret_cast<uint64_t>(arena) + half) return 0;
  if (mprotect(bytes_at(address), size, PROT_READ | PROT_WRITE)) return 0;
  next = address + size + 1;  // the gap keeps neighbours from passing for one range
  return address;
}

Allocation* find_allocation(uint64_t address, uint64_t size) {
  const auto after = memory().allocations.upper_bound(address);
  if (after == memory().allocations.begin()) return nullptr;
  Allocation& found = std::prev(after)->second;
  const uint64_t end = found.address + found.size;
  if (address >= end) return nullptr;
  const bool covered = size <= end - address || find_allocation(end, size - (end - address));
  return covered ? &found : nullptr;
}

}  // namespace standin
