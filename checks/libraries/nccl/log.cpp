// Reads what NCCL chose from its own log.
#include "base/algorithms.hpp"
#include "base/text.hpp"
#include "checks/libraries/library_trials.hpp"

namespace gdr {
namespace {

std::optional<std::string_view> text_behind(std::string_view line, std::string_view marker) {
  const std::size_t at = line.find(marker);
  if (at == line.npos) return std::nullopt;
  return trim(line.substr(at + marker.size()));
}

bool tells_of_refused_registration(std::string_view error) {
  constexpr std::array markers{"ibv_reg_mr", "reg_dmabuf_mr", "Unable to register memory"};
  return std::ranges::any_of(markers, [&](const char* marker) { return contains(error, marker); });
}

}  // namespace

void NcclLogReader::read_line(std::string_view line) {
  if (const auto error = text_behind(line, "NCCL WARN ")) return read_error(*error);
  if (const auto network = text_behind(line, "Using network ")) log_.network = *network;
  if (const auto device = text_behind(line, " : GPU Direct RDMA ")) read_device(*device);
  if (const auto path = text_behind(line, "[send] via NET/")) read_channel(*path, log_.sends_by_gdr);
  if (const auto path = text_behind(line, "[receive] via NET/")) read_channel(*path, log_.receives_by_gdr);
  // It has survived what it warned of so far.
  if (contains(line, "Init COMPLETE")) log_.first_error.clear();
}

void NcclLogReader::read_error(std::string_view error) {
  constexpr std::size_t longest_error = 400;
  const bool first_refusal = tells_of_refused_registration(error) && !log_.registration_refused;
  if (log_.first_error.empty() || first_refusal) log_.first_error = error.substr(0, longest_error);
  if (first_refusal) log_.registration_refused = true;
  const bool named_one_missing = contains(error, "Error: network ") && contains(error, " not found");
  if (named_one_missing || contains(error, "Failed to initialize any NET plugin")) log_.found_no_network = true;
}

// Enabled for HCA 0 'mlx5_0'
void NcclLogReader::read_device(std::string_view text) {
  const auto device = text_behind(text, " for HCA ");
  if (!device) return;
  const auto [number, quoted] = cut(*device, ' ');
  devices_[std::string(number)] = {replace_all(std::string(quoted), "'", ""), text.starts_with("Enabled")};
}

// IB/0/GDRDMA/Shared. One channel without GDR is enough to say no.
void NcclLogReader::read_channel(std::string_view path, std::optional<bool>& by_gdr) {
  by_gdr = by_gdr.value_or(true) && contains(path, "/GDRDMA");
  const std::string_view rest = cut(path, '/').second;
  const auto device = devices_.find(rest.substr(0, rest.find_first_of("/(")));
  if (device == devices_.end()) return;
  log_.device = device->second.name;
  log_.device_has_gdr = device->second.has_gdr;
}

}  // namespace gdr
