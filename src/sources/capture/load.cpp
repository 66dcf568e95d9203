#include <nlohmann/json.hpp>

#include "base/algorithms.hpp"
#include "base/json_shape.hpp"
#include "base/timestamps.hpp"
#include "base/wrapped/report_finder.hpp"
#include "sources/capture/capture.hpp"
#include "sources/files/ticket.hpp"
#include "sources/sysroot/copied_tree.hpp"

namespace gdr {
namespace {

using CaptureJson = nlohmann::json;

[[noreturn]] void reject(const std::string& why) { throw std::invalid_argument(why); }

CaptureJson parse_capture_json(std::string_view text) {
  if (trim(text).empty()) reject("is empty");
  if (!trim(text).starts_with('{')) reject("is not a gdr-doctor capture: it does not start with {");
  if (check_json_limits(text) > 0) reject(say("is cut off after {} bytes", text.size()));
  try {
    return CaptureJson::parse(text);
  } catch (const CaptureJson::parse_error& error) {
    reject(say("is not valid JSON, at byte {}", error.byte));
  }
}

void check_schema(const CaptureJson& file) {
  const std::string schema = file.contains("schema") && file["schema"].is_string() ? file["schema"] : "";
  if (schema == capture_schema) return;
  if (schema.starts_with("gdr-doctor.report/")) reject("is a report, not a capture; make one with gdr-doctor capture");
  if (!schema.starts_with("gdr-doctor.capture/")) reject("is not a gdr-doctor capture");
  reject(say("has the later format {}; this gdr-doctor reads {}, so update it", schema.substr(0, 40), capture_schema));
}

struct CaptureCollector final : ReportFinder::Listener {
  std::string capture;

  void found(const std::string& object, const Origin& /*origin*/) override {
    if (!mentions_capture(object)) return;
    if (!capture.empty() && capture != object) reject("holds more than one capture");
    capture = object;
  }
  void broken(const std::string& start_of_object, const std::string& why, const Origin& origin) override {
    if (mentions_capture(start_of_object)) reject(say("the capture at line {} {}", origin.line, why));
  }
  void named(std::string_view /*hosts*/, std::string_view /*text*/) override {}
  void labelled(std::string_view /*label*/, std::string_view /*text*/) override {}
};

CaptureJson parse_bare_capture(std::string_view text) {
  CaptureJson file = parse_capture_json(text);
  check_schema(file);
  return file;
}

// A capture may arrive as a report does: behind a prompt or a launcher's prefixes, in a ticket, or in a container's
// log.
CaptureJson find_capture(std::string_view text) {
  try {
    return parse_bare_capture(text);
  } catch (const std::invalid_argument&) {
    if (!mentions_capture(text)) throw;
    CaptureCollector collector;
    ReportFinder finder(collector, Detail::full);
    finder.feed(text);
    finder.finish();
    if (collector.capture.empty()) throw;
    return parse_bare_capture(collector.capture);
  }
}

[[noreturn]] void reject_word(const std::string& word) {
  reject(say("is a damaged capture: it has the unknown word '{}'", word.substr(0, 40)));
}

Gap gap_named(const std::string& name) {
  if (const auto gap = from_name<Gap>(name)) return *gap;
  reject_word(name);
}

const Source* source_named(const std::string& name) {
  for (const Source* source : {&live_node, &passive_node, &copied_tree, &ticket_files}) {
    if (source->name == name) return source;
  }
  reject_word(name);
}

}  // namespace

Capture load_capture(std::string_view text) {
  try {
    const CaptureJson file = find_capture(text);
    Capture capture{.recording = {.source = source_named(file.at("mode")), .time = file.at("time")},
                    .policy = file.at("policy").get<PolicyOptions>(),
                    .redacted = file.at("redacted")};
    const auto time = parse_time(capture.recording.time);
    if (!time) reject("is a damaged capture: its time is not a time");
    capture.recording.time = format_time(*time);
    parse_policy(capture.policy);
    for (const auto& [kind_name, answers] : file.at("observed").get_ref<const CaptureJson::object_t&>()) {
      // A later release may ask more without changing the format.
      const auto kind = from_name<Kind>(kind_name);
      if (!kind) continue;
      for (const auto& [key, answer] : answers.get_ref<const CaptureJson::object_t&>()) {
        capture.recording.answers[{*kind, key}] =
            answer.is_string() ? Answer(answer.get<std::string>()) : Answer(gap_named(answer.at("gap")));
      }
    }
    migrate(capture.recording);
    return capture;
  } catch (const CaptureJson::exception& error) {
    reject(say("is a damaged capture: {}", trim(cut(error.what(), ']').second).substr(0, 200)));
  }
}

}  // namespace gdr
