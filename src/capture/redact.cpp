#include <arpa/inet.h>

#include "gdr/base/fields.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/formats/capture.hpp"
#include "gdr/model/node.hpp"

namespace gdr {
namespace {

constexpr std::string_view uuid_shape = "00000000-0000-0000-0000-000000000000", hex_digits = "0123456789abcdefABCDEF";
constexpr const char *host_stand_in = "redacted-host", *user_stand_in = "redacted-user";

bool is_hex(char c) { return std::isxdigit(static_cast<unsigned char>(c)) != 0; }

bool starts_with_uuid(std::string_view text) {
  return text.size() >= uuid_shape.size() &&
         std::ranges::equal(text.substr(0, uuid_shape.size()), uuid_shape,
                            [](char c, char shape) { return shape == '-' ? c == '-' : is_hex(c); });
}

class Redactor {
 public:
  Redactor(const Node& node, const std::string& home) : node_(node) {
    const Account account = node.account.value_or({});
    homes_ = filter(Strings{account.home, home}, [](const std::string& path) { return path.size() > 1; });
    users_ = collect(homes_, [](const std::string& path) { return std::string(base_name(path)); });
    users_.push_back(account.name);
  }

  std::string key(Kind kind, const std::string& text) {
    const bool fixed =
        is_one_of(text, {"/etc/nccl.conf", "/etc/ucx/ucx.conf"}) || text.starts_with("/var/run/nvidia-topologyd/");
    return identifiers((kind == Kind::settings || kind == Kind::topology_file) && !fixed ? paths(text) : text);
  }

  std::string value(Kind kind, const std::string& key, const std::string& text) {
    if (kind == Kind::file && key.ends_with("/hostname")) return host_stand_in;
    if (kind == Kind::file && contains(key, "/gids/")) return gid(text);
    if (kind == Kind::account) return account(text);
    if (kind == Kind::process && key == "environment") {
      Fields fields(text);
      if (const auto list = fields.find("CUDA_VISIBLE_DEVICES")) fields.set("CUDA_VISIBLE_DEVICES", whole_uuids(*list));
      return identifiers(paths(fields.encode()));
    }
    const bool has_user_paths = kind == Kind::library || kind == Kind::settings || kind == Kind::trial;
    return identifiers(has_user_paths ? paths(text) : text);
  }

  std::string option(const std::string& name, const std::string& text) {
    if (name == "user") return parse_integer(text) ? text : user_stand_in;
    return identifiers(name == "gpu" ? whole_uuids(text) : text);
  }

 private:
  std::size_t number_for(std::string_view original) {
    return numbers_.emplace(lower(original), numbers_.size() + 1).first->second;
  }

  // UUIDs, and the MAC or GUID in a name such as enx0c42a1b2c3d4.
  std::string identifiers(std::string_view text) {
    std::string result;
    while (!text.empty()) {
      const bool after_name = result.size() > 1 && result.back() == 'x' &&
                              std::isalpha(static_cast<unsigned char>(result[result.size() - 2]));
      const std::size_t digits = after_name ? std::min(text.find_first_not_of(hex_digits), text.size()) : 0;
      std::size_t taken = 1;
      if (starts_with_uuid(text)) {
        taken = uuid_shape.size();
        result += say("{:08x}{}", number_for(text.substr(0, taken)), uuid_shape.substr(8));
      } else if (digits == 12 || digits == 16) {
        taken = digits;
        result += say("{:0{}x}", number_for(text.substr(0, taken)), taken);
      } else {
        result += text[0];
      }
      text.remove_prefix(taken);
    }
    return result;
  }

  // A UUID that is cut short would not be recognised as one.
  std::string whole_uuids(const std::string& list) {
    return join(collect(split(list, ", "),
                        [&](const std::string& word) -> std::string {
                          const bool named = lower(word).starts_with("gpu-") || lower(word).starts_with("mig-");
                          if (!named || contains(identifiers(word), uuid_shape.substr(8))) return word;
                          const auto same = filter(node_.gpus, [&](const Gpu& gpu) {
                            return word.size() > 4 && lower(gpu.uuid).starts_with(lower(word));
                          });
                          return same.size() == 1 ? same[0].uuid : word.substr(0, 4) + "unknown";
                        }),
                ",");
  }

  // It stays the same kind of address, since that decides which one is used.
  std::string gid(const std::string& text) {
    in6_addr address{};
    if (inet_pton(AF_INET6, std::string(trim(text)).c_str(), &address) != 1) return "malformed";
    if (std::all_of(std::begin(address.s6_addr) + 8, std::end(address.s6_addr), [](auto byte) { return byte == 0; }))
      return "::";
    const std::size_t number = number_for(trim(text));
    if (IN6_IS_ADDR_V4MAPPED(&address)) return say("::ffff:240.0.{}.{}", number / 256 % 256, number % 256);
    return say("{}::{:x}", IN6_IS_ADDR_LINKLOCAL(&address) ? "fe80" : "2001:db8", number % 0xffff + 1);
  }

  static std::string account(const std::string& text) {
    auto account = decode<Account>(text);
    account.name = user_stand_in;
    account.home = say("/home/{}", user_stand_in);
    return encode(account);
  }

  std::string path(std::string text) const {
    for (const std::string& home : homes_) {
      if (text == home || text.starts_with(home + "/")) text = "/home/_" + text.substr(home.size());
    }
    const std::string& host = node_.platform.host;
    const std::string short_host(cut(host, '.').first);
    Strings parts = split(text, "/");
    for (std::size_t i = 0; i < parts.size(); ++i) {
      in_addr address{};
      if (has(users_, parts[i]) || (i > 0 && is_one_of(lower(parts[i - 1]), {"home", "users"}))) {
        parts[i] = user_stand_in;
      } else if (inet_pton(AF_INET, parts[i].c_str(), &address) == 1 || parts[i] == short_host) {
        parts[i] = host_stand_in;
      } else if (short_host.size() > 2 && !contains(parts[i], ".so") && parts[i] != "ucx.conf") {
        parts[i] = replace_all(replace_all(replace_all(parts[i], host, "\n"), short_host, "\n"), "\n", host_stand_in);
      }
    }
    return "/" + join(parts, "/");
  }

  // Each absolute path in the text.
  std::string paths(std::string_view text) const {
    std::string result;
    while (!text.empty()) {
      const std::size_t start = std::min(text.find('/'), text.size());
      const bool absolute = start < text.size() && (start == 0 || contains("= \n:\"'", text.substr(start - 1, 1)));
      const std::size_t end = std::min(text.find_first_of(":\r\n", start), text.size());
      result += text.substr(0, start);
      result +=
          absolute ? path(std::string(text.substr(start, end - start))) : std::string(text.substr(start, end - start));
      text.remove_prefix(end);
    }
    return result;
  }

  const Node& node_;
  Strings homes_, users_;
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace

Capture redact(Capture capture, const std::string& home) {
  if (capture.redacted) return capture;
  const Node node = read_node(capture.recording);
  Redactor redactor(node, home);
  std::map<Recording::Question, Answer> answers;
  for (const auto& [question, answer] : capture.recording.answers) {
    const auto& [kind, key] = question;
    answers[{kind, redactor.key(kind, key)}] = answer.known() ? Answer(redactor.value(kind, key, *answer)) : answer;
  }
  capture.recording.answers = std::move(answers);
  for (auto& [name, value] : capture.policy) value = redactor.option(name, value);
  capture.redacted = true;
  return capture;
}

}  // namespace gdr
