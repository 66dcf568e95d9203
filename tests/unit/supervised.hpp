#pragma once

#include "catch.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr {

// A supervisor with real worker processes. Its deadline is far enough away that no test meets it by being slow.
struct Supervised {
  Examination examination{.policy = {.timeout = 120}, .start = Clock::now()};
  Recording recording;
  Supervisor supervisor{recording, examination};

  Ending wait_for(Supervisor::Id id) {
    while (!supervisor.ending(id)) supervisor.wait();
    return *supervisor.ending(id);
  }
  Ending run(Job job) { return wait_for(supervisor.start(std::move(job))); }
  std::string wait_until_told(Supervisor::Id id) {
    Strings told;
    while (told.empty() && !supervisor.ending(id)) {
      supervisor.wait();
      told = supervisor.take_told(id);
    }
    return join(told, " ");
  }
  Trials trials() const { return read_trials(recording); }
  Interruption only_interruption() const {
    const auto interruptions = trials().interruptions;
    REQUIRE(interruptions.size() == 1);
    return interruptions[0];
  }
};

}  // namespace gdr
