// Runs an array on the cluster that `allot status` shows, and then a job that needs its results.
#include <allot/client.h>

#include <iostream>

int main() try {
  allot::Cluster cluster;
  const std::string squares = cluster.submit({
      .command = {"sh", "-c", "echo $((ALLOT_ARRAY_INDEX * ALLOT_ARRAY_INDEX))"},
      .time_limit = std::chrono::minutes{1},
      .array = "1-4",
      .output = "square-%a.txt",
  });
  const std::string gather = cluster.submit({
      .command = {"sh", "-c", "cat square-*.txt"},
      .after = {squares},
      .output = "squares.txt",
  });

  const int status = cluster.wait(gather);
  for (const allot::JobStatus& task : cluster.status(squares)) {
    std::cout << task.id << " exited with " << task.exit_code.value_or(-1) << '\n';
  }
  return status;
} catch (const allot::Failure& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
