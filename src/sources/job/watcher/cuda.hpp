#pragma once

#include "sources/job/watcher/objects.hpp"

// Questions to the job's own libcuda. None of them starts CUDA or makes a context.
namespace gdr::watcher {

void note_cuda_loaded(const link_map& library);
// The loader has finished with every library that it had begun to load.
void note_loading_finished();
void note_cuda_unloaded(const link_map& library);

// Sets the event's memory and CUDA device. CUDA is asked only about an address that the CPU cannot read.
void identify_memory(Word address, Event& event);
// The device of this thread's context, or -1.
std::int16_t current_cuda_device();
PciAddress pci_address_of(int cuda_device);

}  // namespace gdr::watcher
