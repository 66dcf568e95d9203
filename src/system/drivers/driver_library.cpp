#include "system/drivers/driver_library.hpp"

namespace gdr {
namespace {

SharedLibrary load(Channel& channel, const char* soname) {
  const std::string call = say("dlopen {}", soname);
  channel.announce(call);
  SharedLibrary library(soname);
  if (!library) throw CallFailed{{call, CallResult::missing, library.error()}};
  return library;
}

// As people know it: cuMemAlloc, not cuMemAlloc_v2.
std::string plain_name(std::string_view name) {
  const bool suffixed = name.size() > 3 && name.substr(name.size() - 3, 2) == "_v";
  return std::string(suffixed ? name.substr(0, name.size() - 3) : name);
}

}  // namespace

DriverLibrary::DriverLibrary(Channel& channel, const char* soname, NameResult name_result)
    : channel_(channel), library_(load(channel, soname)), name_result_(name_result) {}

CallResult DriverLibrary::guarded(const char* name, const std::function<int()>& call) {
  CallResult result{.call = plain_name(name)};
  channel_.announce(result.call, nic_);
  result.code = call();
  if (result.code > 0 && name_result_) result.name = name_result_(channel_, library_, result.code);
  if (result.failed()) channel_.record(trial_key::failed_call(result), result);
  return result;
}

}  // namespace gdr
