#include "master/scheduler/queue/progress.h"

#include <algorithm>
#include <iterator>

namespace allot::scheduling {
namespace {

constexpr std::size_t most_pieces_in_a_slice = 64;

Progress progress_of(const ActiveJob& entry, TaskRange slice) {
  const TaskSet tasks(slice);
  const bool first = slice.first == entry.id;
  Progress progress{.job = entry.id,
                    .offset = static_cast<std::uint32_t>(slice.first - entry.id),
                    .waiting = entry.pending & tasks,
                    .held = entry.held & tasks,
                    .completed = entry.completed,
                    .failed = entry.failed,
                    .cancelled = entry.cancelled,
                    .first_started = entry.began(),
                    .seniority = {entry.ready_since},
                    .delayed_until = entry.extra().delayed_until};
  progress.waiting |= progress.held;
  const auto& reruns = entry.extra().reruns;
  for (auto rerun = reruns.lower_bound(slice.first); rerun != reruns.end() && slice.contains(rerun->first); ++rerun) {
    progress.reruns.push_back(rerun->second);
  }
  for (const OpenDependency& dependency : entry.extra().dependencies) {
    OpenDependency& part = progress.dependencies.emplace_back(OpenDependency{.unmet = dependency.unmet & tasks});
    for (const DependencyTerm& term : dependency.terms) {
      part.terms.push_back({term.after, term.job, first ? term.awaited : TaskSet{}, term.possible_for & tasks,
                            term.saw_failure, term.of_several, term.delay});
    }
  }
  return progress;
}

// Each slice repeats the list of dependencies, so a long list is worth cutting only for more pieces.
bool is_too_large(const Progress& progress) {
  constexpr std::size_t pieces_in_a_rerun = 4;
  std::size_t pieces =
      progress.waiting.range_count() + progress.held.range_count() + (pieces_in_a_rerun * progress.reruns.size());
  std::size_t allowed = most_pieces_in_a_slice;
  for (const OpenDependency& dependency : progress.dependencies) {
    pieces += dependency.unmet.range_count();
    allowed += 4 * (1 + dependency.terms.size());
    for (const DependencyTerm& term : dependency.terms) {
      pieces += term.possible_for.range_count();
    }
  }
  return pieces > allowed;
}

}  // namespace

// A slice that has not changed may still list dependencies that have since been met, and dropped from the first.
Progress joined(std::span<const Progress> slices) {
  Progress whole = slices.front();
  for (const Progress& slice : slices.subspan(1)) {
    whole.waiting |= slice.waiting;
    whole.held |= slice.held;
    std::ranges::copy(slice.reruns, std::back_inserter(whole.reruns));
    for (std::size_t i = 0; i < std::min(whole.dependencies.size(), slice.dependencies.size()); ++i) {
      OpenDependency& dependency = whole.dependencies[i];
      const OpenDependency& part = slice.dependencies[i];
      dependency.unmet |= part.unmet;
      for (std::size_t way = 0; way < std::min(dependency.terms.size(), part.terms.size()); ++way) {
        dependency.terms[way].possible_for |= part.terms[way].possible_for;
      }
    }
  }
  return whole;
}

void ProgressTracker::restore(std::span<const Progress> slices) {
  for (const Progress& slice : slices.subspan(1)) {
    sliced_[slice.job].cuts.insert(slice.job + slice.offset);
  }
}

void ProgressTracker::touch(const ActiveJob& entry, const TaskSet& tasks) {
  if (const auto slicing = sliced_.find(entry.id); slicing != sliced_.end()) {
    slicing->second.touched |= tasks;
  }
}

void ProgressTracker::mark_unsaved(ActiveJob& entry) {
  if (entry.unsaved_place == 0) {
    unsaved_.push_back(&entry);
    entry.unsaved_place = static_cast<std::uint32_t>(unsaved_.size());
  }
}

void ProgressTracker::forget(const ActiveJob& entry) {
  if (entry.unsaved_place != 0) {
    unsaved_[entry.unsaved_place - 1] = nullptr;
  }
  if (const auto slicing = sliced_.extract(entry.id)) {
    for (const JobId cut : slicing.mapped().cuts) {
      obsolete_.push_back({.job = entry.id, .offset = static_cast<std::uint32_t>(cut - entry.id)});
    }
  }
}

void ProgressTracker::report(Unsaved& unsaved) {
  unsaved.obsolete = std::exchange(obsolete_, {});
  for (ActiveJob* entry : std::exchange(unsaved_, {})) {
    if (entry == nullptr) {
      continue;
    }
    entry->unsaved_place = 0;
    const auto slicing = sliced_.find(entry->id);
    if (slicing == sliced_.end()) {
      report(*entry, entry->tasks(), unsaved.progress);
      continue;
    }
    auto& [cuts, touched] = slicing->second;
    touched.insert(entry->id);  // the first slice has the counts
    while (!touched.empty()) {
      const auto next = cuts.upper_bound(touched.front());
      const JobId first = next == cuts.begin() ? entry->id : *std::prev(next);
      const TaskRange slice{first, (next == cuts.end() ? entry->tasks().end() : *next) - first};
      touched.erase(slice);
      report(*entry, slice, unsaved.progress);
      // An empty slice joins the one before it, or the end of a scattered array would have them all to erase at once.
      if (const Progress& last = unsaved.progress.back(); first != entry->id && last.job + last.offset == first &&
                                                          last.waiting.empty() && last.reruns.empty() &&
                                                          last.dependencies.empty()) {
        unsaved.obsolete.push_back({.job = last.job, .offset = last.offset});
        unsaved.progress.pop_back();
        cuts.erase(first);
      }
    }
  }
}

void ProgressTracker::report(const ActiveJob& entry, TaskRange slice, std::vector<Progress>& progress) {
  if (Progress whole = progress_of(entry, slice); !is_too_large(whole)) {
    progress.push_back(std::move(whole));
    return;
  }
  const std::uint64_t half = slice.count / 2;
  sliced_[entry.id].cuts.insert(slice.first + half);
  report(entry, {slice.first, half}, progress);
  report(entry, {slice.first + half, slice.count - half}, progress);
}

}  // namespace allot::scheduling
