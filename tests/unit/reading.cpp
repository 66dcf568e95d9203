// From recorded answers to the model: counters, GID tables, and reads that were cut short.
#include <set>

#include "healthy.hpp"

namespace gdr {
namespace {

constexpr const char* first_port = "/sys/class/infiniband/mlx5_0/ports/1";

struct Recorded {
  Recording recording = Healthy::recording();

  void put(Kind kind, const std::string& name, const Answer& answer) {
    recording.answers[{kind, say("{}/{}", first_port, name)}] = answer;
  }
  void put_text(Kind kind, const std::string& name, const std::string& text) { put(kind, name, Answer(text)); }
  Port port() const { return read_node(recording).nics.at(0).ports.at(0); }
};

// The questions of the layout, in the order in which a run asks them.
std::vector<Recording::Question> layout_questions(const Recording& recording) {
  std::vector<Recording::Question> questions;
  std::set<Recording::Question> seen;
  read_node(*recording.source, [&](Kind kind, const std::string& key) {
    if (rules_of(kind).pass == Pass::layout && seen.emplace(kind, key).second) questions.emplace_back(kind, key);
    return recording.ask(kind, key);
  });
  return questions;
}

}  // namespace

TEST_CASE_METHOD(Recorded, "reading: a counter has a value before and after, or is left out") {
  put_text(Kind::counter, "counters/link_downed", "2\n");
  put_text(Kind::counter_after, "counters/link_downed", "5\n");
  put_text(Kind::counter, "counters/symbol_error", "N/A (no PMA)\n");
  CHECK(port().counters.size() == 1);
  CHECK(port().counters.at("link_downed").rise() == 3);
  recording.answers[{Kind::counter, "/sys/bus/pci/devices/0000:19:00.0/aer_dev_correctable"}] =
      std::string("Receiver Error 2\nBad TLP 1\nTOTAL_ERR_COR 3\n");
  CHECK(read_node(recording).function("0000:19:00.0").errors.at("aer_dev_correctable").latest() == 3);
}

TEST_CASE_METHOD(Recorded, "reading: the partition table is followed until it is empty") {
  put_text(Kind::file, "link_layer", "InfiniBand\n");
  const Strings keys{"0x7fff", "0x0001", "0x0002", "0x0003", "0x8012", "0x0000"};
  for (std::size_t index = 0; index < keys.size(); ++index) put_text(Kind::file, say("pkeys/{}", index), keys[index]);
  CHECK(port().partition_keys == std::vector{0x7fff, 1, 2, 3, 0x8012});
  put(Kind::file, "pkeys/4", Gap::timed_out);
  CHECK(port().partition_keys.empty());
}

TEST_CASE_METHOD(Recorded, "reading: no GID table means RoCE is off, except in a copied tree") {
  CHECK(port().gids->front().kind == Gid::Kind::ipv4);
  put(Kind::list, "gids", Gap::absent);
  CHECK(port().lacks_gid());
  recording.source = &copied_tree;
  CHECK(!port().lacks_gid());
}

TEST_CASE_METHOD(Recorded, "reading: tar's padding is no part of a value") {
  put_text(Kind::file, "state", "4: ACTIVE\n" + std::string(4086, '\0'));
  CHECK(port().active());
}

TEST_CASE("reading: a layout that is cut short at any point raises no alarm") {
  const Recording whole = kept_recording("not-ready/acs-redirect.staged-dgx-a100.json");
  const auto questions = layout_questions(whole);
  constexpr std::size_t stride = 23;
  Recording partial{.source = whole.source};
  for (std::size_t asked = 0; asked < questions.size(); ++asked) {
    partial.answers[questions[asked]] = whole.ask(questions[asked].first, questions[asked].second);
    if (asked % stride != 0) continue;
    INFO(questions[asked].second);
    CHECK(answer_of(diagnose(partial, {})) == "unknown not-observed");
  }
}

}  // namespace gdr
