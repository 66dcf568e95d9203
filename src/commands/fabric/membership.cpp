#include "commands/fabric/membership.hpp"

#include <pwd.h>
#include <sys/stat.h>

#include "base/errors.hpp"
#include "os/keys.hpp"

namespace gdr::fabric {
namespace {

// Whatever else the user may have sealed with MUNGE must not pass for a key.
constexpr std::string_view munge_label = "gdr-doctor fabric key ";

// A token may be too short for a key where OpenSSL is in FIPS mode.
std::string key_from(std::string_view secret) { return mac_of("the key of a gdr-doctor fabric run", secret); }

// Under sudo, HOME may still be that of the user who called it.
std::string home_folder(const Environment& environment) {
  std::string home = environment.value("HOME");
  struct stat status{};
  const bool is_anothers = geteuid() == 0 && stat(home.c_str(), &status) == 0 && status.st_uid != 0;
  if (!home.empty() && !is_anothers) return home;
  const passwd* account = getpwuid(geteuid());
  return account ? account->pw_dir : "";
}

void open_credentials(Channel& channel) {
  while (true) {
    const std::string credential = channel.await();
    channel.announce("munge_decode");
    const std::string content = open_with_munge(credential).value_or("");
    channel.tell(content.starts_with(munge_label) ? key_from(content) : "");
  }
}

}  // namespace

Membership find_membership(const Examination& examination) {
  const Environment& environment = examination.process.environment;
  const std::string token(trim(environment.value("GDR_DOCTOR_TOKEN")));
  if (!token.empty()) return {.proof = "GDR_DOCTOR_TOKEN", .key = key_from(token), .names_the_run = true};

  const Seconds timeout(examination.policy.timeout);
  const std::string secret = say("{}{}", munge_label, random_key());
  const auto seal = [&](Channel& channel) {
    channel.announce("munge_encode");
    if (const auto sealed = seal_with_munge(secret)) channel.tell(*sealed);
  };
  const Observed<std::string> credential = ask_worker(examination, {.body = seal, .patience = 0.15 * timeout});
  if (credential.known()) return {.proof = "MUNGE credential", .key = key_from(secret), .credential = *credential};

  const auto read_key = [&](Channel& channel) {
    channel.announce("reading the key file");
    channel.tell(key_from_file(home_folder(environment) + "/.gdr-doctor.key"));
  };
  const Observed<std::string> key = ask_worker(examination, {.body = read_key, .patience = 0.25 * timeout});
  if (key.known()) return {.proof = "key file", .key = key_from(*key)};
  throw Refusal(Exit::unknown, say("the key file cannot be used: {}. Or set GDR_DOCTOR_TOKEN to the same secret word "
                                   "on every host",
                                   key.source()));
}

std::optional<std::string> MungeOpener::key_in(const std::string& credential) {
  constexpr std::size_t most_remembered = 1024;
  if (!worker_) worker_ = supervisor_.start({.body = open_credentials});
  if (keys_.size() > most_remembered) keys_.clear();
  for (const std::string& key : supervisor_.take_told(*worker_)) {
    keys_[being_opened_.value_or("")] = key;
    being_opened_.reset();
  }
  if (const auto found = keys_.find(credential); found != keys_.end()) return found->second;
  if (supervisor_.ending(*worker_)) return "";
  if (!being_opened_) supervisor_.reply(*worker_, being_opened_.emplace(credential));
  return std::nullopt;
}

}  // namespace gdr::fabric
