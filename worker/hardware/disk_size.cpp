#include "worker/hardware/disk_size.h"

#include <thread>
#include <utility>

#include "worker/hardware/host_facts.h"

namespace allot::worker {

Megabytes DiskSize::of(const std::string& directory) {
  if (std::exchange(directory_, directory) != directory) {
    answer_ = {};
    size_ = {};
    is_late_ = false;
  }
  if (!std::exchange(is_late_, false) && !answer_.valid()) {
    std::packaged_task<Megabytes()> question{[directory] { return capacity_of(directory); }};
    answer_ = question.get_future();
    std::thread{std::move(question)}.detach();
    take_answer(std::chrono::seconds{1});
  }
  return size_;
}

bool DiskSize::take_late_answer() {
  is_late_ = take_answer({});
  return is_late_;
}

bool DiskSize::take_answer(std::chrono::milliseconds timeout) {
  if (!answer_.valid() || answer_.wait_for(timeout) != std::future_status::ready) {
    return false;
  }
  size_ = answer_.get();
  return true;
}

}  // namespace allot::worker
