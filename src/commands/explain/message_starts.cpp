#include "commands/explain/message_starts.hpp"

#include <algorithm>

namespace gdr {
namespace {

// The word before the last " [", as in "node01:42:43 [0] " from NCCL and "[1.5] [node01:42 :0] " from UCX. Where the
// text has none, its end.
std::size_t start_of_prefix(std::string_view text) {
  const std::size_t bracket = text.rfind(" [");
  if (bracket == text.npos || bracket == 0) return text.size();
  return text.rfind(' ', bracket - 1) + 1;
}

}  // namespace

std::vector<std::size_t> later_message_starts(std::string_view line) {
  constexpr std::string_view xid = "NVRM: Xid";
  // Each of these stands once in a message.
  std::vector<std::size_t> labels;
  for (const std::string_view label : {std::string_view("NCCL INFO "), {"NCCL WARN "}, {"UCX  "}, xid}) {
    for (auto at = line.find(label); at != line.npos; at = line.find(label, at + 1)) labels.push_back(at);
  }
  std::ranges::sort(labels);
  std::vector<std::size_t> starts;
  for (std::size_t i = 1; i < labels.size(); ++i) {
    const std::string_view between = line.substr(labels[i - 1], labels[i] - labels[i - 1]);
    starts.push_back(line.substr(labels[i]).starts_with(xid) ? labels[i] : labels[i - 1] + start_of_prefix(between));
  }
  return starts;
}

}  // namespace gdr
