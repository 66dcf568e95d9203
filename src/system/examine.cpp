#include <ctime>

#include "gdr/base/errors.hpp"
#include "gdr/base/timestamps.hpp"
#include "gdr/model/library_names.hpp"
#include "system/drivers/surveys.hpp"
#include "system/files/observer.hpp"
#include "system/proof/prover.hpp"

namespace gdr {
namespace {

class Examiner {
 public:
  explicit Examiner(const Examination& examination)
      : examination_(examination),
        recording_{.mode = examination.mode, .time = format_time(std::time(nullptr))},
        supervisor_(recording_, examination) {}

  Recording run() {
    const auto nothing_waits = [] { return false; };
    start_pass(Pass::layout, share_of_timeout(0.25));
    supervisor_.run(nothing_waits);
    const Node node = read_node(recording_);
    if (!choose_user(node) || supervisor_.time_left() <= Seconds(0)) return std::move(recording_);

    Prover prover(supervisor_, recording_, node, examination_.policy, user_);
    if (examination_.mode == Mode::live) prover.start();
    start_pass(Pass::registers, share_of_timeout(0.25));
    start_pass(Pass::software, share_of_timeout(0.5));  // unpacking a large module takes seconds
    supervisor_.run([&] { return prover.poll_locks(); });
    return std::move(recording_);
  }

 private:
  Seconds share_of_timeout(double share) const { return Seconds(examination_.policy.timeout * share); }

  // Returns false where the user is still unknown. Nothing more is done then, least of all as root.
  bool choose_user(const Node& node) {
    const std::string& name = examination_.policy.user;
    if (name.empty()) return true;
    if (node.account.absent()) throw Refusal(Exit::usage, say("--user: there is no user '{}'", name));
    if (!node.account.known()) {
      supervisor_.note({.call = "looking up the user", .detail = "no answer"});
      return false;
    }
    if (examination_.mode == Mode::sysroot || node.account->uid == geteuid()) return true;
    if (geteuid() != 0) throw Refusal(Exit::usage, "--user: only root can ask for another user");
    user_ = *node.account;
    return true;
  }

  // After a read that blocks or crashes, a new worker goes on with the rest. A dying device has many such files.
  void start_pass(Pass pass, Seconds patience) {
    constexpr Seconds least_patience{0.25};
    supervisor_.start(
        {.body = [this, pass](Channel& channel) { observe(channel, examination_, std::move(recording_), pass); },
         .user = pass == Pass::software ? user_ : std::nullopt,
         .patience = std::max(patience, least_patience),
         .essential = false,
         .on_end =
             [=, this](const Ending& ending) {
               if (supervisor_.time_left() <= Seconds(0)) return;
               if (ending.open_question) return start_pass(pass, patience / 4);
               if (pass == Pass::software) ask_nccl();
             }});
  }

  // Most copies of NCCL have their version in the file's name; those from Python wheels do not.
  void ask_nccl() {
    const Answer file = recording_.ask(Kind::library, soname::nccl);
    if (examination_.mode != Mode::live || !file.known() || !library_version(file).empty()) return;
    supervisor_.start(
        {.body = ask_nccl_version, .user = user_, .patience = share_of_timeout(0.25), .essential = false});
  }

  const Examination& examination_;
  Recording recording_;
  Supervisor supervisor_;
  std::optional<Account> user_;
};

}  // namespace

Recording examine(const Examination& examination) { return Examiner(examination).run(); }

}  // namespace gdr
