#include <random>

#include "../fuzz/ticket_targets.hpp"
#include "healthy.hpp"

namespace gdr {

TEST_CASE("no damage to a ticket's files breaks a parser") {
  Strings seeds;
  for (const char* name : {"seed-paste", "seed-bug-report", "seed-names"})
    seeds.push_back(read_test_file(say("{}/fuzz/corpus/ticket/{}", GDR_TESTS_DIR, name)));
  // NOLINTNEXTLINE(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): so that a failure repeats
  std::mt19937 random(1);
  const auto below = [&](std::size_t limit) { return random() % limit; };
  for (int round = 0; round < 300; ++round) {
    std::string text = seeds[below(seeds.size())];
    for (int edit = 0; edit < 20; ++edit) {
      const std::string& donor = seeds[below(seeds.size())];
      const std::string piece = donor.substr(below(donor.size()), below(80));
      text.replace(below(text.size()), below(80), piece);
      text[below(text.size())] = static_cast<char>(random());
    }
    CAPTURE(round);
    CHECK_NOTHROW(fuzz::ticket_texts(text));
  }
}

}  // namespace gdr
