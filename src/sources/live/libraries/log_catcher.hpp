#pragma once

#include <cstdio>

#include "base/fields.hpp"
#include "os/workers/channel.hpp"

namespace gdr {

// Libraries log to stdout. While this lives, each line goes to the reader as it is written and the reader's summary is
// recorded, so that a crash or a hang loses none.
template <class LogReader>
class LogCatcher {
 public:
  LogCatcher(Channel& channel, TrialKey key)
      : channel_(channel), key_(std::move(key)), stream_(fopencookie(this, "w", {.write = take}), fclose) {
    if (!stream_) throw std::bad_alloc();
    (void)setvbuf(stream_.get(), nullptr, _IOLBF, BUFSIZ);
    restore_ = Release([original = stdout] { stdout = original; });
    stdout = stream_.get();
  }

 private:
  // The stream's own lock keeps the library's threads from calling this at once.
  static ssize_t take(void* self, const char* bytes, std::size_t size) {
    static_cast<LogCatcher*>(self)->read({bytes, size});
    return static_cast<ssize_t>(size);
  }

  void read(std::string_view lines) {
    for (const std::string& line : split(lines, "\n")) reader_.read_line(line);
    std::string summary = encode(reader_.log());
    if (summary != recorded_) channel_.record_text(key_, summary);
    recorded_ = std::move(summary);
  }

  Channel& channel_;
  TrialKey key_;
  LogReader reader_;
  std::string recorded_;
  std::unique_ptr<FILE, int (*)(FILE*)> stream_;
  Release restore_;
};

}  // namespace gdr
