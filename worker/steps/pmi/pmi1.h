#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "worker/steps/pmi/mpi_group.h"

namespace allot::pmi {

// The server of PMI-1's text protocol, which MPICH and its descendants speak. No I/O.
class Pmi1 {
 public:
  using Reply = std::function<void(std::uint32_t rank, const std::string& line)>;

  Pmi1(MpiGroup& group, Reply reply);
  Pmi1(const Pmi1&) = delete;
  Pmi1& operator=(const Pmi1&) = delete;

  void on_bytes(std::uint32_t rank, std::string_view bytes);

 private:
  void on_line(std::uint32_t rank, std::string_view line);
  void enter_barrier(std::uint32_t rank);
  void refuse(std::uint32_t rank, std::string_view line);

  MpiGroup& group_;
  Reply reply_;
  std::map<std::uint32_t, std::string> unread_;
  Labels values_;
  std::string unshared_;  // "KEY VALUE\n" for each put since the last barrier
  std::set<std::uint32_t> in_barrier_;
};

// Which ranks share a node: "(vector,(0,2,4),(2,1,1))" is two nodes of four ranks, and then one of one.
std::string process_mapping(const StepLayout& layout);

}  // namespace allot::pmi
