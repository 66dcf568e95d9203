#include "checks/gpu/gpu_recovery.hpp"

#include "gdr/log_rule.hpp"

namespace gdr {
namespace {

// Other lines can hold an Xid's words too, in a program's name.
bool is_xid_of(const KernelLine& line, std::string_view gpu_address) {
  return line.text.starts_with("NVRM: Xid (PCI:" + std::string(cut(gpu_address, '.').first));
}

bool withdraws_request(std::string_view text) {
  return text.starts_with("NVRM: Xid") && contains(text, "recovery action changed") && contains(text, " to 0x0 (");
}

}  // namespace

bool tells_of_recovery(std::string_view text) {
  return text.starts_with(driver_was_loaded) || text.starts_with(reset_note) || withdraws_request(text);
}

std::vector<UnmetRequest> unmet_requests(const KernelLog& log, std::string_view gpu_address) {
  std::vector<UnmetRequest> requests;
  bool was_reset = false;
  for (const KernelLine& line : log.value_or({})) {
    if (line.text.starts_with(driver_was_loaded)) break;
    if (line.text.starts_with(reset_note) && line.names(gpu_address)) was_reset = true;
    if (!is_xid_of(line, gpu_address)) continue;
    if (withdraws_request(line.text)) break;
    const std::optional<LogMessage> message = recognise(line.text);
    const Remedy remedy = message ? message->meaning.remedy : Remedy::none;
    if (remedy == Remedy::none || (remedy == Remedy::reset && was_reset)) continue;
    requests.push_back({.line = line, .meaning = message->meaning, .is_summary = !message->rule->operation});
  }
  return requests;
}

}  // namespace gdr
