// A fix that only looks at things leaves the admin where they were.
#include <regex>

#include "healthy.hpp"

namespace gdr {

// tests/remedy.pattern matches a command that changes something, or a sentence that asks for a change or for a person.
bool changes_something(const Strings& steps) {
  static const std::regex remedy(std::string(trim(read_test_file(GDR_TESTS_DIR "/remedy.pattern"))));
  return std::ranges::any_of(steps, [](const std::string& step) { return std::regex_search(step, remedy); });
}

TEST_CASE("remedies: looking is no fix") {
  CHECK(
      !changes_something({"# Check the cable, the transceiver and the switch port.", "rdma link", "sudo gdr-doctor"}));
  CHECK(!changes_something({"# The port is set to Ethernet. Compare it with the others:", "sudo lspci -vv"}));
  CHECK(changes_something({"rdma link", "# If it is down, ask the fabric's admin."}));
  CHECK(changes_something({held_back("sudo systemctl start opensm")}));
}

// What is unknown is no fault, and its fix is another run.
TEST_CASE("remedies: every code's fix changes something, or says who must act") {
  for (const CodeEntry& code : catalogue()) {
    CAPTURE(code.name, code.fix);
    CHECK((code.usual_status == "unknown" || changes_something(usual_fix(code.code))));
  }
}

}  // namespace gdr
