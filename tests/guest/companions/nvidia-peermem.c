// Stands for nvidia-peermem as it is built with OFED: it loads only where the peer-memory interface is.
#include <linux/module.h>

int ib_register_peer_memory_client(void);

static int __init standin_init(void) { return ib_register_peer_memory_client(); }
static void __exit standin_exit(void) {}

module_init(standin_init);
module_exit(standin_exit);
MODULE_DESCRIPTION("Test stand-in");
MODULE_VERSION("570.1");
MODULE_LICENSE("Dual MIT/GPL");
