#include "gdr/model/library_names.hpp"
#include "system/drivers/driver_library.hpp"
#include "system/drivers/surveys.hpp"

namespace gdr {

void ask_nccl_version(Channel& channel) {
  int code = 0;
  try {
    DriverLibrary(channel, soname::nccl).must(Symbol<int(int*)>{"ncclGetVersion"}, &code);
  } catch (const CallFailed&) {
    return;
  }
  // The minor number has had two digits since 2.9.
  const int major_unit = code < 10000 ? 1000 : 10000;
  channel.record_text(trial_key::nccl, say("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100));
}

}  // namespace gdr
