// What the stand-ins share: the staged node as its files describe it, the injected faults, and GPU memory.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace standin {

constexpr uint64_t MiB = 1 << 20;
constexpr uint64_t round_up(uint64_t n, uint64_t unit) { return (n + unit - 1) / unit * unit; }

std::string read_file(const std::string& path);  // without the last newline; empty if unreadable
uint64_t read_number(const std::string& path);
std::vector<std::string> list_directory(const std::string& path);  // sorted
std::string resolved_name(const std::string& path);                // last component once links are followed
bool exists(const std::string& path);
bool can_open(const std::string& device);
inline bool contains(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }
inline bool loaded(const std::string& module) { return exists("/sys/module/" + module); }

inline std::string driver_version() { return read_file("/sys/module/nvidia/version"); }
std::string library_version(const std::string& name);  // of "libcuda" or "libnccl"
int cuda_version();

struct Gpu {
  int index = 0, minor = 0, generation = 8;
  std::string pci, name, uuid;
  uint64_t memory = 0, memory_used = 0, bar1 = 0, bar1_used = 0;
  bool vgpu = false, integrated = false, allows_rdma = false, exports = false, visible = false;
};
std::vector<Gpu>& gpus();        // those the driver has bound, by PCI address
Gpu* find_gpu(const char* pci);  // in any case, with a domain of any width or none

// The circumstances of a call, to which a fault can be limited.
struct Where {
  Gpu* gpu = nullptr;
  std::string nic, route, direction, memory;
};
struct Fault {
  std::string what, effect;
  uint64_t value, detail;
  std::string gpu, nic, route, direction, memory;  // "*" matches anything
};
const Fault* find_fault(const std::string& what, const std::string& effect, const Where& where);
uint64_t setting(const std::string& what, const Where& where, uint64_t usual);
inline bool is_instance_of(const std::string& uuid, Gpu& gpu) {
  return setting("mig", {&gpu}, 0) && uuid == "MIG" + gpu.uuid.substr(3);
}
// Sleeps, hangs or crashes if told to, then gives the error that `call` must return, or 0. Call it unlocked.
int inject(std::string call, const Where& where = {});

// Device addresses lie in a mapping without access rights. Their contents live at bytes_at(address).
struct Allocation {
  Gpu* gpu;
  uint64_t address, size;
  bool vmm = false, rdma_capable = true, accessible = true, sync_memops = false;
};
struct Export {
  Allocation allocation;
  uint64_t address, size;
};
struct Memory {
  std::recursive_mutex mutex;  // guards the state of every stand-in
  std::map<uint64_t, Allocation> allocations;
  std::map<ino_t, Export> exports;
};
Memory& memory();
uint64_t reserve_addresses(uint64_t size, uint64_t alignment);  // 0 if none are left
char* bytes_at(uint64_t address);
Allocation* find_allocation(uint64_t address, uint64_t size = 1);  // null unless the whole range is mapped

struct Lock : std::lock_guard<std::recursive_mutex> {
  Lock() : lock_guard(memory().mutex) {}
};

}  // namespace standin
