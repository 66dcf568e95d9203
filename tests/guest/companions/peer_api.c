// Stands for the part of OFED that offers the peer-memory interface.
#include <linux/module.h>

int ib_register_peer_memory_client(void);
int ib_register_peer_memory_client(void) { return 0; }
EXPORT_SYMBOL(ib_register_peer_memory_client);

MODULE_DESCRIPTION("Test stand-in");
MODULE_LICENSE("Dual BSD/GPL");
