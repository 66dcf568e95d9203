#include "gdr/log_rule.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>

#include "catch.hpp"
#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

std::string reading_of(const std::string& line) {
  LogScanner scanner;
  scanner.feed(line);
  const Explanation explanation = scanner.finish();
  if (!explanation.matches.empty()) return std::string(name_of(explanation.matches[0].candidates.at(0)));
  return explanation.unrelated_error ? "unrelated" : "nothing";
}

const Rule* rule_of(std::string_view line) {
  const std::optional<LogMessage> message = recognise(line);
  return message ? message->rule : nullptr;
}

// A row of a file in tests/messages, whose README gives the columns.
struct Sample {
  std::string file;
  std::string reading;
  std::string line;
  std::string near_miss;
  std::string reading_of_near_miss;
};

std::vector<Sample> samples() {
  std::vector<Sample> all;
  for (const auto& file : std::filesystem::directory_iterator(GDR_TESTS_DIR "/messages")) {
    if (file.path().extension() != ".tsv") continue;
    std::ifstream table(file.path());
    for (std::string row; std::getline(table, row);) {
      Strings columns = split(row, "\t");
      if (columns.empty() || row.starts_with('#')) continue;
      columns.resize(4);
      all.push_back({.file = file.path().stem(),
                     .reading = columns[0],
                     .line = columns[1],
                     .near_miss = columns[2],
                     .reading_of_near_miss = columns[3].empty() ? "nothing" : columns[3]});
    }
  }
  return all;
}

std::string file_of(std::string_view program) { return replace_all(lower(program), " ", "-"); }

struct KnownRule {
  std::string_view program;
  const Rule* rule;
};

std::vector<KnownRule> message_rules() {
  std::vector<KnownRule> all;
  for (const RuleSet& set : rule_sets()) {
    for (const Rule& rule : set.rules) all.push_back({set.title, &rule});
  }
  return all;
}

}  // namespace

TEST_CASE("messages: each line gets its likeliest cause, and its near miss fits another rule or none") {
  for (const Sample& sample : samples()) {
    CAPTURE(sample.file, sample.line, sample.near_miss);
    CHECK(reading_of(sample.line) == sample.reading);
    if (sample.near_miss.empty()) continue;
    CHECK(reading_of(sample.near_miss) == sample.reading_of_near_miss);
    CHECK(rule_of(sample.near_miss) != rule_of(sample.line));
  }
}

// Each keyword is the start of a rule, so this covers the keywords too.
TEST_CASE("messages: each rule has a line and a near miss in its program's file") {
  std::set<std::pair<std::string, const Rule*>> covered;
  for (const Sample& sample : samples()) {
    if (!sample.near_miss.empty()) covered.emplace(sample.file, rule_of(sample.line));
  }
  Strings without_sample;
  for (const auto& [program, rule] : message_rules()) {
    if (!covered.contains({file_of(program), rule}))
      without_sample.push_back(say("{}.tsv: {}", file_of(program), rule->pattern));
  }
  CAPTURE(without_sample);
  CHECK(without_sample.empty());
}

TEST_CASE("messages: no rule is hidden by another, in either case and wherever it starts") {
  for (const KnownRule& known : message_rules()) {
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
