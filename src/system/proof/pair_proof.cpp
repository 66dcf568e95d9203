#include "system/proof/pair_proof.hpp"
#include "gdr/base/sizes.hpp"

#include <numeric>
#include <random>

namespace gdr {
namespace {

// Small, so that a low memlock limit does not hide the real answer.
constexpr std::size_t proof_size = 64 * KiB, timing_size = 512 * KiB;

using Bytes = std::vector<std::uint8_t>;

Bytes fresh_pattern() {
  static std::mt19937_64 generator(static_cast<std::uint64_t>(Clock::now().time_since_epoch().count()));
  Bytes pattern(proof_size);
  for (std::size_t at = 0; at < pattern.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t word = generator();
    std::memcpy(&pattern[at], &word, sizeof word);
  }
  return pattern;
}

struct End {
  Memory& memory;
  const Region& region;
};

// The target starts as the pattern's complement, so that no byte is right unless it arrived.
Attempt move_and_compare(Connection& connection, End from, End to, Patience& patience) {
  const Bytes pattern = fresh_pattern();
  Bytes seen(pattern.size());
  std::ranges::transform(pattern, seen.begin(), [](std::uint8_t byte) { return static_cast<std::uint8_t>(~byte); });
  to.memory.fill(seen);
  from.memory.fill(pattern);
  const auto completion = connection.write(from.region, to.region, pattern.size(), patience.now());
  patience.stalled_before = patience.stalled_before || !completion;
  Attempt attempt{.outcome = Outcome::fails, .registered = true, .stalled = !completion};
  if (!completion) return attempt;
  attempt.wc_status = completion->status;
  attempt.vendor_error = completion->status == IBV_WC_SUCCESS ? 0 : static_cast<int>(completion->vendor_err);
  if (completion->status != IBV_WC_SUCCESS) return attempt;
  to.memory.read(seen);
  attempt.wrong_bytes =
      std::inner_product(seen.begin(), seen.end(), pattern.begin(), 0, std::plus(), std::not_equal_to());
  return attempt.wrong_bytes > 0 ? attempt : Attempt{.outcome = Outcome::works, .registered = true};
}

const Attempt registered_only{.outcome = Outcome::registers, .registered = true};

}  // namespace

PairProof::PairProof(Channel& channel, Verbs& verbs, std::string gpu, const Nic& nic, Patience& patience)
    : channel_(channel), gpu_(std::move(gpu)), nic_(nic), patience_(patience) {
  try {
    adapter_.emplace(verbs, nic);
  } catch (const CallFailed& failure) {
    record("host", Attempt{.outcome = Outcome::fails, .result = failure.result});
    return;
  }
  record("import-probe", adapter_->probe_import());
  run_control();
}

// Each direction on its own: a round trip through the NIC alone would prove nothing.
Attempt PairProof::exercise(const SelfAddress& address, Memory& memory, const Region& region, const std::string& step) {
  HostMemory staging(proof_size);
  const Region staged = adapter_->register_host(staging, proof_size);
  const End host{staging, staged}, target{memory, region};
  std::optional<Connection> connection(std::in_place, *adapter_, address);
  Attempt inward = move_and_compare(*connection, host, target, patience_);
  if (inward.failed()) {
    if (step == "host") return inward;
    inward.direction = "to-gpu";
    record(step, inward);
    if (inward.stalled) return inward;       // another wait would use up the other pairs' time
    connection.emplace(*adapter_, address);  // a queue pair is useless after an error
  }
  Attempt outward = move_and_compare(*connection, target, host, patience_);
  if (!outward.failed()) return inward;
  if (step != "host") outward.direction = inward.failed() ? "both" : "from-gpu";
  outward.wrong_bytes = std::max(outward.wrong_bytes, inward.wrong_bytes);
  return outward;
}

// It pins as much as the GPU's turn will, so a limit shows here first.
void PairProof::run_control() {
  HostMemory memory(proof_size);
  Attempt control;
  try {
    const Region region = adapter_->register_host(memory, proof_size);
    record("host", control = registered_only);
    if (nic_.family == NicFamily::efa) return;  // it has no reliable connections
    for (const SelfAddress& address : self_addresses(*adapter_)) {
      const auto start = Clock::now();
      try {
        control = exercise(address, memory, region, "host");
      } catch (const CallFailed& failure) {
        control = {.outcome = Outcome::fails, .registered = true, .result = failure.result};
      }
      if (!control.failed()) {
        address_ = address;
        patience_.full = std::max<Seconds>(patience_.full, 2 * (Clock::now() - start));
      }
      if (!control.failed() || control.wrong_bytes > 0) break;
    }
    record("host", control);
  } catch (const CallFailed& failure) {
    record("host", Attempt{.outcome = Outcome::fails, .registered = control.registered, .result = failure.result});
  }
}

Region PairProof::register_by(Route route, GpuMemory& memory, std::size_t size) {
  if (route == Route::peermem) return adapter_->register_pointer(memory, size);
  DriverLibrary::require(memory.export_result());
  return adapter_->register_dmabuf(memory, memory.dmabuf(), size);
}

void PairProof::prove(GpuMemory& memory) {
  if (!adapter_) return;
  for (const Route route : both_routes) {
    const std::string step(name_of(route));
    Attempt& attempt = attempts_[route];
    try {
      const Region region = register_by(route, memory, proof_size);
      record(step, attempt = registered_only);
      if (address_) record(step, attempt = exercise(*address_, memory, region, step));
    } catch (const CallFailed& failure) {
      // Once it is registered, a failure of verbs leaves the route at that, and one of CUDA ends the GPU's turn.
      if (attempt.registered && !failure.result.is_errno()) throw;
      if (!attempt.registered) record(step, attempt = {.outcome = Outcome::fails, .result = failure.result});
    }
  }
}

void PairProof::register_vmm(GpuMemory& memory) {
  for (const Route route : both_routes) {
    if (!attempts_[route].registered) continue;
    const std::string step = say("vmm-{}", name_of(route));
    try {
      const Region region = register_by(route, memory, proof_size);
      record(step, registered_only);
    } catch (const CallFailed& failure) {
      record(step, Attempt{.outcome = Outcome::fails, .result = failure.result});
    }
  }
}

void PairProof::time_transfers(GpuMemory& memory) {
  const auto* route = std::ranges::find_if(
      both_routes, [&](Route candidate) { return attempts_[candidate].outcome == Outcome::works; });
  if (route == both_routes.end() || !address_) return;
  try {
    const HostMemory first(timing_size), second(timing_size);
    const Region host = adapter_->register_host(first, timing_size),
                 other = adapter_->register_host(second, timing_size);
    const Region gpu = register_by(*route, memory, timing_size);
    Connection connection(*adapter_, *address_);
    const Release turn = channel_.take_turn();
    Bandwidth best{*route};
    const auto improve = [&](std::int64_t& rate, const Region& from, const Region& to) {
      const auto measured = measure_rate(connection, from, to, timing_size, patience_.now());
      rate = std::max(rate, measured.value_or(0));
      return measured.has_value();
    };
    // A busy CPU can spoil a whole round, so a bad result must repeat.
    const auto start = Clock::now();
    do {
      if (!improve(best.host, host, other) || !improve(best.to_gpu, host, gpu) || !improve(best.from_gpu, gpu, host))
        return;
    } while (best.low() && Clock::now() - start < Seconds(0.5));
    record("bandwidth", best);
  } catch (const CallFailed&) {
    return;  // the report lists the call, and says that the pair was not timed
  }
}

}  // namespace gdr
