#include <filesystem>

#include "../fuzz/targets.hpp"
#include "healthy.hpp"

namespace gdr {

TEST_CASE("the fuzzers' corpus breaks no parser") {
  for (const auto& [name, target] : fuzz::targets()) {
    for (const auto& file : std::filesystem::directory_iterator(GDR_TESTS_DIR "/fuzz/corpus/" + name)) {
      CAPTURE(file.path());
      CHECK_NOTHROW(target(read_test_file(file.path())));
    }
  }
}

}  // namespace gdr
