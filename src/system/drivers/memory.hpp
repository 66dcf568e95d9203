#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <span>

#include "system/handles.hpp"

namespace gdr {

// A buffer, with a way to fill and read it that does not involve the NIC.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual std::uint64_t address() const = 0;
  virtual void fill(std::span<const std::uint8_t> bytes) = 0;
  virtual void read(std::span<std::uint8_t> bytes) = 0;
};

class HostMemory final : public Memory {
 public:
  explicit HostMemory(std::size_t size)
      : start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)) {
    if (start_ == MAP_FAILED) throw std::bad_alloc();
    unmap_ = Release([start = start_, size] { munmap(start, size); });
  }

  std::uint64_t address() const override { return reinterpret_cast<std::uint64_t>(start_); }
  void fill(std::span<const std::uint8_t> bytes) override { std::memcpy(start_, bytes.data(), bytes.size()); }
  void read(std::span<std::uint8_t> bytes) override { std::memcpy(bytes.data(), start_, bytes.size()); }

 private:
  void* start_;
  Release unmap_;
};

}  // namespace gdr
