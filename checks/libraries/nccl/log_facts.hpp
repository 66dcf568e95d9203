#pragma once

#include "gdr/log_facts.hpp"

// Takes the facts out of the lines of NCCL, from 2.3 on, and of RCCL. log_rules.cpp says which line is whose.
namespace gdr::rules {

void nccl_channel(const FactLine& line, LoggedProcess& process);
void nccl_network(const FactLine& line, LoggedProcess& process);
void nccl_rdma_nics(const FactLine& line, LoggedProcess& process);
void nccl_tcp_nics(const FactLine& line, LoggedProcess& process);
void nccl_virtual_nic(const FactLine& line, LoggedProcess& process);
void nccl_nic_ability(const FactLine& line, LoggedProcess& process);
void nccl_rank(const FactLine& line, LoggedProcess& process);
void nccl_nodes(const FactLine& line, LoggedProcess& process);
void nccl_release(const FactLine& line, LoggedProcess& process);

}  // namespace gdr::rules
