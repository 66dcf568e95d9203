#pragma once

#include "gdr/formats/explain.hpp"

namespace gdr {

// A call whose message carries a number that decides what it means.
enum class Call {
  none,
  register_pointer,
  register_dmabuf,
  register_any,
  list_devices,
  open_device,
  make_queue,
  connect,
  completion,
  pin
};

// Lines that are no fault, and change what others mean.
enum class Context { none, gdr_in_use, geforce };

struct Rule {
  std::string_view program;
  // In lower case, with * for any text. The part before the first * is the keyword that a log is searched for.
  std::string_view pattern;
  std::vector<Code> candidates;
  std::string_view hint;
  Weight weight = Weight::error;
  Call call = Call::none;
  Context context = Context::none;
};
// Of the rules that fit a line, the first counts.
const std::vector<Rule>& rules();

struct Meaning {
  static constexpr int any = 0;

  Call call;
  int number;  // an errno, or a completion status
  std::vector<Code> candidates;
  std::string_view hint;
  Weight weight = Weight::error;
};
const std::vector<Meaning>& meanings();
// From the rest of the call's line, in lower case. Null where the number is not one of ours.
const Meaning* meaning_of(Call call, std::string_view rest);
// "14", "-14", "EFAULT" or "Bad address".
std::optional<int> parse_errno(std::string_view text);

// The host that a line's prefix, or the library that printed it, names.
std::string_view host_in(std::string_view line);

}  // namespace gdr
