// Stands for nvidia-peermem as it is built without OFED: it never loads.
#include <linux/module.h>

static int __init standin_init(void) { return -EINVAL; }

module_init(standin_init);
MODULE_DESCRIPTION("Test stand-in");
MODULE_VERSION("570.1");
MODULE_LICENSE("Dual MIT/GPL");
