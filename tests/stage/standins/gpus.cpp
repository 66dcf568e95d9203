// What each GPU is and allows, from the driver's files.
#include <fnmatch.h>

#include <algorithm>
#include <fstream>

#include "node.h"

namespace standin {
namespace {

// The value on the line "KEY: value".
std::string field(const std::string& text, const std::string& key) {
  const size_t at = text.find(key + ":");
  if (at == std::string::npos) return "";
  const size_t start = std::min(text.find_first_not_of(" \t", at + key.size() + 1), text.size());
  return text.substr(start, text.find('\n', start) - start);
}

uint64_t second_memory_bar(const std::string& pci) {
  constexpr uint64_t memory_resource = 0x200;
  std::ifstream resource("/sys/bus/pci/devices/" + pci + "/resource");
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t flags = 0;
  for (int seen = 0; resource >> std::hex >> start >> end >> flags;) {
    if (flags & memory_resource) ++seen;
    if (seen == 2) return end - start + 1;
  }
  return 256 * MiB;
}

int generation_of(uint64_t device_id) {
  if (device_id < 0x2000) return 7;
  if (device_id >= 0x2900) return 10;
  return device_id >> 8 == 0x23 ? 9 : 8;
}

Gpu describe_gpu(int index, const std::string& pci) {
  const std::string information = read_file("/proc/driver/nvidia/gpus/" + pci + "/information");
  Gpu gpu{.index = index, .pci = pci};
  gpu.name = field(information, "Model");
  gpu.uuid = field(information, "GPU UUID");
  gpu.vbios = field(information, "Video BIOS");
  gpu.minor = atoi(field(information, "Device Minor").c_str());
  gpu.generation = generation_of(read_number("/sys/bus/pci/devices/" + pci + "/device"));
  gpu.bar1 = second_memory_bar(pci);
  gpu.bar1_used = std::min(gpu.bar1, setting("bar1-used", {&gpu}, 0));
  gpu.memory = gpu.bar1 <= 256 * MiB ? 16384 * MiB : std::min(gpu.bar1 / 8 * 5, 196608 * MiB);
  gpu.memory_used = std::min(gpu.memory, setting("memory-used", {&gpu}, 0));
  gpu.integrated = contains(gpu.name, "GB10");
  gpu.coherent = fnmatch("*G[BH][23]00*", gpu.name.c_str(), 0) == 0;
  gpu.vgpu = fnmatch("*-*[0-9][ABCQ]", gpu.name.c_str(), 0) == 0;  // the name ends with a profile, such as -8C
  gpu.allows_rdma = setting("attribute116", {&gpu}, !contains(gpu.name, "GeForce") && !gpu.vgpu && !gpu.integrated);
  const bool open = contains(read_file("/proc/driver/nvidia/version"), "Open Kernel Module");
  const bool vgpu_refused = gpu.vgpu && driver_branch() < 580;
  gpu.exports = setting("attribute124", {&gpu}, gpu.allows_rdma && open && !vgpu_refused && cuda_version() >= 11070);
  gpu.visible = can_open("/dev/nvidia" + std::to_string(gpu.minor));
  return gpu;
}

std::vector<Gpu> describe_gpus() {
  std::vector<Gpu> found;
  for (const auto& pci : list_directory("/proc/driver/nvidia/gpus")) found.push_back(describe_gpu(found.size(), pci));
  return found;
}

}  // namespace

int cuda_version() {
  const int branch = atoi(library_version("libcuda").c_str());
  const std::pair<int, int> first_branch[] = {{580, 13000}, {575, 12090}, {570, 12080}, {560, 12060}, {555, 12050},
                                              {550, 12040}, {535, 12020}, {525, 12000}, {515, 11070}, {510, 11060}};
  for (const auto& [first, version] : first_branch) {
    if (branch >= first) return version;
  }
  return 11040;
}

std::vector<Gpu>& gpus() {
  static auto& all = *new std::vector<Gpu>(describe_gpus());
  return all;
}

Gpu* find_gpu(const char* pci) {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned slot = 0;
  if (sscanf(pci, "%x:%x:%x", &domain, &bus, &slot) < 3) {
    domain = 0;
    sscanf(pci, "%x:%x", &bus, &slot);
  }
  char usual[32];
  snprintf(usual, sizeof usual, "%04x:%02x:%02x.0", domain, bus, slot);
  for (Gpu& gpu : gpus()) {
    if (gpu.pci == usual) return &gpu;
  }
  return nullptr;
}

bool is_instance_of(const std::string& uuid, Gpu& gpu) {
  return setting("mig", {&gpu}, 0) && uuid == "MIG" + gpu.uuid.substr(3);
}

}  // namespace standin
