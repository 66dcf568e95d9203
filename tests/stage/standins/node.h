// What the stand-ins share: the staged node as its files describe it, and the injected faults.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace standin {

constexpr uint64_t KiB = 1 << 10;
constexpr uint64_t MiB = 1 << 20;
constexpr uint64_t round_up(uint64_t n, uint64_t unit) { return (n + unit - 1) / unit * unit; }

// Holds the one lock that guards the state of every stand-in. A thread may take it again.
class Lock {
 public:
  Lock();

 private:
  std::lock_guard<std::recursive_mutex> guard_;
};

// Lets go of the Lock for a while. The thread must hold it exactly once.
class Unlock {
 public:
  Unlock();
  Unlock(const Unlock&) = delete;
  Unlock& operator=(const Unlock&) = delete;
  ~Unlock();
};

// Files

std::string read_file(const std::string& path);  // without the last newline; empty if unreadable
uint64_t read_number(const std::string& path);
std::vector<std::string> list_directory(const std::string& path);  // sorted
std::string resolved_path(const std::string& path);                // empty if it leads nowhere
std::string resolved_name(const std::string& path);                // the last component of that
bool exists(const std::string& path);
bool can_open(const std::string& device);
std::string stage_file(const std::string& name);  // the contents of one of the stage's own settings
inline bool contains(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }
inline bool loaded(const std::string& module) { return exists("/sys/module/" + module); }

// GPUs

inline std::string driver_version() { return read_file("/sys/module/nvidia/version"); }
inline int driver_branch() { return atoi(driver_version().c_str()); }
inline std::string library_version(const std::string& name) { return stage_file("version/" + name); }
int cuda_version();

struct Gpu {
  int index = 0;
  int minor = 0;
  int generation = 8;
  std::string pci;
  std::string name;
  std::string uuid;
  std::string vbios;
  uint64_t memory = 0;
  uint64_t memory_used = 0;
  uint64_t bar1 = 0;
  uint64_t bar1_used = 0;
  bool vgpu = false;
  bool integrated = false;
  bool coherent = false;
  bool allows_rdma = false;
  bool exports = false;
  bool visible = false;
};
std::vector<Gpu>& gpus();                                // those the driver has bound, by PCI address
Gpu* find_gpu(const char* pci);                          // in any case, with a domain of any width or none
bool is_instance_of(const std::string& uuid, Gpu& gpu);  // whether that names a MIG instance on it

// Faults

// The circumstances of a call, to which a fault can be limited.
struct Where {
  Gpu* gpu = nullptr;
  std::string nic;
  std::string route;
  std::string direction;
  std::string memory;
};
struct Fault {
  uint64_t value = 0;
  uint64_t detail = 0;
};
const Fault* find_fault(const std::string& what, const std::string& effect, const Where& where);
uint64_t setting(const std::string& what, const Where& where, uint64_t usual);
// Sleeps, hangs or crashes if told to, then gives the error that `call` must return, or 0. Call it unlocked.
int inject(std::string call, const Where& where = {});

}  // namespace standin
