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
    if (ask(nvml::by_address, gpu_.pci.c_str(), &whole) != 0) return;
    nvml::Device given = whole;
    if (!instance.empty() && ask(nvml::by_uuid, instance.c_str(), &given) != 0) given = whole;
    keep(state_.processes, count_processes(given));

    nvml::MemoryUse memory{.version = nvml::memory_use_version};
    if (ask(nvml::memory_use, given, &memory) == 0) keep(state_.memory_used, static_cast<std::int64_t>(memory.used));

    unsigned mig = 0;
    unsigned pending_mig = 0;
    if (ask(nvml::mig_mode, whole, &mig, &pending_mig) == 0) keep(state_.mig, mig == nvml::mig_enabled);

    int virtualization = 0;
    if (ask(nvml::virtualization, whole, &virtualization) == 0)
      keep(state_.vgpu, virtualization == nvml::virtualization_vgpu);

    nvml::Bar1 bar1{};
    if (ask(nvml::bar1, given, &bar1) == 0) keep(state_.bar1_free, static_cast<std::int64_t>(bar1.free));

    std::array<char, nvml::vbios_version_size + 1> vbios{};
    if (ask(nvml::vbios_version, whole, vbios.data(), nvml::vbios_version_size) == 0) keep(state_.vbios, vbios.data());

    nvml::FieldValue action{.field = nvml::recovery_action_field};  // older drivers do not have it
    if (ask(nvml::field_values, whole, 1, &action) == 0 && action.result == 0)
      keep(state_.recovery_action, static_cast<int>(action.value));
  }

 private:
  template <class Member>
  void keep(Member& member, const std::type_identity_t<Member>& value) {
    member = value;
    channel_.record({.step = Step::gpu_state, .gpu = gpu_.pci}, state_);
  }

  // Returns NVML's result, which is 0 for success. Any call may be the one that finds the GPU gone.
  template <class Signature, class... Arguments>
  int ask(Symbol<Signature> symbol, Arguments... arguments) {
    const int code = library_.attempt(symbol, arguments...).code;
    if (code == nvml::gpu_is_lost) keep(state_.lost, true);
    return code;
  }

  std::optional<int> count_processes(nvml::Device device) {
    for (const auto& symbol : nvml::processes) {
      unsigned count = 0;
      const int code = ask(symbol, device, &count, nullptr);
      if (code == 0 || code == nvml::insufficient_size) return static_cast<int>(count);
      if (code != CallResult::missing) break;
    }
    return std::nullopt;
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
