#include "sources/live/proof/pair_proof.hpp"

#include <cstring>

#include "supervised.hpp"

namespace gdr {
namespace {

// How a region was registered. It serves as its key.
enum class Way : std::uint32_t { host, pointer, dmabuf, side_device };

enum class Fault { none, post_fails, status, stall, lost, flipped_bit, held_until_read };

// What the made-up NIC does. A transfer fault hits memory that was registered in `way`.
struct Script {
  Fault fault = Fault::none;
  Way way = Way::dmabuf;
  bool hits_arriving = true;
  bool hits_leaving = true;
  bool only_reads = false;
  bool has_transport = true;
  bool has_side_device = false;  // on this GPU's switch; otherwise it has another GPU's
  bool cuda_read_fails = false;
  std::optional<Way> refuses;
  int first_working_gid = 0;
  int empty_gids = 0;  // at the start of the table
};

CallFailed failed_verb(const char* call, int code) { return {{.call = call, .code = code, .domain = Domain::system}}; }

std::uint8_t* bytes_at(std::uint64_t address) {
  return reinterpret_cast<std::uint8_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class ScriptedEndpoint : public Endpoint {
 public:
  ScriptedEndpoint(const Script& script, int gid) : script_(script), broken_(gid < script.first_working_gid) {}

  EndpointDescription describe() const override { return {.queue_pair = 7}; }
  void connect(const EndpointDescription& peer) override { broken_ = broken_ || peer.queue_pair != 7; }
  bool can(Opcode opcode) const override { return opcode == Opcode::read || !script_.only_reads; }

  void post(const Transfer& transfer) override { completion_ = carry_out(transfer); }
  std::optional<Completion> await(Seconds /*patience*/) override { return completion_; }

 private:
  std::optional<Completion> carry_out(const Transfer& transfer) {
    if (broken_ || !can(transfer.opcode)) return Completion{.status = 12};
    if (held_ && transfer.opcode == Opcode::read) std::exchange(held_, nullptr)();
    RemoteRegion from = transfer.local.remote();
    RemoteRegion to = transfer.remote;
    if (transfer.opcode == Opcode::read) std::swap(from, to);
    const bool hit =
        (script_.hits_arriving && Way{to.key} == script_.way) || (script_.hits_leaving && Way{from.key} == script_.way);
    const Fault fault = hit ? script_.fault : Fault::none;
    broken_ = fault == Fault::status || fault == Fault::stall;
    if (fault == Fault::post_fails) throw failed_verb("ibv_post_send", EINVAL);
    if (fault == Fault::stall) return std::nullopt;
    if (fault == Fault::status) return Completion{.status = 4, .vendor_error = 0x51};

    const Task copy = [from, to, size = transfer.size] {
      std::memcpy(bytes_at(to.address), bytes_at(from.address), size);
    };
    if (fault == Fault::held_until_read) held_ = copy;
    if (fault == Fault::none || fault == Fault::flipped_bit) copy();
    if (fault == Fault::flipped_bit) bytes_at(to.address)[transfer.size - 1] ^= 1U;
    return Completion{};
  }

  std::optional<Completion> completion_;
  const Script& script_;
  bool broken_;
  Task held_;
};

class ScriptedAdapter : public Adapter {
 public:
  explicit ScriptedAdapter(const Script& script) : script_(script) {}

  PortState port() override {
    return {.active = true, .ethernet = true, .needs_gid = true, .gid_count = script_.empty_gids + 2};
  }
  std::string gid(int index) override { return index < script_.empty_gids ? "" : say("fe80::{}", index + 1); }
  std::optional<int> partition_key(int /*index*/) override { return 0xffff; }
  std::unique_ptr<Endpoint> open_endpoint(const Path& path) override {
    if (!script_.has_transport) throw failed_verb("dlopen libefa.so.1", CallResult::missing);
    return std::make_unique<ScriptedEndpoint>(script_, script_.empty_gids + 1 - *path.gid_index);
  }
  CallResult probe_import() override { return {.call = "ibv_reg_dmabuf_mr", .code = EBADF, .domain = Domain::system}; }
  SideDevice find_side_device() override { return {.pci = script_.has_side_device ? "0008:0f:00.0" : "0009:0f:00.0"}; }
  Region register_host(const Buffer& buffer, Ordering /*ordering*/) override { return region(buffer, Way::host); }
  Region register_pointer(const Buffer& buffer, Ordering /*ordering*/) override { return region(buffer, Way::pointer); }
  Region register_dmabuf(const Buffer& buffer, int /*dmabuf*/, Ordering /*ordering*/) override {
    return region(buffer, Way::dmabuf);
  }
  Region register_through_side_device(const Buffer& buffer, int /*dmabuf*/, Ordering /*ordering*/) override {
    return region(buffer, Way::side_device);
  }

 private:
  Region region(const Buffer& buffer, Way way) const {
    if (script_.refuses == way) throw failed_verb("ibv_reg_mr", EFAULT);
    const auto key = static_cast<std::uint32_t>(way);
    return {
        .address = buffer.address(), .local_key = key, .remote_key = key, .needs_read_back = way == Way::side_device};
  }

  const Script& script_;
};

class ScriptedGpu : public HostMemory {
 public:
  ScriptedGpu(Channel& channel, const Script& script)
      : HostMemory(PairProof::timing_size), channel_(channel), script_(script) {}

  void read(std::size_t offset, std::span<std::uint8_t> bytes) override {
    if (script_.cuda_read_fails) throw CallFailed{{.call = "cuMemcpyDtoH", .code = 999, .domain = Domain::cuda}};
    HostMemory::read(offset, bytes);
  }
  Fd export_dmabuf(std::size_t /*offset*/, std::size_t /*size*/, Mapping mapping) override {
    if (mapping == Mapping::pcie) channel_.tell("PCIe mapping");
    return Fd();
  }

 private:
  Channel& channel_;
  const Script& script_;
};

struct ScriptedPair : Supervised {
  Script script;
  Nic nic{.name = "nic"};
  Strings told;

  PairTrial prove() {
    const auto id = supervisor.start({.body = [&](Channel& channel) {
      Patience patience{Seconds(1)};
      ScriptedGpu gpu(channel, script);
      const Buffer part{.memory = gpu, .offset = PairProof::proof_size, .size = PairProof::proof_size};
      PairProof proof(channel, "gpu", nic, std::make_unique<ScriptedAdapter>(script), patience);
      proof.run_control();
      proof.look_for_side_device({.address = "0008:0f:00.0"});
      try {
        proof.prove(part);
        proof.prove_vmm(part);
      } catch (const CallFailed& failure) {
        channel.tell(failure.result.call);
      }
    }});
    REQUIRE(wait_for(id).finished);
    told = supervisor.take_told(id);
    return trials().pair("gpu", "nic");
  }
};

std::string outcomes(const PerRoute<Attempt>& attempts) {
  return join(collect(attempts.values, [](const Attempt& attempt) { return attempt.text(); }), "; ");
}

}  // namespace

TEST_CASE("a NIC gives up on a silent peer before the wait for it ends") {
  for (const double seconds : {1.2, 1.4, 2.0, 3.0, 10.0}) {
    CAPTURE(seconds);
    CHECK((retries_within(Seconds(seconds)) + 1) * longest_ack_wait.count() < seconds);
  }
  CHECK(retries_within(Seconds(0.1)) == 1);
  CHECK(retries_within(Seconds(2)) == 2);
  CHECK(retries_within(Seconds(10)) == 7);
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: a healthy pair moves both kinds of memory by both routes") {
  SECTION("by writes") {}
  SECTION("by reads alone") { script.only_reads = true; }
  SECTION("on an address behind a gap") { script.empty_gids = 10; }
  SECTION("on the second address") { script.first_working_gid = 1; }
  const PairTrial trial = prove();
  CHECK(trial.host.outcome == Outcome::works);
  CHECK(outcomes(trial.routes) == "works; works; untested");
  CHECK(outcomes(trial.vmm) == "works; works; untested");
  CHECK(told.empty());
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: a fault after registration fails that route alone") {
  std::string expected;
  SECTION("a call") {
    script.fault = Fault::post_fails;
    expected = "errno 22 (EINVAL), both ways";
  }
  SECTION("a completion") {
    script = {.fault = Fault::status, .hits_leaving = false};
    expected = "status 4 (local protection error), vendor 0x51, to-gpu";
  }
  SECTION("no completion") {
    script.fault = Fault::stall;
    expected = "no completion, to-gpu";
  }
  SECTION("one bit") {
    script = {.fault = Fault::flipped_bit, .hits_arriving = false};
    expected = "completed with 1 byte wrong, from-gpu";
  }
  SECTION("nothing arrives") {
    script = {.fault = Fault::lost, .hits_leaving = false};
    expected = "completed with 65536 bytes wrong, to-gpu";
  }
  const PairTrial trial = prove();
  CHECK(outcomes(trial.routes) == expected + "; works; untested");
  CHECK(trial.routes[Route::dmabuf].registered);
  CHECK(outcomes(trial.vmm) == "registers; works; untested");
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: a route that does not register is not tried with other memory") {
  script.refuses = Way::pointer;
  const PairTrial trial = prove();
  CHECK(outcomes(trial.routes) == "works; errno 14 (EFAULT); untested");
  CHECK(!trial.routes[Route::peermem].registered);
  CHECK(outcomes(trial.vmm) == "works; untested; untested");
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: without a passed control, GPU memory is only registered") {
  SECTION("no address works") { script.first_working_gid = 2; }
  SECTION("host memory arrives wrong") { script = {.fault = Fault::flipped_bit, .way = Way::host}; }
  SECTION("host memory does not register") { script.refuses = Way::host; }
  SECTION("a call is missing") { script.has_transport = false; }
  const PairTrial trial = prove();
  CHECK(trial.host.failed());
  CHECK(!trial.no_transport);
  CHECK(outcomes(trial.routes) == "registers; registers; untested");
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: an EFA without its library is not failed") {
  nic.family = NicFamily::efa;
  script.has_transport = false;
  const PairTrial trial = prove();
  CHECK(trial.host.outcome == Outcome::registers);
  CHECK(trial.no_transport->call == "dlopen libefa.so.1");
  CHECK(outcomes(trial.routes) == "registers; registers; untested");
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: a Data Direct write is read back before it is compared") {
  script = {.fault = Fault::held_until_read, .way = Way::side_device, .hits_leaving = false, .has_side_device = true};
  CHECK(outcomes(prove().routes) == "works; works; works");
  CHECK(told == Strings{"PCIe mapping", "PCIe mapping"});
}

TEST_CASE_METHOD(ScriptedPair, "pair proof: CUDA's failure is not laid to a route") {
  script.cuda_read_fails = true;
  CHECK(outcomes(prove().routes) == "registers; untested; untested");
  CHECK(told == Strings{"cuMemcpyDtoH"});
}

}  // namespace gdr
