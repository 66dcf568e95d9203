// The libraries that get an answer. What each of them reads is declared in gdr/model/libraries.hpp.
#include "checks/libraries/libraries.hpp"

#include "gdr/check.hpp"

namespace gdr {
namespace checks {
extern const Check jobs_nccl;
extern const Check jobs_ucx;
extern const Check jobs_ibgda;
}  // namespace checks

namespace {

struct JudgedLibrary {
  Feature feature;
  std::string_view title;
  const Check* check;
  Consumer (*assess)(const Facts&);
};

constexpr std::array judged_libraries{
    JudgedLibrary{Feature::nccl, "NCCL", &checks::jobs_nccl, checks::assess_nccl},
    JudgedLibrary{Feature::ucx, "UCX", &checks::jobs_ucx, checks::assess_ucx},
    JudgedLibrary{Feature::ibgda, "IBGDA", &checks::jobs_ibgda, checks::assess_ibgda},
};

}  // namespace

std::vector<Consumer> assess_libraries(const Facts& facts) {
  return collect(judged_libraries, [&](const JudgedLibrary& library) {
    Consumer consumer = library.assess(facts);
    consumer.feature = library.feature;
    consumer.title = library.title;
    consumer.check = library.check->id;
    return consumer;
  });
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
}

}  // namespace gdr
