#pragma once

#include <cstdint>
#include <span>

#include "os/handles.hpp"

namespace gdr {

// How a NIC is to reach exported memory. A coherent GPU is reached through the CPU unless PCIe is asked for.
enum class Mapping { standard, pcie };

// An allocation, with a way to fill and read it that does not involve the NIC. Threads may use separate parts of it.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual std::uint64_t address() const = 0;
  virtual void fill(std::size_t offset, std::span<const std::uint8_t> bytes) = 0;
  virtual void read(std::size_t offset, std::span<std::uint8_t> bytes) = 0;
  // A dma-buf of whole pages. Throws CallFailed.
  virtual Fd export_dmabuf(std::size_t offset, std::size_t size, Mapping mapping) = 0;
};

// A part of an allocation.
struct Buffer {
  Memory& memory;
  std::size_t offset = 0;
  std::size_t size = 0;

  std::uint64_t address() const { return memory.address() + offset; }
  // The address as libraries take it. The CPU cannot follow one that points to GPU memory.
  void* pointer() const { return reinterpret_cast<void*>(address()); }  // NOLINT(performance-no-int-to-ptr)
  void fill(std::span<const std::uint8_t> bytes) const { memory.fill(offset, bytes); }
  void read(std::span<std::uint8_t> bytes) const { memory.read(offset, bytes); }
};

class HostMemory : public Memory {
 public:
  explicit HostMemory(std::size_t size);

  std::uint64_t address() const override { return reinterpret_cast<std::uint64_t>(bytes_.data()); }
  void fill(std::size_t offset, std::span<const std::uint8_t> bytes) override;
  void read(std::size_t offset, std::span<std::uint8_t> bytes) override;
  // Host memory is only ever registered by its address, so this throws std::logic_error.
  Fd export_dmabuf(std::size_t offset, std::size_t size, Mapping mapping) override;
  Buffer whole() { return {.memory = *this, .size = bytes_.size()}; }

 private:
  std::span<std::uint8_t> bytes_;
  Release unmap_;
};

}  // namespace gdr
