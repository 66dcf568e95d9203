#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/observed.hpp"
#include "gdr/questions.hpp"

namespace gdr {

enum class Mode { live, passive, sysroot };
constexpr auto names_of(Mode /*unused*/) { return std::to_array<std::string_view>({"live", "passive", "sysroot"}); }

using Answer = Observed<std::string>;
using Ask = std::function<Answer(Kind, const std::string& key)>;

// All that a run observed. A capture is this, saved; all judgement is a pure function of it.
struct Recording {
  using Question = std::pair<Kind, std::string>;

  Mode mode = Mode::live;
  std::string time;
  std::map<Question, Answer> answers;

  Answer ask(Kind kind, const std::string& key) const {
    const auto found = answers.find({kind, key});
    return found == answers.end() ? Answer(Gap::not_captured) : found->second;
  }
};

}  // namespace gdr
