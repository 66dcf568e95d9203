#pragma once

#include "gdr/policy.hpp"
#include "gdr/recording.hpp"

namespace gdr {

constexpr std::string_view capture_schema = "gdr-doctor.capture/1";
inline bool mentions_capture(std::string_view text) { return contains(text, "\"gdr-doctor.capture/"); }

struct Capture {
  Recording recording;
  PolicyOptions policy;
  bool redacted = false;
};

// Gives host names, user names, UUIDs, GUIDs, addresses and paths consistent stand-ins. The findings stay the same.
// `home` and `user_names` are those of whoever asks, which the capture itself may not hold.
Capture redact(Capture capture, const std::string& home, const Strings& user_names = {});

std::string save_capture(const Capture& capture, bool pretty);
// Throws std::invalid_argument, which names the cause.
Capture load_capture(std::string_view text);

// Rewrites what earlier releases recorded in another form. No other code knows those forms. A recording of this release
// stays as it is.
void migrate(Recording& recording);

}  // namespace gdr
