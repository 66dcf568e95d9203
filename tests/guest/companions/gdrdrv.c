// Stands for GDRCopy's module: it takes a major number, and makes no device node.
#include <linux/fs.h>
#include <linux/module.h>

static const struct file_operations operations = {.owner = THIS_MODULE};

static int __init standin_init(void) { return register_chrdev(0, "gdrdrv", &operations) < 0 ? -EBUSY : 0; }

module_init(standin_init);
MODULE_DESCRIPTION("Test stand-in");
MODULE_VERSION("2.5");
MODULE_LICENSE("Dual MIT/GPL");
