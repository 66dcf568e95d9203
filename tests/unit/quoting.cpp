#include "base/quoting.hpp"

#include "catch.hpp"

namespace gdr {

TEST_CASE("quoting: colour goes, however its escape character is spelled") {
  for (const char* escape : {"\x1b", "#033", "^[", R"(\u001b)", R"(\\u001B)", R"(\x1b)", R"(\033)"}) {
    CAPTURE(escape);
    CHECK(without_escapes(replace_all("@[1;31m@[Kgpu07@(B@[m: x", "@", escape)) == "gpu07: x");
  }
}

TEST_CASE("quoting: text that only resembles colour stays") {
  for (const char* text : {"grep '^[a-m]'", "ticket #033[open]", "#033[31", "^[", R"(C:\x1b)"})
    CHECK(without_escapes(text) == text);
}

TEST_CASE("quoting: valid UTF-8 is printed as it is") {
  CHECK(printable("Größe 节点 ✓ 🙂") == "Größe 节点 ✓ 🙂");
  CHECK(shell_word("/opt/für alle") == "'/opt/für alle'");
  CHECK(printable_ascii("für") == "f??r");
}

TEST_CASE("quoting: controls, changes of direction and invalid bytes are never printed") {
  CHECK(printable("a\tb\a\x7f") == "a b??");
  CHECK(printable("\xc2\x9b|\x9b") == "?|?");
  CHECK(printable("\xe2\x80\xae|\xe2\x80\xac|\xe2\x81\xa6|\xe2\x81\xa9") == "?|?|?|?");
  CHECK(printable("\xc0\x9b|\xff|\xf4\x90\x80\x80|\xe2\x82") == "??|?|????|??");
  CHECK(printable("\xed\xa0\x80").find_first_not_of('?') == std::string::npos);
}

}  // namespace gdr
