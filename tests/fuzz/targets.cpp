#include "targets.hpp"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/quoting.hpp"
#include "checks/host/excerpts.hpp"
#include "checks/libraries/setting_excerpts.hpp"
#include "checks/path/pci_config.hpp"
#include "commands/explain/explain.hpp"
#include "commands/fleet/fleet.hpp"
#include "fabric_targets.hpp"
#include "os/workers/messages.hpp"
#include "sources/capture/capture.hpp"
#include "ticket_targets.hpp"

namespace gdr::fuzz {
namespace {

void expect(bool promise) {
  if (!promise) std::abort();
}

void expect_harmless(std::string_view text) {
  for (const std::string& line : split(text, "\n")) expect(line == printable(line));
}

void judge(const Recording& recording, const Policy& policy) {
  const Report report = diagnose(recording, policy);
  expect(report.summary.size() <= 80 && (report.root_cause() != nullptr) == (report.verdict > Verdict::likely_ready));
  for (const std::string& text : {report_text(report, {}), report_json(report, {}), report_prometheus(report, {}),
                                  topology_text(report, {}), topology_dot(report, {})}) {
    expect_harmless(text);
  }
}

void config_space(std::string_view input) {
  const ReadDword read = [&](int offset) -> std::optional<std::uint32_t> {
    std::uint32_t dword = 0;
    if (offset + 4 > std::ssize(input)) return std::nullopt;
    std::memcpy(&dword, input.data() + offset, sizeof dword);
    return dword;
  };
  const Capabilities direct = decode_capabilities(read), replayed = decode_excerpt(excerpt_config(read));
  expect(direct.offsets == replayed.offsets && direct.acs_control.optional() == replayed.acs_control.optional());
  decode_excerpt(input);
}

// Pieces between NUL bytes each replace one answer of a healthy node; their first two bytes say which.
void node_text(std::string_view input) {
  static const Recording healthy = [] {
    std::stringstream text;
    text << std::ifstream(GDR_TESTS_DIR "/captures/ready/staged-roce.json").rdbuf();
    return load_capture(text.str()).recording;
  }();
  Recording recording = healthy;
  for (const std::string& piece : split(input, {"\0", 1})) {
    if (piece.size() < 2) continue;
    const std::size_t which = static_cast<unsigned char>(piece[0]) * 256U + static_cast<unsigned char>(piece[1]);
    auto& [question, answer] =
        *std::next(recording.answers.begin(), static_cast<int>(which % recording.answers.size()));
    const std::string text = piece.substr(2);
    switch (question.first) {
      case Kind::file: answer = excerpt_file(question.second, text); break;
      case Kind::settings: answer = excerpt_settings(text); break;
      case Kind::topology_file: answer = Answer(text).then(excerpt_topology); break;
      default: answer = text;
    }
    if (text.empty()) answer = Gap::absent;
  }
  judge(recording, {});
}

void capture(std::string_view input) {
  Capture loaded;
  try {
    loaded = load_capture(input);
  } catch (const std::invalid_argument&) {
    return;
  }
  judge(loaded.recording, parse_policy(loaded.policy));
  loaded.redacted = false;
  expect_harmless(save_capture(redact(loaded, "/home/someone"), false));
}

void log(std::string_view input) {
  LogScanner whole, halves;
  whole.feed(input);
  halves.feed(input.substr(0, input.size() / 2));
  halves.feed(input.substr(input.size() / 2));
  const std::string text = explanation_text(whole.finish(), {});
  expect_harmless(text);
  expect(text == explanation_text(halves.finish(), {}));
  expect_harmless(explanation_json(explain_words({std::string(input)}), {}));
}

void fleet(std::string_view input) {
  Fleet nodes;
  nodes.read("input", [&](const auto& take) { take(input); });
  Strings hosts;
  try {
    hosts = parse_host_list(input.substr(0, 14));
  } catch (const std::invalid_argument&) {
    hosts = {"gpu1"};
  }
  hosts.resize(std::min<std::size_t>(hosts.size(), 100));
  const FleetSummary summary = nodes.summarise(hosts, 0);
  for (const std::string& text : {fleet_text(summary, {}), fleet_json(summary, {}), fleet_csv(summary)})
    expect_harmless(text);
}

void worker_messages(std::string_view input) {
  Recording recording;
  try {
    while (const auto message = take_message(input)) {
      std::string bytes;
      append_message(bytes, *message);
      std::string_view view = bytes;
      const auto again = take_message(view);
      expect(again && view.empty() && again->key == message->key && again->value == message->value);
      recording.answers[{message->kind, message->key}] = message->gap ? Answer(*message->gap) : Answer(message->value);
    }
  } catch (const std::invalid_argument&) {
    return;
  }
  judge(recording, {});
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{{"config-space", config_space},
                                                 {"node-text", node_text},
                                                 {"capture", capture},
                                                 {"log", log},
                                                 {"fleet", fleet},
                                                 {"fabric-messages", fabric_messages},
                                                 {"ticket", ticket_texts},
                                                 {"worker-messages", worker_messages}};
  return all;
}

}  // namespace gdr::fuzz
