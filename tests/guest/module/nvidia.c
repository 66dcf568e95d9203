// A stand-in for NVIDIA's driver, for the guest only. It relabels one emulated PCI function as an H100 and binds it,
// relabels others as ConnectX-7 and moves rxe0 and rxe1 beneath them, and has files in /proc that can be made to block.
// The labels outlast the module, so it needs its parameters only the first time.
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>

static char* gpu;
static char* nic[2];
static unsigned int nic_count;
static bool block_reads;
static bool block_calls;
module_param(gpu, charp, 0444);
// NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion): inside the kernel's macro
module_param_array(nic, charp, &nic_count, 0444);
module_param(block_reads, bool, 0644);
module_param(block_calls, bool, 0644);

static struct proc_dir_entry* folder;

// msleep ignores every signal, as a wedged driver does.
static int show_unless_blocked(struct seq_file* file, void* data __always_unused) {
  const volatile bool* blocked = pde_data(file_inode(file->file));
  while (*blocked) msleep(100);
  seq_puts(file, "RegistryDwords: \"\"\n");
  return 0;
}

static struct device* relabel(const char* address, u16 vendor, u16 device, u32 class) {
  struct device* found = bus_find_device_by_name(&pci_bus_type, NULL, address);
  if (found) {
    to_pci_dev(found)->vendor = vendor;
    to_pci_dev(found)->device = device;
    to_pci_dev(found)->class = class;
  }
  return found;
}

static int make_nic(const char* address, const char* soft_device) {
  struct device* card = relabel(address, 0x15b3, 0x1021, 0x020700);
  struct ib_device* rxe = ib_device_get_by_name(soft_device, RDMA_DRIVER_RXE);
  int error = card && rxe ? 0 : -ENODEV;

  if (!error && rxe->dev.parent != card) error = device_move(&rxe->dev, card, DPM_ORDER_NONE);
  if (rxe) ib_device_put(rxe);
  put_device(card);
  return error;
}

static int probe(struct pci_dev* device __always_unused, const struct pci_device_id* id __always_unused) { return 0; }

static const struct pci_device_id ids[] = {{PCI_DEVICE(0x10de, 0x2330)}, {}};
static struct pci_driver driver = {.name = "nvidia", .id_table = ids, .probe = probe};

static int __init standin_init(void) {
  int error = 0;

  for (unsigned int index = 0; index < nic_count && !error; ++index)
    error = make_nic(nic[index], index ? "rxe1" : "rxe0");
  if (gpu) put_device(relabel(gpu, 0x10de, 0x2330, 0x030200));
  if (!error) error = pci_register_driver(&driver);
  if (error) return error;
  folder = proc_mkdir("driver/nvidia", NULL);
  proc_create_single_data("params", 0444, folder, show_unless_blocked, &block_reads);
  proc_create_single_data("call", 0444, folder, show_unless_blocked, &block_calls);
  return 0;
}

static void __exit standin_exit(void) {
  proc_remove(folder);
  pci_unregister_driver(&driver);
}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("Test stand-in");
MODULE_VERSION(DRIVER_VERSION);
MODULE_LICENSE("Dual MIT/GPL");
