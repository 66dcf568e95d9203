#pragma once

#include "gdr/base/policy.hpp"
#include "gdr/model/recording.hpp"

namespace gdr {

constexpr std::string_view capture_schema = "gdr-doctor.capture/1";

struct Capture {
  Recording recording;
  PolicyOptions policy;
  bool redacted = false;
};

// Gives host names, UUIDs, GUIDs, addresses and home paths consistent stand-ins. The findings stay the same.
Capture redact(Capture capture, const std::string& home);

std::string save_capture(const Capture& capture, bool pretty);
// Throws std::invalid_argument, which names the cause.
Capture load_capture(std::string_view text);

}  // namespace gdr
