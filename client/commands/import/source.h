#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/commands/import/conf.h"

namespace allot::importing {

enum class Section { cluster, node, node_set, partition, gres, other };

// Of a line of slurm.conf.
Section section_of(const Line& line);

// The settings of the cluster, or of one line with the DEFAULT lines before it, by their keys in lower case.
struct Record {
  Section section = Section::cluster;
  const Entry* head = nullptr;  // NodeName, for example
  std::map<std::string, const Entry*> entries;
};

// Slurm's files, and what has been made of them. A key that nobody asks for is reported as not carried over.
class Source {
 public:
  Source(std::vector<Line> conf, std::vector<Line> gres) : conf_(std::move(conf)), gres_(std::move(gres)) {}

  [[nodiscard]] const std::vector<Line>& conf() const { return conf_; }
  [[nodiscard]] const std::vector<Line>& gres() const { return gres_; }

  [[nodiscard]] Record cluster() const;
  Result<std::vector<Record>> records(Section section);

  // Null if it is absent or empty.
  const Entry* take(const Record& record, std::string_view key);
  // Every value of a key of the cluster that may be repeated.
  std::vector<const Entry*> take_all(std::string_view key);
  [[nodiscard]] bool was_taken(Section section, const Entry& entry) const;

  // For an entry that was taken, but could not be carried over in full.
  void remark(const Entry& entry, std::string text) { remarks_[&entry].insert(std::move(text)); }
  [[nodiscard]] std::string remarks_on(const Entry& entry) const;

  // A short file can name very many nodes, many times over, so all that multiplies is counted.
  Result<> spend(const Entry& entry, std::size_t work);
  Result<std::vector<std::string>> hosts(const Entry& entry, std::string_view list);

 private:
  std::vector<Line> conf_;
  std::vector<Line> gres_;
  std::set<std::pair<Section, std::string>> taken_;
  std::map<const Entry*, std::set<std::string>> remarks_;
  std::size_t work_ = 0;
};

}  // namespace allot::importing
