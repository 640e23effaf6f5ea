#pragma once

#include <string>
#include <vector>

#include "client/commands/import/conf.h"

namespace allot::importing {

struct Request {
  std::string path;  // of slurm.conf; gres.conf is beside it
  std::string working_directory = "/";
  // `allot up` makes nodes with `hardware` pretend, so it is only for trying a site out.
  bool with_hardware = false;
};

struct Imported {
  std::string site;                 // parse_site() takes it
  std::vector<std::string> report;  // printable lines on what was not carried over
};

// It opens files only through `read`.
Result<Imported> import_slurm(const Request& request, const ReadFile& read);

}  // namespace allot::importing
