#pragma once

#include <optional>

#include "base/text.hpp"

// Secrets, and proofs of knowing one. Keys and codes are written in hexadecimal.
namespace gdr {

// 256 bits from the kernel.
std::string random_key();
// HMAC-SHA-256, by OpenSSL's libcrypto. Throws a Refusal where that cannot be loaded.
std::string mac_of(std::string_view key, std::string_view text);
// Takes the same time wherever the two differ.
bool is_same_mac(std::string_view one, std::string_view other);

// Reads the file, and makes it where there is none. Hosts that share the folder and start together all get the same
// key. Throws std::runtime_error, also for a file that another user owns or could read.
std::string key_from_file(const std::string& path);

// These two wait for the MUNGE daemon, so only workers call them.

// A credential that carries the key, and that only this user can open. Nothing where there is no MUNGE.
std::optional<std::string> seal_with_munge(const std::string& key);
// The key in a credential that this same user made; else nothing.
std::optional<std::string> open_with_munge(const std::string& credential);

}  // namespace gdr
