#include "sources/live/proof/pair_proof.hpp"

#include "os/drivers/route_table.hpp"

namespace gdr {
namespace {

Attempt registered_only() { return {.outcome = Outcome::registers, .registered = true}; }

}  // namespace

PairProof::PairProof(Channel& channel, std::string gpu, const Nic& nic, std::unique_ptr<Adapter> adapter,
                     Patience& patience)
    : channel_(channel),
      gpu_(std::move(gpu)),
      nic_(nic),
      patience_(patience),
      longest_wait_(patience.longest),
      adapter_(std::move(adapter)) {}

TrialKey PairProof::key(Step step, Route route) const {
  return {.step = step, .gpu = gpu_, .nic = nic_.name, .route = route};
}

Seconds PairProof::patience() const { return patience_.stalled_before ? longest_wait_ / 4 : longest_wait_; }

Registered PairProof::register_host(HostMemory& memory, Ordering ordering) {
  return {.buffer = memory.whole(), .region = adapter_->register_host(memory.whole(), ordering)};
}

Attempt PairProof::move(const Registered& from, const Registered& to) {
  Attempt attempt = loopback_->move_and_compare(from, to, patience());
  if (attempt.stalled) patience_.stalled_before = true;
  return attempt;
}

// It pins as much as the GPU's turn will, so a limit shows here first.
void PairProof::run_control() {
  channel_.record(key(Step::import_probe), adapter_->probe_import());
  HostMemory other_memory(proof_size);
  std::optional<Registered> other;
  Attempt control;
  try {
    other.emplace(register_host(other_memory, Ordering::strict));
    channel_.record(key(Step::host), registered_only());
    staging_.emplace(register_host(staging_memory_, Ordering::strict));
    control = find_working_path(*other);
  } catch (const CallFailed& failure) {
    control = {.outcome = Outcome::fails, .registered = other.has_value(), .result = failure.result};
  }
  if (nic_.family == NicFamily::efa && control.registered && control.result.code == CallResult::missing) {
    channel_.record(key(Step::no_transport), control.result);
    control = registered_only();
  }
  channel_.record(key(Step::host), control);
  control_passed_ = control.outcome == Outcome::works;
}

// Wrong bytes end the search, since another address must not hide them. An address that gets no answer takes a second,
// so the search has a time limit, which leaves the run time to try a twin. The best addresses come first.
Attempt PairProof::find_working_path(const Registered& other) {
  const auto deadline = Clock::now() + 2 * longest_wait_;
  Attempt control = registered_only();
  for (const Path& path : loopback_paths(*adapter_, nic_)) {
    loopback_.emplace(*adapter_, path);
    const auto start = Clock::now();
    control = move(*staging_, other);
    if (!control.failed()) control = move(other, *staging_);
    // On a NIC that is slow but works, a late completion must not pass for a lost one.
    if (!control.failed()) longest_wait_ = std::max<Seconds>(longest_wait_, 2 * (Clock::now() - start));
    if (!control.failed() || control.wrong_bytes > 0 || Clock::now() > deadline) break;
  }
  return control;
}

void PairProof::look_for_side_device(const PciFunction& on_gpu_switch) {
  side_device_ = side_device_of(*adapter_, on_gpu_switch);
  channel_.record(key(Step::side_device), side_device_);
}

void PairProof::prove(const Buffer& gpu) {
  for (const Route route : routes_to_try(side_device_)) plain_[route] = try_route(Step::route, route, gpu);
}

void PairProof::prove_vmm(const Buffer& gpu) {
  for (const Route route : all_routes) {
    if (plain_[route].registered) try_route(Step::vmm_route, route, gpu);
  }
}

// The result is recorded before the memory is deregistered, so that a hang there does not lose it.
Attempt PairProof::try_route(Step step, Route route, const Buffer& gpu) {
  std::optional<Registered> registered;
  Attempt attempt = registered_only();
  try {
    registered.emplace(Registered{.buffer = gpu, .region = register_by(route, *adapter_, gpu, Ordering::strict)});
  } catch (const CallFailed& failure) {
    attempt = {.outcome = Outcome::fails, .result = failure.result};
  }
  channel_.record(key(step, route), attempt);
  const bool may_move = step == Step::route ? control_passed_ : plain_[route].outcome == Outcome::works;
  if (!registered || !may_move) return attempt;
  attempt = move_both_ways(*registered, key(step, route));
  channel_.record(key(step, route), attempt);
  return attempt;
}

// Each direction on its own, since a round trip through the NIC alone would prove nothing.
Attempt PairProof::move_both_ways(const Registered& gpu, const TrialKey& key) {
  Attempt inward = move(*staging_, gpu);
  if (inward.failed()) {
    inward.direction = "to-gpu";
    channel_.record(key, inward);
  }
  if (inward.stalled) return inward;  // another wait would use up the time of the other routes
  Attempt outward = move(gpu, *staging_);
  if (!outward.failed()) return inward;
  // A completion's status says more than a call that failed after it.
  Attempt failure = inward.failed() && outward.result.failed() ? inward : outward;
  failure.direction = inward.failed() ? "both" : "from-gpu";
  failure.wrong_bytes = std::max(outward.wrong_bytes, inward.wrong_bytes);
  return failure;
}

void PairProof::time_transfers(Memory& gpu) {
  const auto works = [&](Route route) { return plain_[route].outcome == Outcome::works; };
  const auto* route = std::ranges::find_if(all_routes, works);
  if (route == all_routes.end()) return;
  try {
    HostMemory first(timing_size);
    HostMemory second(timing_size);
    const Registered host = register_host(first, Ordering::relaxed);
    const Registered other = register_host(second, Ordering::relaxed);
    const Buffer buffer{.memory = gpu, .size = timing_size};
    const Registered target{.buffer = buffer, .region = register_by(*route, *adapter_, buffer, Ordering::relaxed)};
    const Release turn = channel_.take_turn();
    Bandwidth best{.route = *route};
    const auto improve = [&](std::int64_t& rate, const Registered& from, const Registered& to) {
      const auto measured = loopback_->measure_rate(from, to, patience());
      rate = std::max(rate, measured.value_or(0));
      return measured.has_value();
    };
    // A busy CPU can spoil a whole round, so a bad result must repeat.
    constexpr Seconds time_for_repeats{0.5};
    const auto start = Clock::now();
    bool timed = false;
    do {
      timed =
          improve(best.host, host, other) && improve(best.to_gpu, host, target) && improve(best.from_gpu, target, host);
    } while (timed && best.low() && Clock::now() - start < time_for_repeats);
    if (timed) channel_.record(key(Step::bandwidth), best);
  } catch (const CallFailed&) {
    return;  // the report lists the call, and says that the pair was not timed
  }
}

}  // namespace gdr
