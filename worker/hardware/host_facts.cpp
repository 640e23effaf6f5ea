#include "worker/hardware/host_facts.h"

#include <sys/statvfs.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/system/files.h"
#include "common/text/strings.h"
#include "worker/host/cgroup.h"

namespace allot::worker {
namespace {

// The first value of each name in lines of "NAME = value".
Labels assignments_in(const std::string& path, char separator) {
  Labels values;
  const auto text = read_file(path).value_or("");
  for (const auto line : lines_of(text)) {
    if (const auto at = line.find(separator); at != std::string_view::npos) {
      values.emplace(trim(line.substr(0, at)), trim(line.substr(at + 1)));
    }
  }
  return values;
}

// One word, so that a selector needs no quotes: "AMD EPYC 7742 64-Core" becomes "AMD_EPYC_7742_64-Core".
void set_attribute(Hardware& hardware, const char* name, std::string value) {
  for (const std::string_view noise : {"(R)", "(TM)", "(tm)"}) {
    for (auto at = value.find(noise); at != std::string::npos; at = value.find(noise)) {
      value.erase(at, noise.size());
    }
  }
  if (const auto word = join(words(value.substr(0, value.find('@')), " \t\"'(),"), "_"); !word.empty()) {
    hardware.attributes[name] = word;
  }
}

bool among(const std::vector<std::string>& items, std::string_view item) {
  return std::ranges::find(items, item) != items.end();
}

// Of the hierarchy of version 1 with this controller, or for none that of version 2.
std::optional<std::string> cgroup_directory(const std::string& root, const std::string& controller) {
  std::string group;
  for (const auto& line : split(read_file(root + "/proc/self/cgroup").value_or(""), '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && (controller.empty() ? fields[1].empty() : among(split(fields[1], ','), controller))) {
      group = line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  for (const auto& line : split(read_file(root + "/proc/self/mountinfo").value_or(""), '\n')) {
    // ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS
    const auto fields = words(line);
    if (fields.size() < 10 || group.empty()) {
      continue;
    }
    const auto& type = fields[fields.size() - 3];
    const auto mounted = fields[3] == "/" ? "" : fields[3];
    if (group.starts_with(mounted) &&
        (controller.empty() ? type == "cgroup2" : type == "cgroup" && among(split(fields.back(), ','), controller))) {
      return root + fields[4] + (group == "/" ? "" : group.substr(mounted.size()));
    }
  }
  return std::nullopt;
}

std::optional<Megabytes> lesser(std::optional<Megabytes> a, std::optional<Megabytes> b) {
  return !a || (b && *b < *a) ? b : a;
}

std::optional<Megabytes> least_limit(std::string group, const char* file) {
  std::optional<Megabytes> least;
  for (; group.size() > 1 && path_exists(group + "/cgroup.procs"); group = parent_of(group)) {
    if (const auto bytes = number_after(read_file(path_from(group, file)).value_or(""))) {
      least = lesser(least, Megabytes{*bytes >> 20});
    }
  }
  return least;
}

}  // namespace

void describe_system(Hardware& hardware, const std::string& root) {
  utsname system{};
  ::uname(&system);
  auto release = assignments_in(root + "/etc/os-release", '=');
  set_attribute(hardware, "arch", system.machine);
  set_attribute(hardware, "opsys", "linux");
  set_attribute(hardware, "os", release["ID"]);
  set_attribute(hardware, "os_release", release["VERSION_ID"]);
}

void describe_processor(Hardware& hardware, const std::string& root) {
  auto processor = assignments_in(root + "/proc/cpuinfo", ':');
  const Labels short_names{{"GenuineIntel", "intel"}, {"AuthenticAMD", "amd"}, {"0x41", "arm"}};
  const auto vendor = processor["vendor_id"] + processor["CPU implementer"];
  set_attribute(hardware, "cpu_vendor", short_names.contains(vendor) ? short_names.at(vendor) : vendor);
  set_attribute(hardware, "cpu_model", processor["model name"]);

  const auto flags = words(processor["flags"] + ' ' + processor["Features"]);
  for (const auto* extension : {"sse4_2", "avx", "avx2", "fma", "avx512f", "avx512bw", "avx512_vnni", "avx512_bf16",
                                "amx_tile", "asimd", "sve", "sve2"}) {
    if (among(flags, extension)) {
      hardware.features.emplace_back(extension);
    }
  }
  if (among(flags, "avx512f")) {
    hardware.features.emplace_back("avx512");
  }
}

std::optional<std::string> own_cgroup(const std::string& root) { return cgroup_directory(root, ""); }

std::optional<Megabytes> memory_limit_of(const std::string& cgroup) { return least_limit(cgroup, "memory.max"); }

std::optional<Megabytes> memory_limit(const std::string& root) {
  return lesser(memory_limit_of(own_cgroup(root).value_or("")),
                least_limit(cgroup_directory(root, "memory").value_or(""), "memory.limit_in_bytes"));
}

Megabytes capacity_of(std::string directory) {
  struct statvfs status{};
  while (::statvfs(directory.c_str(), &status) != 0 && directory.size() > 1) {
    directory = parent_of(directory);
  }
  return {static_cast<std::int64_t>(status.f_blocks * status.f_frsize >> 20U)};
}

}  // namespace allot::worker
