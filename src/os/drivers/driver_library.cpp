#include "os/drivers/driver_library.hpp"

#include "os/drivers/cuda_api.hpp"

namespace gdr {
namespace {

SharedLibrary load_library(Channel& channel, const char* soname, Domain domain) {
  const std::string call = say("dlopen {}", soname);
  channel.announce(call);
  SharedLibrary library(soname);
  Channel::note_return();
  if (library) return library;
  throw CallFailed{{.call = call, .code = CallResult::missing, .name = library.error(), .domain = domain}};
}

// As people know it: cuMemAlloc, not cuMemAlloc_v2.
std::string plain_name(std::string_view name) {
  const bool suffixed = name.size() > 3 && name.substr(name.size() - 3, 2) == "_v";
  return std::string(suffixed ? name.substr(0, name.size() - 3) : name);
}

}  // namespace

DriverLibrary::DriverLibrary(Channel& channel, const char* soname, Domain domain, CallSubject subject)
    : channel_(&channel),
      domain_(domain),
      subject_(std::move(subject)),
      library_(load_library(channel, soname, domain)) {}

DriverLibrary DriverLibrary::about(CallSubject subject) const {
  DriverLibrary copy = *this;
  copy.subject_ = std::move(subject);
  return copy;
}

CallResult DriverLibrary::guarded(const char* name, const std::function<int()>& call) const {
  CallResult result{.call = plain_name(name), .domain = domain_};
  channel_->announce(result.call, subject_.nic);
  result.code = call();
  if (result.code > 0 && domain_ == Domain::cuda) result.name = name_of_cuda_result(result.code);
  Channel::note_return();
  if (result.failed()) record_failure(result);
  return result;
}

std::string DriverLibrary::name_of_cuda_result(int code) const {
  channel_->announce(cu::error_name.name);
  const char* name = nullptr;
  auto* look_up = library_[cu::error_name];
  return look_up && look_up(code, &name) == 0 && name ? name : "";
}

void DriverLibrary::record_failure(const CallResult& result) const {
  channel_->record({.step = Step::failed_call, .name = say("{} {}", result.call, result.code)}, result);
  if (result.is_fatal_gpu_error() && !subject_.gpu.empty()) {
    channel_->record({.step = Step::fatal_error, .gpu = subject_.gpu}, result);
  }
}

}  // namespace gdr
