// A stand-in for NVIDIA's driver, for the guest only. It relabels one emulated PCI function as an H100 and binds it,
// relabels another as a ConnectX-7 and moves rxe0 beneath it, and has files in /proc that can be made to block.
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <rdma/ib_verbs.h>

static char *gpu, *nic;
static bool block_reads, block_calls;
module_param(gpu, charp, 0444);
module_param(nic, charp, 0444);
module_param(block_reads, bool, 0644);
module_param(block_calls, bool, 0644);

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

static int probe(struct pci_dev* device __always_unused, const struct pci_device_id* id __always_unused) { return 0; }

static const struct pci_device_id ids[] = {{PCI_DEVICE(0x10de, 0x2330)}, {}};
static struct pci_driver driver = {.name = "nvidia", .id_table = ids, .probe = probe};

static int __init standin_init(void) {
  struct device* card = relabel(nic, 0x15b3, 0x1021, 0x020700);
  struct ib_device* rxe = ib_device_get_by_name("rxe0", RDMA_DRIVER_RXE);
  struct proc_dir_entry* folder = proc_mkdir("driver/nvidia", NULL);
  int error = card && rxe ? device_move(&rxe->dev, card, DPM_ORDER_NONE) : -ENODEV;

  if (rxe) ib_device_put(rxe);
  put_device(card);
  put_device(relabel(gpu, 0x10de, 0x2330, 0x030200));
  proc_create_single_data("params", 0444, folder, show_unless_blocked, &block_reads);
  proc_create_single_data("call", 0444, folder, show_unless_blocked, &block_calls);
  return error ? error : pci_register_driver(&driver);
}

module_init(standin_init);
MODULE_DESCRIPTION("Test stand-in");
MODULE_VERSION(DRIVER_VERSION);
MODULE_LICENSE("Dual MIT/GPL");
