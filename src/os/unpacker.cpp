#include "os/unpacker.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "base/errors.hpp"
#include "base/say.hpp"
#include "os/shared_library.hpp"

namespace gdr {
namespace {

const SharedLibrary& libarchive() {
  static const SharedLibrary library("libarchive.so.13");
  return library;
}

}  // namespace

#define GDR_ARCHIVE(name) libarchive()[GDR_SYMBOL(archive_##name)]

Unpacker::Unpacker(std::string name, Pull packed) : name_(std::move(name)), packed_(std::move(packed)) {
  if (!libarchive()) {
    throw Refusal(Exit::bad_input, say("{}: is not plain text; if it is packed, unpack it or install libarchive "
                                       "(libarchive.so.13)",
                                       name_));
  }
  archive_.reset(GDR_ARCHIVE(read_new)(), GDR_ARCHIVE(read_free));
  for (const auto support : {GDR_ARCHIVE(read_support_filter_gzip), GDR_ARCHIVE(read_support_filter_xz),
                             GDR_ARCHIVE(read_support_filter_zstd), GDR_ARCHIVE(read_support_filter_bzip2),
                             GDR_ARCHIVE(read_support_filter_lz4), GDR_ARCHIVE(read_support_format_tar),
                             GDR_ARCHIVE(read_support_format_zip_streamable), GDR_ARCHIVE(read_support_format_empty),
                             GDR_ARCHIVE(read_support_format_raw)}) {
    if (support) support(archive_.get());
  }
  if (GDR_ARCHIVE(read_open)(archive_.get(), this, nullptr, feed, nullptr) < ARCHIVE_WARN) fail();
}

std::optional<Unpacker::Member> Unpacker::next_member() {
  archive_entry* entry = nullptr;
  const int status = GDR_ARCHIVE(read_next_header)(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
  if (GDR_ARCHIVE(format)(archive_.get()) == ARCHIVE_FORMAT_RAW) return Member{};
  const char* path = GDR_ARCHIVE(entry_pathname)(entry);
  return Member{.path = path && *path ? path : "?",
                .size = GDR_ARCHIVE(entry_size)(entry),
                .is_file = GDR_ARCHIVE(entry_filetype)(entry) == AE_IFREG && !GDR_ARCHIVE(entry_hardlink)(entry)};
}

std::string_view Unpacker::pull() {
  const void* bytes = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  while (size == 0) {
    const int status = GDR_ARCHIVE(read_data_block)(archive_.get(), &bytes, &size, &offset);
    if (status == ARCHIVE_EOF) return {};
    if (status != ARCHIVE_OK) fail();
  }
  return {static_cast<const char*>(bytes), size};
}

long Unpacker::feed(archive* /*unused*/, void* self, const void** bytes) {
  auto& unpacker = *static_cast<Unpacker*>(self);
  try {
    const std::string_view piece = unpacker.packed_();
    *bytes = piece.data();
    return std::ssize(piece);
  } catch (...) {
    unpacker.failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

void Unpacker::fail() const {
  if (failure_) std::rethrow_exception(failure_);
  const char* reason = GDR_ARCHIVE(error_string)(archive_.get());
  throw Refusal(Exit::bad_input,
                say("{}: is damaged or cut off ({})", name_, reason ? reason : "it cannot be unpacked"));
}

#undef GDR_ARCHIVE

}  // namespace gdr
