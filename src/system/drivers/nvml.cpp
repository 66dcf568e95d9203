#include "gdr/model/library_names.hpp"
#include "system/drivers/driver_library.hpp"
#include "system/drivers/nvml_api.hpp"
#include "system/drivers/surveys.hpp"

namespace gdr {
namespace {

// nvmlShutdown is left to the worker's exit, which does the same sooner.
std::optional<DriverLibrary> start_nvml(Channel& channel) {
  try {
    DriverLibrary library(channel, soname::nvml);
    library.must(nvml::init);
    return library;
  } catch (const CallFailed&) {
    return std::nullopt;
  }
}

std::optional<int> count_processes(DriverLibrary& library, nvml::Device device) {
  for (const auto& symbol : nvml::processes) {
    unsigned count = 0;
    const int code = library.attempt(symbol, device, &count, nullptr).code;
    if (code == 0 || code == nvml::insufficient_size) return static_cast<int>(count);
    if (code != CallResult::missing) break;
  }
  return std::nullopt;
}

}  // namespace

void survey_gpu(Channel& channel, const Gpu& gpu, const std::string& instance) {
  auto library = start_nvml(channel);
  if (!library) return;
  GpuState state;
  const auto record = [&] { channel.record(trial_key::gpu(gpu.pci, "state"), state); };
  const auto succeeds = [&](const CallResult& result) {
    state.lost = state.lost || result.code == nvml::gpu_is_lost;
    return !result.failed();
  };
  nvml::Device device = nullptr;
  if (!succeeds(library->attempt(nvml::by_address, gpu.pci.c_str(), &device))) return record();
  nvml::Device own = device;
  if (!instance.empty() && !succeeds(library->attempt(nvml::by_uuid, instance.c_str(), &own))) own = device;
  state.processes = count_processes(*library, own);
  record();
  unsigned current = 0, pending = 0;
  state.mig = succeeds(library->attempt(nvml::mig_mode, device, &current, &pending)) && current == nvml::mig_enabled;
  int virtualization = 0;
  state.vgpu = succeeds(library->attempt(nvml::virtualization, device, &virtualization)) &&
               virtualization == nvml::virtualization_vgpu;
  nvml::Bar1 bar1{};
  if (succeeds(library->attempt(nvml::bar1, own, &bar1))) state.bar1_free = static_cast<std::int64_t>(bar1.free);
  record();
}

void place_instances(Channel& channel, const Strings& uuids) {
  auto library = start_nvml(channel);
  if (!library) return;
  for (const std::string& uuid : uuids) {
    nvml::Device instance = nullptr, parent = nullptr;
    nvml::PciInfo pci{};
    if (library->attempt(nvml::by_uuid, uuid.c_str(), &instance).failed() ||
        library->attempt(nvml::parent_of_instance, instance, &parent).failed() ||
        library->attempt(nvml::pci_info, parent, &pci).failed()) {
      continue;
    }
    channel.record_text(trial_key::mig(uuid), say("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device));
  }
}

}  // namespace gdr
