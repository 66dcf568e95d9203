#include <random>
#include <utility>

#include "core/pages/render.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

// NOLINTNEXTLINE(bugprone-random-generator-seed,cert-msc32-c,cert-msc51-cpp): so that a failure repeats
std::mt19937 seeded() { return std::mt19937(20261225); }

Recording with_trial(Recording recording, const std::string& step, const std::string& value) {
  recording.answers.at({Kind::trial, "pair 0000:18:00.0 mlx5_0 " + step}) = value;
  return recording;
}

std::vector<Recording> nodes() {
  const Recording& healthy = Healthy::recording();
  const std::string unreachable = "outcome=fails\nregistered=1\nwc-status=4\n";
  return {healthy, with_trial(healthy, "peermem", "outcome=fails\ncall=ibv_reg_mr\ncode=14\ndomain=errno\n"),
          with_trial(healthy, "peermem", "outcome=fails\nregistered=1\nwrong-bytes=1\n"),
          with_trial(with_trial(healthy, "peermem", unreachable), "dmabuf", unreachable),
          kept_recording("not-ready/acs-redirect.staged-dgx-a100.json")};
}

// Swaps the NICs' names round and shuffles every listing.
Recording scrambled(const Recording& recording, std::mt19937& random) {
  std::string digits = "0123456789";
  std::ranges::shuffle(digits, random);
  const auto rename = [&](std::string text) {
    for (auto at = text.find("mlx5_"); at != text.npos; at = text.find("mlx5_", at + 1)) {
      if (std::isdigit(text[at + 5]) != 0) text[at + 5] = digits[static_cast<std::size_t>(text[at + 5] - '0')];
    }
    return text;
  };
  Recording result{recording.source, recording.time};
  for (const auto& [question, answer] : recording.answers) {
    Strings lines = split(rename(answer.value_or("")), "\n");
    if (question.first == Kind::list) std::ranges::shuffle(lines, random);
    result.answers[{question.first, rename(question.second)}] = answer.known() ? Answer(join(lines, "\n")) : answer;
  }
  return result;
}

}  // namespace

TEST_CASE("one denied read never fails a node that moved its bytes, nor passes one that did not") {
  std::mt19937 random = seeded();
  for (Recording recording : nodes()) {
    const bool moved = diagnose(recording, {}).verdict == Verdict::ready;
    for (auto& [question, answer] : recording.answers) {
      if (random() % recording.answers.size() >= (recording.answers.size() < 300 ? 300 : 60)) continue;
      const Answer kept = std::exchange(answer, Gap::denied);
      const Verdict verdict = diagnose(recording, {}).verdict;
      CAPTURE(question.second);
      CHECK((moved ? verdict != Verdict::not_ready : verdict >= Verdict::not_ready));
      answer = kept;
    }
  }
}

TEST_CASE("the order and the names of devices never change the verdict") {
  std::mt19937 random = seeded();
  for (Recording recording : nodes()) {
    for (const Source* source : {&live_node, &passive_node}) {
      recording.source = source;
      if (source == &passive_node)
        std::erase_if(recording.answers, [](const auto& entry) { return entry.first.first == Kind::trial; });
      const std::string expected = answer_of(diagnose(recording, {}));
      for (int round = 0; round < 4; ++round) CHECK(answer_of(diagnose(scrambled(recording, random), {})) == expected);
    }
  }
}

TEST_CASE("a replay equals the run") {
  std::mt19937 random = seeded();
  for (Recording recording : nodes()) {
    for (int round = 0; round < 4; ++round) {
      const Recording replayed = load_capture(save_capture({recording, {}}, round % 2 == 0)).recording;
      CHECK(report_json(diagnose(replayed, {}), {}) == report_json(diagnose(recording, {}), {}));
      std::next(recording.answers.begin(), static_cast<int>(random() % recording.answers.size()))->second =
          static_cast<Gap>(random() % names_of(Gap{}).size());
    }
  }
}

}  // namespace gdr
