#include "gdr/check.hpp"

namespace gdr {

std::vector<Consumer> assess_libraries(const Facts& facts) {
  std::vector<Consumer> consumers;
  for (const Library* library : libraries()) {
    if (!library->assess) continue;
    Consumer& consumer = consumers.emplace_back(library->assess(facts));
    consumer.name = library->name;
    consumer.title = library->title;
    consumer.check = library->checks.front()->id;
    if (library->version) consumer.version = library->version(facts);
  }
  return consumers;
}

std::string Consumer::summary() const {
  if (!wanted) return "optional, and not set up";
  const char* how = basis == Basis::measured ? " (measured)" : "";
  return say("{}{}{} {}", name_of(uses_gdr), how, uses_gdr == UsesGdr::yes ? "," : ":", reason);
}

void Consumer::close(Code blocker) {
  if (basis == Basis::measured) {
    if (uses_gdr != UsesGdr::yes) add_once(causes, blocker);
    return;
  }
  uses_gdr = UsesGdr::no;
  reason = say("there is no route to GPU memory ({})", name_of(blocker));
  causes = {blocker};
  nics.clear();
}

}  // namespace gdr
