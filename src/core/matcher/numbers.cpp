// Finds an errno, a completion status, a CUDA result or an Xid in a line, however the program writes it.

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/errno_names.hpp"
#include "base/numbers.hpp"
#include "gdr/log_rule.hpp"

namespace gdr {
namespace {

struct Wording {
  std::string words;
  int number;
};

bool has_words(std::string_view text, std::string_view words) {
  for (auto at = text.find(words); at != text.npos; at = text.find(words, at + 1)) {
    const std::size_t end = at + words.size();
    const bool starts_word = at == 0 || !is_letter_or_digit(text[at - 1]);
    if (starts_word && (end == text.size() || !is_letter_or_digit(text[end]))) return true;
  }
  return false;
}

// The longest wins, so that "no such device or address" is not taken for "no such device".
std::optional<int> longest_wording(std::string_view text, const std::vector<Wording>& wordings) {
  const Wording* best = nullptr;
  for (const Wording& wording : wordings) {
    if ((!best || wording.words.size() > best->words.size()) && has_words(text, wording.words)) best = &wording;
  }
  return best ? std::optional(best->number) : std::nullopt;
}

std::vector<Wording> errno_wordings() {
  std::vector<Wording> all{{"enotsup", EOPNOTSUPP}};
  for (int number = 1; number <= kernel_enotsupp; ++number) {
    const std::string name = errno_name(number);
    if (name.empty()) continue;
    all.push_back({lower(name), number});
    all.push_back({lower(std::strerror(number)), number});
  }
  return all;
}

std::vector<Wording> status_wordings() {
  // As UCX and Open MPI word them.
  std::vector<Wording> all{{"local length", 1},
                           {"local qp operation", 2},
                           {"local protection", 4},
                           {"wr flushed", 5},
                           {"work request flushed", 5},
                           {"bad response", 7},
                           {"local access", 8},
                           {"invalid request", 9},
                           {"remote access", 10},
                           {"remote op", 11},
                           {"remote operation", 11},
                           {"retry count exceeded", 12},
                           {"retry counter exceeded", 12},
                           {"retry exceeded error", 12},
                           {"receive-no-ready retry count exceeded", 13},
                           {"receiver not ready retry exceeded", 13},
                           {"remote side aborted", 16}};
  // Any program may say "fatal error" of anything, so those texts do not count.
  constexpr std::size_t shortest_clear_text = 14;
  for (const CompletionStatus& status : completion_statuses()) {
    all.push_back({lower(status.name), status.number});
    if (status.text.size() >= shortest_clear_text) all.push_back({lower(status.text), status.number});
  }
  return all;
}

// A small number, with any sign and punctuation before it, and no letter after it.
std::optional<int> leading_number(std::string_view text) {
  constexpr int highest = 999;
  text.remove_prefix(std::min(text.find_first_not_of(" =:-([#"), text.size()));
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_letter_or_digit));
  const auto number = parse_integer(word, word.starts_with("0x") ? 16 : 10);
  if (!number || *number > highest) return std::nullopt;
  return static_cast<int>(*number);
}

std::optional<int> number_after(std::string_view text, std::initializer_list<std::string_view> labels) {
  for (const std::string_view label : labels) {
    for (auto at = text.find(label); at != text.npos; at = text.find(label, at + 1)) {
      if (const auto number = leading_number(text.substr(at + label.size()))) return number;
    }
  }
  return std::nullopt;
}

std::optional<int> errno_in(std::string_view line, std::size_t keyword_at) {
  const std::string_view rest = line.substr(keyword_at);
  if (const auto named = errno_named_in(rest)) return named;
  auto number =
      number_after(rest, {"errno", "error", "code", " rc", " ret", " err", "failed with", "failed", "returned"});
  // nvidia-peermem and NVSHMEM put the number first.
  if (!number) number = number_after(line.substr(0, keyword_at), {"error error -", "non-zero status:"});
  return number == 0 ? std::nullopt : number;
}

std::optional<int> status_in(std::string_view line, std::size_t keyword_at) {
  if (const auto named = status_named_in(line)) return named;
  const std::string_view rest = line.substr(keyword_at);
  if (contains(rest, "status=ibv_wc_success")) return 0;
  const auto labelled = number_after(rest, {"status number", "status", "with error", "ibv_wc_success."});
  return labelled ? labelled : number_after(rest.substr(std::min(rest.find("status"), rest.size())), {"(", ")"});
}

}  // namespace

std::optional<int> errno_named_in(std::string_view text) {
  static const std::vector<Wording> wordings = errno_wordings();
  return longest_wording(text, wordings);
}

std::optional<int> status_named_in(std::string_view text) {
  static const std::vector<Wording> wordings = status_wordings();
  return longest_wording(text, wordings);
}

std::optional<int> number_in(std::string_view line, std::size_t keyword_at, Operation operation) {
  if (gives_errno(operation)) return errno_in(line, keyword_at);
  if (operation == Operation::completion) return status_in(line, keyword_at);
  const std::string_view rest = line.substr(keyword_at);
  if (operation == Operation::xid) return number_after(rest, {"):"});
  return number_after(rest, {"returned", "failure", "error", "code", "failed with", "failed", "result", "status"});
}

}  // namespace gdr
