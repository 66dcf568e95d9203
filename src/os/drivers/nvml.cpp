#include "checks/libraries/library_names.hpp"
#include "os/drivers/driver_library.hpp"
#include "os/drivers/nvml_api.hpp"
#include "os/drivers/surveys.hpp"

namespace gdr {
namespace {

// nvmlShutdown is left to the worker's exit, which does the same sooner.
std::optional<DriverLibrary> start_nvml(Channel& channel) {
  try {
    DriverLibrary library(channel, soname::nvml, Domain::nvml);
    library.must(nvml::init);
    return library;
  } catch (const CallFailed&) {
    return std::nullopt;
  }
}

// Asks NVML about one GPU. Each answer is recorded at once, so that a later hang loses none.
class GpuSurvey {
 public:
  GpuSurvey(Channel& channel, const DriverLibrary& library, const Gpu& gpu)
      : channel_(channel), library_(library), gpu_(gpu) {}

  void run(const std::string& instance) {
    nvml::Device whole = nullptr;
    if (ask(nvml::by_address, gpu_.pci.c_str(), &whole).failed()) return;
    nvml::Device given = whole;
    if (!instance.empty() && ask(nvml::by_uuid, instance.c_str(), &given).failed()) given = whole;
    keep(state_.processes, count_processes(given));
    keep(state_.memory_used, used_memory(given));
    keep(state_.mig, is_in_mig_mode(whole));
    keep(state_.vgpu, is_virtual(whole));
    keep(state_.bar1_free, free_bar1(given));
    keep(state_.vbios, vbios(whole));
    keep(state_.recovery_action, recovery_action(whole));
  }

 private:
  template <class Member>
  void keep(Member& member, const Member& value) {
    member = value;
    channel_.record({.step = Step::gpu_state, .gpu = gpu_.pci}, state_);
  }

  // Any call may be the one that finds the GPU gone.
  template <class Signature, class... Arguments>
  CallResult ask(Symbol<Signature> symbol, Arguments... arguments) {
    CallResult result = library_.attempt(symbol, arguments...);
    if (result.code == nvml::gpu_is_lost) keep(state_.lost, true);
    return result;
  }

  std::optional<int> count_processes(nvml::Device device) {
    for (const auto& symbol : nvml::processes) {
      unsigned count = 0;
      const int code = ask(symbol, device, &count, nullptr).code;
      if (code == 0 || code == nvml::insufficient_size) return static_cast<int>(count);
      if (code != CallResult::missing) break;
    }
    return std::nullopt;
  }

  std::optional<std::int64_t> used_memory(nvml::Device device) {
    nvml::MemoryUse memory{.version = nvml::memory_use_version};
    if (ask(nvml::memory_use, device, &memory).failed()) return std::nullopt;
    return static_cast<std::int64_t>(memory.used);
  }

  bool is_in_mig_mode(nvml::Device device) {
    unsigned current = 0;
    unsigned pending = 0;
    return !ask(nvml::mig_mode, device, &current, &pending).failed() && current == nvml::mig_enabled;
  }

  bool is_virtual(nvml::Device device) {
    int mode = 0;
    return !ask(nvml::virtualization, device, &mode).failed() && mode == nvml::virtualization_vgpu;
  }

  std::optional<std::int64_t> free_bar1(nvml::Device device) {
    nvml::Bar1 bar1{};
    if (ask(nvml::bar1, device, &bar1).failed()) return std::nullopt;
    return static_cast<std::int64_t>(bar1.free);
  }

  // Older drivers do not have the field.
  std::optional<int> recovery_action(nvml::Device device) {
    nvml::FieldValue action{.field = nvml::recovery_action_field};
    if (ask(nvml::field_values, device, 1, &action).failed() || action.result != 0) return std::nullopt;
    return static_cast<int>(action.value);
  }

  std::string vbios(nvml::Device device) {
    std::array<char, nvml::vbios_version_size + 1> text{};
    return ask(nvml::vbios_version, device, text.data(), nvml::vbios_version_size).failed() ? "" : text.data();
  }

  Channel& channel_;
  const DriverLibrary& library_;
  const Gpu& gpu_;
  GpuState state_;
};

std::string parent_address(const DriverLibrary& library, const std::string& uuid) {
  nvml::Device instance = nullptr;
  library.must(nvml::by_uuid, uuid.c_str(), &instance);
  nvml::Device parent = nullptr;
  library.must(nvml::parent_of_instance, instance, &parent);
  nvml::PciInfo pci{};
  library.must(nvml::pci_info, parent, &pci);
  return say("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
}

}  // namespace

void survey_gpu(Channel& channel, const Gpu& gpu, const std::string& instance) {
  if (const auto library = start_nvml(channel)) GpuSurvey(channel, *library, gpu).run(instance);
}

void place_instances(Channel& channel, const Strings& uuids) {
  const auto library = start_nvml(channel);
  if (!library) return;
  for (const std::string& uuid : uuids) {
    try {
      channel.record_text({.step = Step::mig_parent, .name = uuid}, parent_address(*library, uuid));
    } catch (const CallFailed&) {
      continue;  // the plan lists it as an instance that could not be placed
    }
  }
}

}  // namespace gdr
