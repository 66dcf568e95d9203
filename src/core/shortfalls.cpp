#include "core/report.hpp"

namespace gdr {
namespace {

bool says_the_same(const Finding& own, const Finding& shortfall) {
  const auto is_shared = [&](const Subject& subject) { return has(own.subjects, subject); };
  const bool is_of_the_node = own.subjects.empty() || shortfall.subjects.empty();
  return own.code == shortfall.code && own.status != Status::unknown &&
         (is_of_the_node || std::ranges::any_of(shortfall.subjects, is_shared));
}

void fail_for(Finding& own, const Finding& shortfall) {
  if (own.status != Status::fail) own.message += " The good node does not have this fault.";
  own.status = Status::fail;
  own.evidence.insert(own.evidence.end(), shortfall.evidence.begin(), shortfall.evidence.end());
  if (own.headline.empty()) own.headline = shortfall.headline;
  if (own.subjects.empty()) own.subjects = shortfall.subjects;
}

}  // namespace

void add_shortfalls(std::vector<Finding>& findings, const std::vector<Finding>& shortfalls) {
  std::vector<Finding> unsaid;
  for (Finding shortfall : shortfalls) {
    bool is_said = false;
    for (Finding& own : findings) {
      if (shortfall.status != Status::fail || !says_the_same(own, shortfall)) continue;
      fail_for(own, shortfall);
      is_said = true;
    }
    shortfall.check = like_check;
    if (!is_said && !shortfall.message.empty()) unsaid.push_back(std::move(shortfall));
  }
  append(findings, unsaid);
}

}  // namespace gdr
