#include "commands/explain/hosts.hpp"

#include <algorithm>

#include "base/hosts.hpp"
#include "base/launchers.hpp"
#include "base/text.hpp"
#include "checks/logs/line_parts.hpp"

namespace gdr {
namespace {

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

// Takes ":4242" off the end of the text, if it is there.
bool remove_last_number(std::string_view& text) {
  std::size_t end = text.size();
  while (end > 0 && is_digit(text[end - 1])) --end;
  if (end == 0 || end == text.size() || text[end - 1] != ':') return false;
  text = text.substr(0, end - 1);
  return true;
}

// "node01:4242:4300 [0] "
LineOrigin origin_from_nccl(std::string_view line) {
  for (auto at = line.find('[', 1); at != line.npos; at = line.find('[', at + 1)) {
    std::string_view before = line.substr(0, at - 1);
    const bool has_device = line[at - 1] == ' ' && leading_digits(line.substr(at + 1)) > 0;
    const bool has_thread = has_device && remove_last_number(before);
    if (!has_thread || !remove_last_number(before)) continue;
    std::size_t start = before.size();
    while (start > 0 && is_host_character(before[start - 1])) --start;
    if (!may_be_host(before.substr(start))) continue;
    const int gpu = rules::first_number(line.substr(at + 1)).value_or(0);
    return {.host = before.substr(start),
            .pid = rules::first_number(line.substr(before.size() + 1)).value_or(0),
            .gpu = std::min(gpu, static_cast<int>(rules::most_rows))};
  }
  return {};
}

// "[node01:4242 :0]" from UCX, "[node01:04242]" from Open MPI.
LineOrigin origin_from_brackets(std::string_view line) {
  constexpr std::size_t open_mpi_pid_digits = 5;
  for (auto at = line.find('['); at != line.npos; at = line.find('[', at + 1)) {
    const std::string_view inside = cut(line.substr(at + 1), ']').first;
    const auto [host, rest] = cut(inside, ':');
    const std::size_t digits = leading_digits(rest);
    const bool has_pid = digits >= open_mpi_pid_digits || (digits > 0 && contains(rest, ":"));
    if (has_pid && may_be_host(host) && is_letter(host[0]) && !is_logger_label(host))
      return {.host = host, .pid = rules::first_number(rest).value_or(0)};
  }
  return {};
}

// "(Worker pid=4242, ip=192.0.2.1)"
std::string_view host_from_ray(std::string_view line) {
  const std::string_view address = word_after(line, ", ip=", "),");
  return may_be_host(address) ? address : "";
}

}  // namespace

LineOrigin origin_of(std::string_view line) {
  line = line.substr(0, longest_prefix);
  if (const LineOrigin origin = origin_from_nccl(line); !origin.host.empty()) return origin;
  LineOrigin origin = origin_from_brackets(line);
  if (const std::string_view pod = pod_in(line); !pod.empty()) origin.host = pod;
  if (origin.host.empty()) origin.host = host_in_prefix(line);
  if (origin.host.empty()) origin.host = host_from_ray(line);
  return origin;
}

std::string_view peer_in(std::string_view line) {
  // NCCL's two wordings, Open MPI's and SGLang's.
  for (const std::string_view label : {"from peer ", "by remote peer ", " to: "}) {
    if (const std::string_view peer = word_after(line, label, "< "); !peer.empty()) return peer;
  }
  for (const std::string_view label : {"peer_nic: ", "mooncake session "}) {
    if (const std::string_view peer = word_after(line, label, ":@, "); !peer.empty()) return peer;
  }
  return "";
}

std::string_view own_nic_in(std::string_view line) {
  // NCCL's wording and Mooncake's.
  for (const std::string_view label : {" hca ", "local_nic: "}) {
    if (const std::string_view nic = word_after(line, label, ":,) "); !nic.empty()) return nic;
  }
  return "";
}

std::string_view peers_nic_in(std::string_view line) { return cut(word_after(line, "peer_nic: ", ",) "), '@').second; }

// It is the last word, as in "OOB eno1:192.0.2.1<0>".
std::string_view own_address_in(std::string_view line) {
  const std::string_view before_port = line.substr(0, line.rfind('<'));
  return cut(before_port.substr(before_port.find_last_of(" ]") + 1), ':').second;
}

}  // namespace gdr
