#include "base/wrapped/object_text.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/algorithms.hpp"
#include "base/phrases.hpp"

namespace gdr {
namespace {

// The object itself is at depth 1.
constexpr int member_depth = 2;

// The name of the member whose value starts behind this text. Empty for an item of a list.
std::string_view member_before(std::string_view text) {
  const std::size_t colon = text.find_last_not_of(" \t");
  if (colon == text.npos || !text.substr(0, colon + 1).ends_with("\":")) return "";
  const std::string_view to_end_of_name = text.substr(0, colon - 1);
  return to_end_of_name.substr(to_end_of_name.rfind('"') + 1);
}

bool fleet_ignores(std::string_view member) {
  constexpr auto ignored = std::to_array<std::string_view>(
      {"checks", "consumers", "counters", "evidence", "failed_calls", "interfaces", "pcie_errors", "uplinks"});
  return has(ignored, member);
}

}  // namespace

std::size_t ObjectText::extend(std::string_view piece) {
  std::size_t copied = 0;
  std::size_t used = 0;
  JsonShape shape = shape_;  // a local copy stays in registers
  while (used < piece.size()) {
    const int before = shape.depth();
    shape.step(piece[used++]);
    if (shape.depth() == before) continue;
    const bool is_inside_unwanted = unwanted_depth_ > 0 && shape.depth() >= unwanted_depth_;
    if (is_inside_unwanted) continue;
    text_.append(piece.substr(copied, used - copied));
    copied = used;
    shape_ = shape;
    if (complete()) break;
    if (shape.depth() > before) {
      note_opened();
    } else {
      note_closed();
    }
  }
  shape_ = shape;
  text_.append(piece.substr(copied, used - copied));
  size_ += static_cast<std::int64_t>(used);
  if (size_ > limits::report)
    throw std::invalid_argument(say("is larger than the limit of {}", size_text(limits::report)));
  return used;
}

void ObjectText::note_opened() {
  if (detail_ != Detail::fleet) return;
  const std::size_t bracket = text_.size() - 1;
  const std::string_view member = member_before(std::string_view(text_).substr(0, bracket));
  if (shape_.depth() == member_depth) in_pairs_ = member == "pairs";
  const bool is_pair = in_pairs_ && shape_.depth() > member_depth;
  in_probe_ = member == "probe";
  if (!is_pair && !in_probe_ && !fleet_ignores(member)) return;
  const std::size_t start = member.empty() ? bracket : static_cast<std::size_t>(member.data() - text_.data()) - 1;
  const bool follows_a_comma = start > 0 && text_[start - 1] == ',';
  unwanted_start_ = follows_a_comma && !in_probe_ ? start - 1 : bracket;
  unwanted_depth_ = shape_.depth();
}

// What is not wanted goes with its comma. Without one it is replaced by 0, which keeps the text valid.
void ObjectText::note_closed() {
  if (std::exchange(unwanted_depth_, 0) == 0) return;
  // Of a GPU's probe, a fleet reads only this member.
  constexpr std::string_view context = R"({"context":true)";
  if (in_probe_) {
    if (std::string_view(text_).substr(unwanted_start_).starts_with(context))
      text_.replace(unwanted_start_ + context.size(), text_.npos, "}");
    return;
  }
  const bool is_timed_pair = in_pairs_ && text_.find("bandwidth\":", unwanted_start_) != text_.npos;
  if (is_timed_pair) return;
  const bool has_comma = text_[unwanted_start_] == ',';
  text_.resize(unwanted_start_);
  if (!has_comma) text_ += '0';
}

nlohmann::json parse_saved_json(const std::string& text) {
  return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
}

}  // namespace gdr
