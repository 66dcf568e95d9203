#include <cstring>

#include "base/errno_names.hpp"
#include "base/numbers.hpp"
#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

enum class NumberKind { errno_value, status, cuda_result, xid };

struct AskedNumber {
  int number = 0;
  std::vector<NumberKind> kinds;  // that it may be
};

NumberKind kind_given_by(Operation operation) {
  if (gives_errno(operation)) return NumberKind::errno_value;
  if (operation == Operation::completion) return NumberKind::status;
  return operation == Operation::xid ? NumberKind::xid : NumberKind::cuda_result;
}

// A ConnectX gives these vendor errors beside those statuses.
std::optional<AskedNumber> from_vendor_error(int number) {
  constexpr std::array<std::pair<int, int>, 3> statuses{{{81, 4}, {129, 12}, {249, 5}}};
  for (const auto& [vendor_error, status] : statuses) {
    if (vendor_error == number) return AskedNumber{status, {NumberKind::status}};
  }
  return std::nullopt;
}

// The label is the words before the number.
std::optional<AskedNumber> from_label(const std::string& label, int number) {
  using enum NumberKind;
  if (is_one_of(label, {"vendor", "vendor err", "vendor error", "syndrom"})) return from_vendor_error(number);
  std::vector<NumberKind> kinds;
  if (label.empty()) {
    kinds = {errno_value, status, cuda_result, xid};
  } else if (is_one_of(label, {"error", "err", "code", "error code", "with error", "rc", "ret"})) {
    kinds = {errno_value, status, cuda_result};
  } else if (is_one_of(label, {"errno", "unknown error"})) {
    kinds = {errno_value};
  } else if (is_one_of(label, {"status", "wc", "wc status", "completion", "completion status", "nccl error"})) {
    kinds = {status};
  } else if (is_one_of(label, {"cuda", "cuda error", "cuinit"})) {
    kinds = {cuda_result};
  } else if (is_one_of(label, {"xid", "xid error", "nvrm xid"})) {
    kinds = {xid};
  }
  return kinds.empty() ? std::nullopt : std::optional(AskedNumber{number, kinds});
}

std::optional<AskedNumber> from_digits(const std::string& text) {
  constexpr int highest = 999;
  const std::size_t first_digit = text.find_first_of("0123456789");
  if (first_digit == text.npos) return std::nullopt;
  const std::string digits = text.substr(first_digit, text.find_last_not_of(" ,.:)") + 1 - first_digit);
  const auto number = parse_integer(digits, digits.starts_with("0x") ? 16 : 10);
  if (!number || *number > highest) return std::nullopt;
  return from_label(join(split(text.substr(0, first_digit), " =:_-#("), " "), static_cast<int>(*number));
}

std::optional<AskedNumber> from_words(const std::string& text) {
  constexpr std::size_t longest_status_name = 4;  // in words
  const Strings parts = split(text, " =:-");
  const bool labelled = parts.size() > 1 && is_one_of(parts[0], {"errno", "error", "status"});
  const std::string name = join({parts.begin() + (labelled ? 1 : 0), parts.end()}, " ");
  const std::optional<int> error = errno_named_in(name);
  if (error && (!contains(name, " ") || name == lower(std::strerror(*error))))
    return AskedNumber{*error, {NumberKind::errno_value}};
  const std::optional<int> status = status_named_in(name);
  if (status && words(name).size() <= longest_status_name) return AskedNumber{*status, {NumberKind::status}};
  return std::nullopt;
}

std::string number_heading(Operation operation, int number) {
  switch (kind_given_by(operation)) {
    case NumberKind::status: return say("A transfer's {}", completion_text(number));
    case NumberKind::cuda_result: return say("CUDA error {}", number);
    case NumberKind::xid: return say("Xid {} in the kernel log", number);
    case NumberKind::errno_value: break;
  }
  return say("{} from {}", errno_text(number), name_of(operation));
}

// A number that was named as a status or an Xid has a meaning even without a row of its own.
bool answers(const NumberMeaning& row, const AskedNumber& asked) {
  const bool repeats_other_rows = row.operation == Operation::register_any;
  if (repeats_other_rows || !has(asked.kinds, kind_given_by(row.operation))) return false;
  if (row.number != NumberMeaning::any_other) return row.number == asked.number;
  const bool is_only_kind = asked.kinds.size() == 1 && !gives_errno(row.operation);
  return is_only_kind && meaning_of(row.operation, asked.number) == &row.meaning;
}

}  // namespace

std::optional<Explanation> explain_number(const std::string& text) {
  std::optional<AskedNumber> asked = from_digits(text);
  if (!asked) asked = from_words(text);
  if (!asked) return std::nullopt;

  Explanation explanation{.subject = Explanation::Matter::number};
  for (const NumberMeaning& row : number_meanings()) {
    if (!answers(row, *asked) || row.meaning.hint.empty()) continue;
    const Match match{.first = {.text = number_heading(row.operation, asked->number)},
                      .weight = row.meaning.weight,
                      .hint = std::string(row.meaning.hint),
                      .candidates = {row.meaning.causes.begin(), row.meaning.causes.end()}};
    const bool repeats = !explanation.matches.empty() && explanation.matches.back().hint == match.hint;
    if (match.candidates.empty()) {
      explanation.unrelated_error = match;
    } else if (!repeats) {
      explanation.matches.push_back(match);
    }
  }
  return explanation;
}

}  // namespace gdr
