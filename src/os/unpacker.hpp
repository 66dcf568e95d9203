#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

struct archive;

namespace gdr {

// Gives the next bytes of a stream, which stay valid until the next call. At the end it gives none.
using Pull = std::function<std::string_view()>;

// Reads a compressed file or an archive in one pass, through libarchive. Nothing is written to a disk.
// Other bytes come out as they went in. Failures are Refusals that start with the name.
class Unpacker {
 public:
  struct Member {
    std::string path;  // empty where the stream is no archive
    std::int64_t size = 0;
    bool is_file = true;  // and not a link, a folder or a device
  };

  Unpacker(std::string name, Pull packed);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;

  // Skips what is left of the member before.
  std::optional<Member> next_member();
  // The next bytes of that member.
  std::string_view pull();

 private:
  static long feed(archive* /*unused*/, void* self, const void** bytes);
  [[noreturn]] void fail() const;

  std::string name_;
  Pull packed_;
  std::exception_ptr failure_;  // of `packed_`, since no exception may pass through the library
  std::shared_ptr<archive> archive_;
};

}  // namespace gdr
