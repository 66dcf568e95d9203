#include "os/drivers/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <stdexcept>

namespace gdr {

HostMemory::HostMemory(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<std::uint8_t*>(start), size};
  unmap_ = Release([start, size] { munmap(start, size); });
}

void HostMemory::fill(std::size_t offset, std::span<const std::uint8_t> bytes) {
  std::ranges::copy(bytes, bytes_.subspan(offset, bytes.size()).begin());
}

void HostMemory::read(std::size_t offset, std::span<std::uint8_t> bytes) {
  std::ranges::copy(bytes_.subspan(offset, bytes.size()), bytes.begin());
}

Fd HostMemory::export_dmabuf(std::size_t /*offset*/, std::size_t /*size*/, Mapping /*mapping*/) {
  throw std::logic_error("host memory has no dma-buf");
}

}  // namespace gdr
