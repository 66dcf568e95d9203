#pragma once

#include <map>
#include <string>

#include "gdr/source.hpp"

namespace gdr {

// All that a run observed. A capture is this, saved; all judgement is a pure function of it.
struct Recording {
  using Question = std::pair<Kind, std::string>;

  const Source* source = &live_node;
  std::string time;
  std::map<Question, Answer> answers;

  Answer ask(Kind kind, const std::string& key) const {
    const auto found = answers.find({kind, key});
    return found == answers.end() ? Answer(Gap::not_captured) : found->second;
  }
};

}  // namespace gdr
