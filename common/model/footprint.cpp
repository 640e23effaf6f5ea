#include "common/model/footprint.h"

#include "common/text/lists.h"

namespace allot {
namespace {

std::size_t footprint_of_text(const std::string& text) { return sizeof(std::string) + text.size(); }

std::size_t footprint_of_labels(const Labels& labels) {
  return summed(labels, [](const auto& one) { return footprint_of_text(one.first) + footprint_of_text(one.second); });
}

std::size_t footprint_of_indices(const Indices& indices) { return indices.strides.size() * sizeof(Stride); }

}  // namespace

std::size_t footprint_of(const Demand& demand) {
  std::size_t bytes = demand.tier.size() + demand.booking.size() + summed(demand.queues, footprint_of_text) +
                      summed(demand.modules, footprint_of_text) +
                      summed(demand.counted, [](const auto& one) { return footprint_of_text(one.first); });
  for (const Part& part : demand.parts) {
    bytes += sizeof(Part) + part.selector.size() + part.gpu_model.size() + part.queue.size();
    for (const auto* names : {&part.required_nodes, &part.excluded_nodes, &part.one_feature_of}) {
      bytes += summed(*names, footprint_of_text);
    }
  }
  return bytes;
}

std::size_t footprint_of(const JobRequest& request) {
  const Launch& launch = request.launch;
  std::size_t bytes = sizeof(JobRequest) + footprint_of(request.demand) + summed(launch.arguments, footprint_of_text) +
                      footprint_of_labels(request.labels) + footprint_of_labels(launch.variables) +
                      (request.array ? footprint_of_indices(request.array->indices) : 0);
  for (const std::string* text :
       {&request.name, &request.account, &request.mail.address, &launch.shell, &launch.script_path, &launch.directory,
        &launch.input, &launch.output, &launch.error}) {
    bytes += text->size();
  }
  for (const Note& note : launch.notes) {
    bytes += footprint_of_text(note.path) + footprint_of_text(note.text) + footprint_of_text(note.at_time_limit);
  }
  if (launch.transfer) {
    for (const SentFile& file : launch.transfer->send) {
      bytes += footprint_of_text(file.source) + footprint_of_text(file.name);
    }
    for (const FetchedFiles& files : launch.transfer->fetch) {
      bytes += footprint_of_text(files.source) + footprint_of_text(files.target);
    }
  }
  for (const Dependency& dependency : request.dependencies) {
    for (const Condition& condition : dependency.any_of) {
      bytes += sizeof(Condition) + (condition.job.indices ? footprint_of_indices(*condition.job.indices) : 0);
    }
  }
  return bytes;
}

}  // namespace allot
