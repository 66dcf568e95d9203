// The versions that no file name gives.

#include "base/sizes.hpp"
#include "checks/libraries/library_trials.hpp"
#include "checks/libraries/nccl/live.hpp"
#include "checks/libraries/nccl/live/api.hpp"

namespace gdr {
namespace {

// Most copies of NCCL have it in their name; those from Python wheels do not.
bool must_ask_nccl(const Node& node) {
  const Answer& file = node.library(soname::nccl);
  return file.known() && library_version(file).empty();
}

// Later releases are taken to be built with a CUDA that has dma-buf.
bool must_read_build(std::string_view version) {
  const LibraryVersion release(version);
  return release.has(nccl::has_dmabuf) && !release.has(nccl::knows_switch_links);
}

bool must_read_plugin(const Node& node) {
  const auto is_efa = [](const Nic& nic) { return nic.family == NicFamily::efa; };
  return nccl_plugin(node).known() && std::ranges::any_of(node.nics, is_efa);
}

std::string version_after(std::string_view bytes, std::string_view marker) {
  const std::string_view rest = text_after(bytes, marker).substr(0, 16);
  return std::string(rest.substr(0, rest.find_first_not_of("0123456789.")));
}

// The file holds the line that NCCL logs at its start, ahead of its code for GPUs.
void read_nccl_build(Channel& channel, const std::string& file, const std::string& version) {
  constexpr std::size_t most_searched = 8 * MiB;
  const std::string marker = say("NCCL version {}+cuda", version);
  channel.announce("the reading of NCCL's file");
  const std::string cuda = version_after(read_up_to(file, most_searched).value_or(""), marker);
  if (!cuda.empty()) channel.record_text(library_key(nccl::cuda_step), cuda);
}

// The plugin has no call for it. Its file holds the line that it logs at its start.
void read_aws_plugin_version(Channel& channel, const std::string& file) {
  constexpr std::string_view marker = "Initializing aws-ofi-nccl ";
  constexpr std::size_t largest_plugin = 128 * MiB;
  channel.announce("the reading of NCCL's plugin");
  const auto bytes = read_up_to(file, largest_plugin);
  if (!bytes || bytes->size() >= largest_plugin) return;
  const std::string version = version_after(*bytes, marker);
  // A build from a checkout has its commit there, and so no version to judge by.
  if (!version.empty() || !contains(*bytes, "aws-ofi-nccl"))
    channel.record_text(library_key(nccl::plugin_version_step), version);
}

}  // namespace

std::string nccl::ask_version(Channel& channel, const DriverLibrary& library) {
  int code = 0;
  library.must(nccl::get_version, &code);
  // The minor number has had two digits since 2.9.
  const int major_unit = code < 10000 ? 1000 : 10000;
  std::string version = say("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
  channel.record_text(library_key(version_step), version);
  return version;
}

bool nccl::hides_version(const Node& node) {
  return must_ask_nccl(node) || must_read_plugin(node) || must_read_build(library_version(node.library(soname::nccl)));
}

void nccl::ask_versions(Channel& channel, const Node& node) {
  if (must_read_plugin(node)) read_aws_plugin_version(channel, *nccl_plugin(node));
  const Answer& file = node.library(soname::nccl);
  const std::string version =
      must_ask_nccl(node) ? ask_version(channel, {channel, file->c_str(), Domain::nccl}) : library_version(file);
  if (must_read_build(version)) read_nccl_build(channel, *file, version);
}

}  // namespace gdr
