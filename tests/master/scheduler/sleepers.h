#pragma once

#include "tests/master/scheduler/test_cluster.h"

namespace allot::test {

// As the provider of sleeping nodes offers one.
inline void set_presence(TestCluster& cluster, const std::string& node, Presence presence) {
  cluster.update(node, [&](NodeOffer& offer) {
    offer.connected = presence == Presence::joined;
    offer.provided = ProvidedNode{.presence = presence, .is_borrowed = false, .status = "asleep"};
  });
}

inline void put_all_to_sleep(TestCluster& cluster) {
  for (const auto& [name, offer] : std::map{cluster.offers()}) {
    set_presence(cluster, name, Presence::startable);
  }
}

inline std::vector<std::string> nodes_to_wake(const TestCluster& cluster) {
  std::vector<std::string> names = cluster.scheduler().wanted_nodes(cluster.now());
  std::erase_if(names, [&](const std::string& name) { return cluster.offers().at(name).connected; });
  return names;
}

}  // namespace allot::test
