#include "os/keys.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <system_error>

#include "base/algorithms.hpp"
#include "base/errors.hpp"
#include "base/quoting.hpp"
#include "os/handles.hpp"
#include "os/shared_library.hpp"

namespace gdr {
namespace {

using Digest = std::array<unsigned char, 32>;

std::string in_hexadecimal(const Digest& bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text.append({digits[byte / 16], digits[byte % 16]});
  return text;
}

SharedLibrary load_libcrypto() {
  for (const char* soname : {"libcrypto.so.3", "libcrypto.so.4", "libcrypto.so.1.1"}) {
    if (SharedLibrary library(soname); library) return library;
  }
  throw Refusal(Exit::unknown,
                "fabric needs OpenSSL's libcrypto to tell its own hosts from others; install the "
                "package libssl3 or openssl-libs");
}

// These calls are the same in all three versions.
struct Libcrypto {
  using Hmac = unsigned char*(const void* hash, const void* key, int key_size, const void* text, std::size_t text_size,
                              unsigned char* digest, unsigned* digest_size);

  SharedLibrary library = load_libcrypto();
  const void* sha256 = library[Symbol<const void*()>{"EVP_sha256"}]();
  Hmac* hmac = library[Symbol<Hmac>{"HMAC"}];
  int (*compare)(const void*, const void*,
                 std::size_t) = library[Symbol<int(const void*, const void*, std::size_t)>{"CRYPTO_memcmp"}];
};

const Libcrypto& libcrypto() {
  static const Libcrypto loaded;
  return loaded;
}

void require_key_step(bool done, const std::string& path) {
  if (!done) throw std::system_error(errno, std::generic_category(), path);
}

// The file gets its name only when it is whole, and a link never replaces the file of a host that was quicker.
void make_key_file(const std::string& path) {
  const std::string draft = say("{}.{}", path, random_key().substr(0, 16));
  const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  require_key_step(static_cast<bool>(file), path);
  const Release remove_draft([&] { unlink(draft.c_str()); });
  require_key_step(write_all(file.get(), random_key() + "\n") && fsync(file.get()) == 0, path);
  require_key_step(link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST, path);
}

namespace munge {
constexpr const char* soname = "libmunge.so.2";
constexpr Symbol<void*()> create_context{"munge_ctx_create"};
constexpr Symbol<void(void*)> destroy_context{"munge_ctx_destroy"};
constexpr Symbol<int(void*, int, ...)> set_option{"munge_ctx_set"};
constexpr Symbol<int(char**, void*, const void*, int)> encode{"munge_encode"};
constexpr Symbol<int(const char*, void*, void**, int*, uid_t*, gid_t*)> decode{"munge_decode"};
constexpr int option_cipher = 0;
constexpr int option_only_for_user = 9;
constexpr int cipher_aes128 = 4;
constexpr int expired = 15;
constexpr int from_the_future = 16;
constexpr int replayed = 17;
}  // namespace munge

using Allocation = std::unique_ptr<void, decltype(&std::free)>;

}  // namespace

std::string random_key() {
  Digest bytes{};
  require_key_step(getrandom(bytes.data(), bytes.size(), 0) == std::ssize(bytes), "getrandom");
  return in_hexadecimal(bytes);
}

std::string mac_of(std::string_view key, std::string_view text) {
  const Libcrypto& crypto = libcrypto();
  Digest digest{};
  const auto key_size = static_cast<int>(key.size());
  if (!crypto.hmac(crypto.sha256, key.data(), key_size, text.data(), text.size(), digest.data(), nullptr))
    throw Refusal(Exit::unknown, "OpenSSL's libcrypto refuses HMAC-SHA-256; check its configuration");
  return in_hexadecimal(digest);
}

bool is_same_mac(std::string_view one, std::string_view other) {
  return one.size() == other.size() && libcrypto().compare(one.data(), other.data(), one.size()) == 0;
}

std::string key_from_file(const std::string& path) {
  constexpr std::size_t shortest_key = 16;
  constexpr std::size_t longest_key = 4096;
  if (access(path.c_str(), F_OK) != 0) make_key_file(path);
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  require_key_step(file && fstat(file.get(), &status) == 0, path);
  if (status.st_uid != geteuid()) throw std::runtime_error(say("{} belongs to another user", path));
  if ((status.st_mode & 0077) != 0)
    throw std::runtime_error(say("{} is open to other users; remove it, or run chmod 600 {}", path, shell_word(path)));
  std::string key(trim(without_bom(read_up_to(file, longest_key).value_or(""))));
  if (key.size() < shortest_key)
    throw std::runtime_error(say("{} holds no key; remove it, and a new one is made", path));
  return key;
}

// The cipher is named, since a daemon may have been built to encrypt nothing by default.
std::optional<std::string> seal_with_munge(const std::string& key) {
  const SharedLibrary library(munge::soname);
  void* context = library ? library[munge::create_context]() : nullptr;
  if (!context) return std::nullopt;
  const Release destroy([&] { library[munge::destroy_context](context); });
  char* credential = nullptr;
  const bool sealed = library[munge::set_option](context, munge::option_cipher, munge::cipher_aes128) == 0 &&
                      library[munge::set_option](context, munge::option_only_for_user, geteuid()) == 0 &&
                      library[munge::encode](&credential, context, key.data(), static_cast<int>(key.size())) == 0;
  const Allocation owned(credential, std::free);
  return sealed ? std::optional<std::string>(credential) : std::nullopt;
}

// A credential that is old or was seen before will do: its sender must still show that it knows the key inside.
std::optional<std::string> open_with_munge(const std::string& credential) {
  const SharedLibrary library(munge::soname);
  if (!library) return std::nullopt;
  void* key = nullptr;
  int size = 0;
  auto maker = static_cast<uid_t>(-1);
  const int result = library[munge::decode](credential.c_str(), nullptr, &key, &size, &maker, nullptr);
  const Allocation owned(key, std::free);
  const bool genuine = has(std::array{0, munge::expired, munge::from_the_future, munge::replayed}, result);
  if (!genuine || maker != geteuid() || !key) return std::nullopt;
  return std::string(static_cast<const char*>(key), static_cast<std::size_t>(size));
}

}  // namespace gdr
