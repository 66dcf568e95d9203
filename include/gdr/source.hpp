#pragma once

#include <functional>

#include "base/observed.hpp"
#include "gdr/questions.hpp"

namespace gdr {

using Answer = Observed<std::string>;
using Ask = std::function<Answer(Kind, const std::string& key)>;

// Where facts come from, and what can be known from there.
struct Source {
  std::string_view name;         // part of the formats of reports and captures
  bool calls_drivers = false;    // it runs the proof, and reads the counters and the kernel's log again after it
  bool shows_a_process = false;  // its variables, limits, libraries and own files
  bool may_lack_links = false;   // so a folder of symbolic links may be empty, or a link missing, for no reason
  // What an answer is worth, where the source is partial. `raw` gives the answers as they were found.
  Answer (*interpret)(const Ask& raw, Kind kind, const std::string& key) = nullptr;

  // Answers "not captured", without asking `raw`, for what this source cannot know.
  Answer answer(const Ask& raw, Kind kind, const std::string& key) const {
    const bool needs_proof = kind == Kind::counter_after || kind == Kind::kernel_log_after;
    const bool needs_process = kind == Kind::process || kind == Kind::library;
    if ((needs_proof && !calls_drivers) || (needs_process && !shows_a_process)) return Gap::not_captured;
    return interpret ? interpret(raw, kind, key) : raw(kind, key);
  }
};

// This node, with the proof and without it.
inline constexpr Source live_node{.name = "live", .calls_drivers = true, .shows_a_process = true};
inline constexpr Source passive_node{.name = "passive", .shows_a_process = true};

}  // namespace gdr
