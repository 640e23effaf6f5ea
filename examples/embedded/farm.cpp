// Runs each argument as a shell command, as many at once as this host has cpus. No cluster needs to be up.
#include <allot/embedded.h>

#include <iostream>

int main(int count, char** arguments) try {
  const allot::EmbeddedCluster farm;
  allot::Cluster cluster = farm.connect();

  std::vector<std::string> jobs;
  for (int at = 1; at < count; ++at) {
    jobs.push_back(cluster.submit({.command = {"sh", "-c", arguments[at]}}));
  }
  for (const std::string& job : jobs) {
    const int status = cluster.wait(job);
    std::cout << "job " << job << " exited with " << status << '\n';
  }
  return 0;
} catch (const allot::Failure& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
