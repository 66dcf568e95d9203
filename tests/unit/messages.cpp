#include "gdr/base/messages.hpp"

#include <cerrno>
#include <fstream>

#include "catch.hpp"
#include "gdr/formats/explain.hpp"

namespace gdr {
namespace {

std::string reading_of(const std::string& line) {
  LogScanner scanner;
  scanner.feed(line);
  const Explanation explanation = scanner.finish();
  if (!explanation.matches.empty()) return std::string(name_of(explanation.matches[0].candidates.at(0)));
  return explanation.unrelated_error ? "unrelated" : "nothing";
}

}  // namespace

TEST_CASE("messages: real wordings get their likeliest cause, and healthy lines none") {
  std::ifstream table(GDR_TESTS_DIR "/messages/lines.tsv");
  REQUIRE(table);
  for (std::string row; std::getline(table, row);) {
    if (row.empty() || row.starts_with('#')) continue;
    const auto [expected, line] = cut(row, '\t');
    CAPTURE(row);
    CHECK(reading_of(std::string(line)) == expected);
  }
}

TEST_CASE("messages: no rule is hidden by another, in either case and wherever it starts") {
  for (const ProgramRule& known : message_rules()) {
    if (known.rule->needs_number) continue;
    const std::string line = replace_all(std::string(known.rule->pattern), "*", " x ");
    CAPTURE(line);
    for (const std::string& text : {line, "\xff" + upper(line), "\xff\xe2" + line, "abc" + line}) {
      const std::optional<LogMessage> message = recognise(text);
      CHECK((message ? message->rule->pattern : "") == known.rule->pattern);
    }
  }
}

TEST_CASE("messages: a status means the same by number, by name and in words") {
  for (const CompletionStatus& status : completion_statuses()) {
    const std::string_view hint = meaning_of(Operation::completion, status.number)->hint;
    for (const std::string& line :
         {say("Got completion with error {}, opcode 0", status.number), say("send failed with IBV_WC_{}", status.name),
          say("Failed status-{} ({}): wr_id 0", status.text, status.number)}) {
      CAPTURE(line);
      CHECK(recognise(line).value().meaning.hint == hint);
    }
  }
}

TEST_CASE("messages: only a number with a meaning of its own has a likeliest cause") {
  CHECK(likeliest_cause(Operation::register_dmabuf, EPROTONOSUPPORT) == Code::dmabuf_kernel_unsupported);
  CHECK(likeliest_cause(Operation::register_any, EOPNOTSUPP) == Code::dmabuf_nic_unsupported);
  CHECK(!likeliest_cause(Operation::register_dmabuf, EBADF));
  CHECK(!likeliest_cause(Operation::register_dmabuf, EIO));
  CHECK(completion_text(4) == "status 4 (local protection error)");
  CHECK(completion_text(99) == "status 99");
}

}  // namespace gdr
