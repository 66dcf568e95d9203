// Sums up the log of a rank that `--prove nccl` ran, in the form that captures keep.
#include "checks/libraries/nccl/log.hpp"

#include "gdr/log_rule.hpp"

namespace gdr {

void NcclLogReader::read_line(std::string_view line) {
  constexpr std::size_t longest_error = 400;
  const std::optional<LogMessage> message = recognise(line);
  if (message) note_facts(*message, line, 0, process_);
  // It has survived what it warned of so far.
  if (contains(line, "Init COMPLETE")) first_error_.clear();

  const std::string_view error = trim(text_after(line, "NCCL WARN "));
  if (error.empty()) return;
  const bool is_first_refusal = !registration_refused_ && message && registers_memory(message->rule->operation);
  if (first_error_.empty() || is_first_refusal) first_error_ = error.substr(0, longest_error);
  if (is_first_refusal) registration_refused_ = true;
}

NcclLog NcclLogReader::log() const {
  NcclLog log{.network = process_.network,
              .found_no_network = process_.found_no_network,
              .registration_refused = registration_refused_,
              .first_error = first_error_};
  for (const auto& [number, gpu] : process_.gpus) {
    for (const LoggedConnection& connection : gpu.connections) {
      // One channel without GDR is enough to say no.
      std::optional<bool>& by_gdr = connection.is_send ? log.sends_by_gdr : log.receives_by_gdr;
      by_gdr = by_gdr.value_or(true) && connection.path == DataPath::gdr;
      const LoggedNic* nic = process_.nic_of(connection);
      if (!nic) continue;
      log.device = nic->name;
      log.device_has_gdr = nic->has_gdr;
    }
  }
  return log;
}

}  // namespace gdr
