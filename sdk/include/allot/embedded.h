#pragma once

#include <allot/client.h>

#include <memory>
#include <string>

// A whole cluster inside this process: link allot::embedded.
namespace allot {
inline namespace v1 {

struct EmbeddedOptions {
  // Where the queue and the logs are kept. Empty: in a temporary directory that goes with the cluster.
  std::string directory{};
  // A site file's text. Nodes with a `hardware` are pretended; with none, this host is the one node.
  std::string site{};
  // Where allot-supervisor is, which runs each job. The default is the allot that this program was built with.
  std::string programs = ALLOT_PROGRAM_DIRECTORY;
};

// The master and the workers are threads, which leave the program's signals and standard streams alone. No port opens.
class EmbeddedCluster {
 public:
  // Returns when the nodes are ready.
  explicit EmbeddedCluster(const EmbeddedOptions& options = {});
  EmbeddedCluster(const EmbeddedCluster&) = delete;
  EmbeddedCluster& operator=(const EmbeddedCluster&) = delete;
  // As `allot down`: running jobs end as if their nodes were lost, and a directory that was given keeps the queue.
  ~EmbeddedCluster();

  [[nodiscard]] Cluster connect() const { return Cluster{directory()}; }
  // As ALLOT_DIR, it lets the commands see this cluster too.
  [[nodiscard]] const std::string& directory() const;

 private:
  struct Daemons;
  std::unique_ptr<Daemons> daemons_;
};

}  // namespace v1
}  // namespace allot
